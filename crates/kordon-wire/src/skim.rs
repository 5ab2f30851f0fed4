//! Finds the id of a message that cannot be accepted, so that its caller gets an error and not
//! silence. Some SDKs write the id last, after a result of any size.

use std::collections::HashMap;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::{Json, Malformed, RpcError};

const MAX_OUTLINE_BYTES: usize = 4096;

/// Keeps the top level of a message and replaces what is nested in it with `0`.
#[derive(Debug, Default)]
pub(crate) struct Skim {
    outline: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Skim {
    pub(crate) fn of(text: &[u8]) -> Self {
        let mut skim = Self::default();
        skim.feed(text);
        skim
    }

    pub(crate) fn feed(&mut self, text: &[u8]) {
        for &byte in text {
            let was_nested = self.depth > 1;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' if !self.in_string => self.depth += 1,
                b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if !was_nested && self.outline.len() < MAX_OUTLINE_BYTES {
                self.outline.push(if self.depth > 1 { b'0' } else { byte });
            }
        }
    }

    pub(crate) fn refuse(self, error: RpcError) -> Malformed {
        let mut members = Members::default();
        let _ = serde_json::Deserializer::from_slice(&self.outline).deserialize_map(&mut members);
        let has = |key| members.0.contains_key(key);
        let id = members.0.get("id").and_then(|&id| Json::parse(id?.get().to_owned()).ok());
        Malformed {
            error,
            id: id.filter(|id| id.is_string() || id.is_number()),
            is_request: has("method") && has("id"),
            is_response: !has("method") && (has("result") || has("error")),
        }
    }
}

/// The members of an object up to its first fault, which may lie in the last one's value.
#[derive(Default)]
struct Members<'a>(HashMap<String, Option<&'a RawValue>>);

impl<'a> Visitor<'a> for &mut Members<'a> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key()? {
            let value = self.0.entry(key).or_default();
            *value = Some(map.next_value()?);
        }
        Ok(())
    }
}
