//! Reading runs of bytes around a position. Nothing here panics at either end of the text.

use std::ops::Range;

pub(crate) type Class = fn(u8) -> bool;

pub(crate) fn alphanumeric(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

pub(crate) fn digit(byte: u8) -> bool {
    byte.is_ascii_digit()
}

pub(crate) fn base64url(byte: u8) -> bool {
    alphanumeric(byte) || matches!(byte, b'-' | b'_')
}

/// Either alphabet, without padding.
pub(crate) fn base64(byte: u8) -> bool {
    base64url(byte) || matches!(byte, b'+' | b'/')
}

/// A place in a text.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'t> {
    text: &'t str,
    pub(crate) at: usize,
}

impl<'t> Cursor<'t> {
    pub(crate) fn new(text: &'t str, at: usize) -> Self {
        Self { text, at }
    }

    pub(crate) fn moved_to(self, at: usize) -> Self {
        Self { at, ..self }
    }

    pub(crate) fn ahead(self) -> &'t [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    pub(crate) fn behind(self) -> &'t [u8] {
        self.text.as_bytes().get(..self.at).unwrap_or_default()
    }

    pub(crate) fn peek(self) -> Option<u8> {
        self.ahead().first().copied()
    }

    pub(crate) fn peek_back(self) -> Option<u8> {
        self.behind().last().copied()
    }

    /// The place after `literal`, if that comes next.
    pub(crate) fn over(self, literal: &str) -> Option<Self> {
        self.ahead().starts_with(literal.as_bytes()).then(|| self.moved_to(self.at + literal.len()))
    }

    pub(crate) fn over_any(self, literals: &[&str]) -> Option<Self> {
        literals.iter().find_map(|literal| self.over(literal))
    }

    /// The place before `literal`, if that came last.
    pub(crate) fn back_over(self, literal: &str) -> Option<Self> {
        self.behind().ends_with(literal.as_bytes()).then(|| self.moved_to(self.at - literal.len()))
    }

    /// The place after at most `limit` bytes of a class.
    pub(crate) fn forward(self, limit: usize, class: impl Fn(u8) -> bool) -> Self {
        self.moved_to(self.at + self.ahead().iter().take(limit).take_while(|&&b| class(b)).count())
    }

    /// The place before at most `limit` bytes of a class.
    pub(crate) fn back(self, limit: usize, class: impl Fn(u8) -> bool) -> Self {
        let run = self.behind().iter().rev().take(limit).take_while(|&&b| class(b));
        self.moved_to(self.at - run.count())
    }

    /// The text from here to `end`; empty if either place is inside a character.
    pub(crate) fn text_to(self, end: Self) -> &'t str {
        self.text.get(self.range_to(end)).unwrap_or_default()
    }

    pub(crate) fn range_to(self, end: Self) -> Range<usize> {
        self.at..end.at
    }
}
