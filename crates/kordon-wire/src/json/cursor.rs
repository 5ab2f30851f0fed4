//! Walks text that has already passed the check, so it has no errors to report.

use std::borrow::Cow;

use super::{Node, string, utf8};

pub(super) struct Cursor<'a> {
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub(super) fn new(value: &'a [u8]) -> Self {
        Self { rest: value }
    }

    /// Starts just past the bracket that opens an array or object.
    pub(super) fn inside(container: &'a [u8]) -> Self {
        let mut cursor = Self::new(container);
        cursor.take(1);
        cursor
    }

    /// Moves to the next entry of the current container, or out of it.
    pub(super) fn has_next(&mut self) -> bool {
        self.skip_past(b',');
        let closed = matches!(self.rest.first(), Some(b']' | b'}') | None);
        self.take(usize::from(closed));
        !closed
    }

    pub(super) fn key(&mut self) -> Cow<'a, str> {
        let key = self.take(string::length(self.rest));
        self.skip_past(b':');
        string::decode(utf8(key))
    }

    pub(super) fn value(&mut self) -> &'a [u8] {
        let length = match self.rest.first() {
            Some(b'"') => string::length(self.rest),
            Some(b'[' | b'{') => self.container_length(),
            _ => self.rest.iter().take_while(|byte| !b",]} \t".contains(byte)).count(),
        };
        self.take(length)
    }

    pub(super) fn fold<T>(&mut self, items: usize, step: &mut impl FnMut(Node<'a, T>) -> T) -> T {
        let node = match self.rest.first() {
            Some(b'"') => Node::String(string::decode(utf8(self.value()))),
            Some(b'[') => Node::Array(self.items(items, |cursor| cursor.fold(items, step))),
            Some(b'{') => {
                Node::Object(self.entries(|cursor| (cursor.key(), cursor.fold(items, step))))
            }
            _ => Node::Literal(utf8(self.value())),
        };
        step(node)
    }

    fn items<T>(&mut self, limit: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        self.take(1);
        let mut items = Vec::new();
        while self.has_next() {
            if items.len() < limit {
                items.push(item(self));
            } else {
                self.value();
            }
        }
        items
    }

    fn entries<T>(&mut self, mut entry: impl FnMut(&mut Self) -> T) -> Vec<T> {
        self.take(1);
        std::iter::from_fn(|| self.has_next().then(|| entry(self))).collect()
    }

    fn container_length(&self) -> usize {
        let (mut at, mut depth) = (0, 0);
        while let Some(rest @ [byte, ..]) = self.rest.get(at..) {
            at += if *byte == b'"' { string::length(rest) } else { 1 };
            match byte {
                b'[' | b'{' => depth += 1,
                b']' | b'}' if depth == 1 => break,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
        }
        at
    }

    fn skip_past(&mut self, separator: u8) {
        self.rest = self.rest.trim_ascii_start();
        if let Some(rest) = self.rest.strip_prefix(&[separator]) {
            self.rest = rest.trim_ascii_start();
        }
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        self.rest.split_off(..length).unwrap_or_default()
    }
}
