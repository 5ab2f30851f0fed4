//! JSON string escapes. Strings are read 64 bytes at a time, with a bit for each byte.

use std::borrow::Cow;

use wide::u8x16;

const BLOCK: usize = 64;

struct Block {
    /// Its offset in the string's content.
    start: usize,
    lanes: [u8x16; 4],
    /// The bytes that follow an escape's backslash, up to the end of the string.
    escaped: u64,
}

/// The length, with quotes, of the string that `bytes` starts with, if its escapes are valid.
pub(super) fn check(bytes: &[u8]) -> Option<usize> {
    let (content, mut is_valid) = (bytes.get(1..)?, true);
    let end = scan(content, |block| {
        if block.escaped != 0 {
            let usual = block.find(b'n') | block.find(b'"') | block.find(b'\\');
            is_valid &= block.offsets(block.escaped & !usual).all(|at| match content.get(at..) {
                Some([b'/' | b'b' | b'f' | b'r' | b't', ..]) => true,
                Some([b'u', a, b, c, d, ..]) => [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit),
                _ => false,
            });
        }
    });
    end.filter(|_| is_valid).map(|end| end + 2)
}

/// The length, with quotes, of the checked string that `bytes` starts with.
pub(super) fn length(bytes: &[u8]) -> usize {
    scan(bytes.get(1..).unwrap_or_default(), |_| {}).map_or(bytes.len(), |end| end + 2)
}

/// The content of a checked string, given with its quotes. Half a surrogate pair reads as U+FFFD.
#[inline]
pub(super) fn decode(quoted: &str) -> Cow<'_, str> {
    let content = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
    match memchr::memchr(b'\\', content.as_bytes()) {
        Some(_) => Cow::Owned(without_escapes(content)),
        None => Cow::Borrowed(content),
    }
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

/// Shows `visit` each block up to the closing quote, and returns that quote's offset.
#[inline]
fn scan(content: &[u8], mut visit: impl FnMut(&Block)) -> Option<usize> {
    let mut first_is_escaped = 0;
    for (start, bytes) in (0..).step_by(BLOCK).zip(content.chunks(BLOCK)) {
        let mut block = Block::new(start, bytes);
        let mut escapes = block.find(b'\\') & !first_is_escaped;
        // A backslash that is itself escaped starts nothing.
        while let doubled @ 1.. = escapes & (escapes << 1) {
            escapes ^= 1 << doubled.trailing_zeros();
        }
        (block.escaped, first_is_escaped) = (escapes << 1 | first_is_escaped, escapes >> 63);
        let quotes = block.find(b'"') & !block.escaped;
        block.escaped &= quotes ^ quotes.wrapping_sub(1);
        visit(&block);
        if quotes != 0 {
            return block.offsets(quotes).next();
        }
    }
    None
}

impl Block {
    #[inline]
    fn new(start: usize, bytes: &[u8]) -> Self {
        let whole: [u8; BLOCK] = bytes.try_into().unwrap_or_else(|_| {
            let mut padded = [0; BLOCK];
            padded.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
            padded
        });
        Self { start, lanes: wide::bytemuck::cast(whole), escaped: 0 }
    }

    #[inline]
    fn find(&self, byte: u8) -> u64 {
        let found = self.lanes.map(|lane| lane.simd_eq(u8x16::splat(byte)).to_bitmask());
        found.iter().rfold(0, |bits, &lane| bits << 16 | u64::from(lane))
    }

    #[inline]
    fn offsets(&self, mut bits: u64) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let offset = (bits != 0).then(|| self.start + bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(offset)
        })
    }
}

fn without_escapes(content: &str) -> String {
    let (mut out, mut copied) = (String::with_capacity(content.len()), 0);
    scan(content.as_bytes(), |block| {
        for backslash in block.offsets(block.escaped).map(|at| at - 1) {
            // The second half of a surrogate pair has been read with the first.
            let Some(plain) = content.get(copied..backslash) else { continue };
            let (character, length) = unescape(content.get(backslash..).unwrap_or_default());
            out.push_str(plain);
            out.push(character);
            copied = backslash + length;
        }
    });
    out + content.get(copied..).unwrap_or_default()
}

#[inline]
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
