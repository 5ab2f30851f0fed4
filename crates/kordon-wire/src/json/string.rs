//! JSON string escapes.

use std::borrow::Cow;

/// The offset of the first quote or backslash.
pub(super) fn next_special(bytes: &[u8]) -> Option<usize> {
    // Keys, and the gaps in escape-heavy text, end before a vector search has paid for itself.
    let (near, far) = bytes.split_at(bytes.len().min(8));
    near.iter()
        .position(|byte| matches!(byte, b'"' | b'\\'))
        .or_else(|| memchr::memchr2(b'"', b'\\', far).map(|offset| near.len() + offset))
}

/// The length, with quotes, of the checked string that `bytes` starts with.
pub(super) fn length(bytes: &[u8]) -> usize {
    let is_escaped = |quote| {
        let before = bytes.get(..quote).unwrap_or_default();
        before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
    };
    let content = bytes.get(1..).unwrap_or_default();
    memchr::memchr_iter(b'"', content)
        .find(|offset| !is_escaped(offset + 1))
        .map_or(bytes.len(), |offset| offset + 2)
}

/// The content of a checked string, given with its quotes. Half a surrogate pair reads as U+FFFD.
pub(super) fn decode(quoted: &str) -> Cow<'_, str> {
    let mut rest = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
    let mut out = String::new();
    while let Some(backslash) = next_special(rest.as_bytes()) {
        out.reserve(rest.len());
        let (plain, escape) = rest.split_at(backslash);
        let (character, length) = unescape(escape);
        out.push_str(plain);
        out.push(character);
        rest = escape.get(length..).unwrap_or_default();
    }
    if out.is_empty() { Cow::Borrowed(rest) } else { Cow::Owned(out + rest) }
}

pub(super) fn encode(text: &[u8], out: &mut Vec<u8>) {
    let needs_escapes =
        text.iter().fold(false, |found, &byte| found | matches!(byte, ..b' ' | b'"' | b'\\'));
    if needs_escapes {
        // Writing a string to memory cannot fail.
        let _ = serde_json::to_writer(out, super::utf8(text));
    } else {
        out.push(b'"');
        out.extend_from_slice(text);
        out.push(b'"');
    }
}

fn unescape(escape: &str) -> (char, usize) {
    let character = match escape.as_bytes().get(1) {
        Some(b'u') => return unescape_unicode(escape),
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        other => char::from(other.copied().unwrap_or(b'\\')),
    };
    (character, 2)
}

fn unescape_unicode(escape: &str) -> (char, usize) {
    let unit = |at| u16::from_str_radix(escape.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    match char::decode_utf16([0, 6].into_iter().map_while(unit)).next() {
        Some(Ok(character)) => (character, 6 * character.len_utf16()),
        _ => (char::REPLACEMENT_CHARACTER, 6),
    }
}
