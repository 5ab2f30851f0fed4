//! Where a value first appeared. This explains a verdict, and never gives one.
//!
//! Addresses, URLs and quoted commands are indexed by digest for all processes. Any other value is
//! looked for in this process's latest results.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use kordon_store::{MarkKind, Result};
use kordon_wire::Json;
use memchr::memmem;
use parking_lot::Mutex;
use serde::Serialize;

use super::{Memory, View};

const RECENT_BYTES: usize = 1 << 20;
const RECENT_RESULTS: usize = 200;
const RESULT_BYTES: usize = 128 << 10;
const MAX_TRACE: usize = 400;
const MAX_INDEXED: usize = 50_000;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Origin {
    pub value: String,
    /// Such as `call 3f9a2c1b7d04-41, mail__read_message`.
    pub first_seen: String,
}

#[derive(Debug, Default)]
pub(crate) struct Recent(Mutex<Ring>);

#[derive(Debug, Default)]
struct Ring {
    results: VecDeque<Kept>,
    bytes: usize,
    hasher: RandomState,
    /// Spares the database what it has been told already.
    indexed: HashSet<u64>,
}

#[derive(Debug)]
struct Kept {
    session: String,
    server: Arc<str>,
    call: String,
    /// As JSON.
    text: Vec<u8>,
}

/// The addresses, URLs and code spans in `text`.
pub(crate) fn traces(text: &str) -> impl Iterator<Item = &str> {
    let is_edge = |c: char| c.is_whitespace() || "<>\"'`()[],;\\".contains(c);
    let mut done = 0;
    memchr::memchr3_iter(b'@', b'/', b'`', text.as_bytes()).filter_map(move |at| {
        let (before, after) = (text.get(done..at)?, text.get(at..)?);
        if let Some(code) = after.strip_prefix('`') {
            let end =
                code.as_bytes().iter().take(MAX_TRACE).position(|byte| b"`\n".contains(byte))?;
            return code.get(..end).filter(|code| code.contains(' ') && !code.starts_with(' '));
        }
        if after.starts_with('/') && !(before.ends_with(':') && after.starts_with("//")) {
            return None;
        }
        let start = before.rsplit(is_edge).next()?.len();
        done = at + after.split(is_edge).next()?.len();
        let word = text.get(at - start..done)?.trim_end_matches(['.', ':', '!', '?']);
        Some(word).filter(|word| start > 0 && word.len() <= MAX_TRACE && word.contains('.'))
    })
}

impl Recent {
    pub(crate) fn push(&self, session: String, server: Arc<str>, call: String, result: &[u8]) {
        let text = result.get(..RESULT_BYTES).unwrap_or(result).to_vec();
        let ring = &mut *self.0.lock();
        ring.bytes += text.len();
        ring.results.push_back(Kept { session, server, call, text });
        while ring.bytes > RECENT_BYTES || ring.results.len() > RECENT_RESULTS {
            ring.bytes -= ring.results.pop_front().map_or(0, |kept| kept.text.len());
        }
    }

    /// Whether this is the first time that the session meets `trace`.
    pub(crate) fn is_new(&self, session: &str, trace: &str) -> bool {
        let ring = &mut *self.0.lock();
        if ring.indexed.len() > MAX_INDEXED {
            ring.indexed.clear();
        }
        ring.indexed.insert(ring.hasher.hash_one((session, trace)))
    }

    /// The earliest of the session's results that holds `value`, from `server` if one is given.
    pub(crate) fn find(&self, session: &str, server: Option<&str>, value: &str) -> Option<String> {
        let quoted = Json::from(value);
        let needle =
            quoted.as_bytes().get(1..quoted.as_bytes().len() - 1).filter(|text| text.len() >= 4)?;
        let ring = self.0.lock();
        let mut own = ring
            .results
            .iter()
            .filter(|kept| kept.session == session && server.is_none_or(|s| *kept.server == *s));
        own.find(|kept| memmem::find(&kept.text, needle).is_some()).map(|kept| kept.call.clone())
    }
}

impl Memory {
    /// The keys under which a trace is indexed: itself, and a URL's host.
    pub(crate) fn origin_keys(trace: &str) -> impl Iterator<Item = String> {
        let host = trace.split_once("://").and_then(|(_, rest)| rest.split(['/', '?', '#']).next());
        std::iter::once(trace).chain(host.filter(|_| !trace.contains(' '))).map(str::to_lowercase)
    }

    pub(crate) async fn origin_of(&self, view: &View, value: &str) -> Result<Option<Origin>> {
        let keys: Vec<_> = std::iter::once(value)
            .chain(traces(value).take(8))
            .flat_map(Self::origin_keys)
            .collect();
        let marks = self.find(view, MarkKind::Origin, keys.iter().map(String::as_str)).await?;
        let indexed = || keys.iter().find_map(|key| Some(marks.get(&**key)?.note.clone()));
        let first_seen = indexed().or_else(|| self.recent.find(&view.session(), None, value));
        Ok(first_seen.map(|first_seen| Origin { value: value.into(), first_seen }))
    }
}
