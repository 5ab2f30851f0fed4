//! Decoders for encoded parts of a text. Unlike a library's, they are not told where a part starts
//! or ends, and keep whatever reads as text.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::ascii::Cursor;

/// Shorter stretches of text turn up in random bytes all the time.
const MIN_TEXT: usize = 12;

/// The decodings of `text` that yield anything.
pub(crate) fn each_way(text: &str) -> impl Iterator<Item = String> + use<> {
    let percent = match Cow::from(percent_decode_str(text)) {
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Cow::Borrowed(_) => String::new(),
    };
    [percent, BASE64.decode(text), HEX.decode(text)].into_iter().filter(|view| !view.is_empty())
}

/// An encoding in which each digit stands for a fixed number of bits.
struct Radix {
    values: [Option<u8>; 256],
    bits: usize,
    /// After this many digits, a digit and a byte start together again.
    period: usize,
    /// What may stand between two groups of digits, each at least `group` long.
    separators: &'static [&'static str],
    group: usize,
}

static BASE64: Radix = Radix {
    values: values(&[
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
    ]),
    bits: 6,
    period: 4,
    separators: &["\n", "\r\n", r"\n", r"\r\n"],
    group: 60,
};

static HEX: Radix = Radix {
    values: values(&[b"0123456789abcdef", b"0123456789ABCDEF"]),
    bits: 4,
    period: 2,
    separators: &["\n", "\r\n", r"\n", " ", ":", r"\x"],
    group: 2,
};

impl Radix {
    fn decode(&self, text: &str) -> String {
        let (mut readable, mut digits, mut bytes) = (String::new(), Vec::new(), Vec::new());
        let mut at = Cursor::new(text, 0);
        while at.peek().is_some() {
            digits.clear();
            at = self.read_digits(at.forward(usize::MAX, |b| self.value(b).is_none()), &mut digits);
            if digits.len() * self.bits < MIN_TEXT * 8 {
                continue;
            }
            // Other characters of the alphabet may be glued to the front, so try each alignment.
            for skipped in 0..self.period {
                bytes.clear();
                bytes.extend(self.pack(digits.iter().skip(skipped)));
                keep_readable(&bytes, &mut readable);
            }
        }
        readable
    }

    fn read_digits<'t>(&self, mut at: Cursor<'t>, digits: &mut Vec<u8>) -> Cursor<'t> {
        loop {
            let known = digits.len();
            digits.extend(at.ahead().iter().map_while(|&byte| self.value(byte)));
            let group = digits.len() - known;
            at = at.moved_to(at.at + group);
            match (group >= self.group).then(|| at.over_any(self.separators)).flatten() {
                Some(next) => at = next,
                None => return at,
            }
        }
    }

    fn pack<'d>(&self, digits: impl Iterator<Item = &'d u8>) -> impl Iterator<Item = u8> {
        let (mut buffer, mut held) = (0u32, 0);
        digits.filter_map(move |&digit| {
            buffer = buffer << self.bits | u32::from(digit);
            held += self.bits;
            held = held.checked_sub(8)?;
            Some((buffer >> held) as u8)
        })
    }

    fn value(&self, byte: u8) -> Option<u8> {
        self.values.get(usize::from(byte)).copied().flatten()
    }
}

fn keep_readable(bytes: &[u8], readable: &mut String) {
    let is_binary = |c: char| c.is_control() && !c.is_ascii_whitespace();
    let valid = bytes.utf8_chunks().map(|chunk| chunk.valid()).filter(|it| it.len() >= MIN_TEXT);
    for stretch in valid.flat_map(|it| it.split(is_binary)).filter(|it| it.len() >= MIN_TEXT) {
        readable.push_str(stretch);
        readable.push('\n');
    }
}

#[expect(clippy::indexing_slicing, reason = "runs at compile time, where a panic is an error")]
const fn values(mut alphabets: &[&[u8]]) -> [Option<u8>; 256] {
    let mut values = [None; 256];
    while let [alphabet, rest @ ..] = alphabets {
        let mut value = 0;
        while value < alphabet.len() {
            values[alphabet[value] as usize] = Some(value as u8);
            value += 1;
        }
        alphabets = rest;
    }
    values
}
