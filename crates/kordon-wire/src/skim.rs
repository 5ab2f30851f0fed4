//! Finds the id of a message that cannot be accepted, so that its caller gets an error and not
//! silence. Some SDKs write the id last, after a result of any size.

use std::collections::HashMap;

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

    pub(crate) fn refuse(mut self, error: RpcError) -> Malformed {
        if self.depth > 0 {
            self.outline.push(b'}');
        }
        let mut documents = serde_json::Deserializer::from_slice(&self.outline).into_iter();
        let members: HashMap<String, &RawValue> =
            documents.next().and_then(Result::ok).unwrap_or_default();
        let id = members.get("id").and_then(|id| Json::parse(id.get().to_owned()).ok());
        Malformed {
            error,
            id: id.filter(|id| id.is_string() || id.is_number()),
            is_response: !members.contains_key("method")
                && (members.contains_key("result") || members.contains_key("error")),
        }
    }
}
