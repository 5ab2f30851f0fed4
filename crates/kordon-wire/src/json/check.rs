//! The strict check: RFC 8259, no duplicate keys, bounded depth.
//!
//! `serde_json` cannot do this job. It refuses `1e999` and half of a surrogate pair, which servers
//! do send when they cut a string short, and it lets duplicate keys through.

use std::borrow::Cow;

use super::string;
use crate::MAX_DEPTH;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("the text is not UTF-8")]
    Encoding,
    #[error("malformed JSON at byte {0}")]
    Syntax(usize),
    #[error("the key {0:?} appears twice in one object")]
    DuplicateKey(String),
    #[error("the JSON is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

pub(super) struct Layout {
    pub has_line_breaks: bool,
}

pub(super) fn check(bytes: &[u8]) -> Result<Layout, JsonError> {
    let text = simdutf8::basic::from_utf8(bytes).map_err(|_| JsonError::Encoding)?;
    let mut checker = Checker {
        text,
        at: 0,
        keys: Vec::with_capacity(16),
        has_controls: has_controls(bytes.trim_ascii()),
        has_line_breaks: false,
    };
    checker.skip_space();
    checker.has_line_breaks = false;
    checker.value(0)?;
    let layout = Layout { has_line_breaks: checker.has_line_breaks };
    checker.skip_space();
    if checker.at == bytes.len() { Ok(layout) } else { Err(checker.syntax()) }
}

struct Checker<'a> {
    text: &'a str,
    at: usize,
    /// The keys of every object that is still open.
    keys: Vec<Cow<'a, str>>,
    /// Compact JSON has no control character at all, which spares a look inside each string.
    has_controls: bool,
    has_line_breaks: bool,
}

impl<'a> Checker<'a> {
    fn value(&mut self, depth: usize) -> Result<(), JsonError> {
        match self.peek() {
            Some(b'{' | b'[') if depth == MAX_DEPTH => Err(JsonError::TooDeep),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => self.list(b']', |checker| checker.value(depth + 1)),
            Some(b'"') => self.string().map(drop),
            Some(b't') => self.word("true"),
            Some(b'f') => self.word("false"),
            Some(b'n') => self.word("null"),
            _ => self.number(),
        }
    }

    fn object(&mut self, depth: usize) -> Result<(), JsonError> {
        let first = self.keys.len();
        self.list(b'}', |checker| {
            let key = checker.string()?;
            checker.keys.push(string::decode(key));
            checker.skip_space();
            checker.word(":")?;
            checker.skip_space();
            checker.value(depth)
        })?;
        let keys = self.keys.get_mut(first..).unwrap_or_default();
        keys.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        if let Some([key, _]) = keys.array_windows().find(|[a, b]| a == b) {
            return Err(JsonError::DuplicateKey(key.chars().take(64).collect()));
        }
        self.keys.truncate(first);
        Ok(())
    }

    fn list(
        &mut self,
        close: u8,
        mut entry: impl FnMut(&mut Self) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        self.at += 1;
        self.skip_space();
        if self.eat(close) {
            return Ok(());
        }
        loop {
            entry(self)?;
            self.skip_space();
            if self.eat(close) {
                return Ok(());
            }
            self.word(",")?;
            self.skip_space();
        }
    }

    /// Returns the string with its quotes.
    fn string(&mut self) -> Result<&'a str, JsonError> {
        let start = self.at;
        let length = self.rest().starts_with(b"\"").then(|| string::check(self.rest()));
        self.at += length.flatten().ok_or(JsonError::Syntax(start))?;
        let quoted = self.text.get(start..self.at).unwrap_or_default();
        if self.has_controls && has_controls(quoted.as_bytes()) {
            return Err(JsonError::Syntax(start));
        }
        Ok(quoted)
    }

    fn number(&mut self) -> Result<(), JsonError> {
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _signed = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), JsonError> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.syntax()) } else { Ok(()) }
    }

    fn word(&mut self, word: &str) -> Result<(), JsonError> {
        if word.bytes().all(|byte| self.eat(byte)) { Ok(()) } else { Err(self.syntax()) }
    }

    fn skip_space(&mut self) {
        while let Some(space @ (b' ' | b'\t' | b'\n' | b'\r')) = self.peek() {
            self.has_line_breaks |= matches!(space, b'\n' | b'\r');
            self.at += 1;
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn syntax(&self) -> JsonError {
        JsonError::Syntax(self.at)
    }
}

/// Written without an early exit so that it compiles to vector instructions.
fn has_controls(bytes: &[u8]) -> bool {
    bytes.iter().copied().fold(u8::MAX, u8::min) < b' '
}
