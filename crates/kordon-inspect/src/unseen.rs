//! The parts of a text that a person does not see, and the text without them.

use std::ops::Range;

use crate::{
    ascii::Cursor,
    invisible::{self, Purpose, Run},
    sieve::{sieve, within},
    splice::splice,
};

const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;

/// Terminal sequences, and the invisible characters that spell nothing, in order.
pub(crate) fn runs(text: &str) -> Vec<Run> {
    let mut runs = Vec::new();
    // Cyrillic is left out of the first test, so it passes as fast as ASCII.
    let coarse =
        |byte| (byte == ESCAPE) | (byte == BACKSPACE) | (byte >= 0xc2) & (byte | 1 != 0xd1);
    sieve(text, coarse, may_start_run, |at| {
        let run =
            terminal_sequence(Cursor::new(text, at)).or_else(|| invisible::run_at(text, at))?;
        let end = run.range.end;
        if run.purpose != Purpose::Spelling {
            runs.push(run);
        }
        Some(end)
    });
    runs
}

/// A text as it is seen, in which a word that was split by unseen characters is whole again.
pub(crate) struct Seen {
    pub(crate) text: String,
    /// For each cut: its place in `text`, and how many bytes were cut up to and including it.
    cuts: Vec<(usize, usize)>,
}

impl Seen {
    pub(crate) fn new(original: &str, runs: &[Run]) -> Self {
        let mut removed = 0;
        let cuts = runs.iter().map(|run| {
            removed += run.range.len();
            (run.range.end - removed, removed)
        });
        let text = splice(original, runs.iter().map(|run| (run.range.clone(), "")));
        Self { cuts: cuts.collect(), text: text.into_owned() }
    }

    pub(crate) fn original_range(&self, range: Range<usize>) -> Range<usize> {
        let original = |at: usize| {
            let earlier = self.cuts.partition_point(|&(place, _)| place <= at);
            at + earlier.checked_sub(1).and_then(|last| self.cuts.get(last)).map_or(0, |cut| cut.1)
        };
        original(range.start)..original(range.end - 1) + 1
    }
}

/// The UTF-8 starts of the controls below and of every invisible character, and of little else.
#[inline(always)]
fn may_start_run(first: u8, second: u8, third: u8) -> bool {
    let punctuation = within(third, 0x8b, 0x8f) | within(third, 0xaa, 0xae);
    (first == ESCAPE)
        | (first == BACKSPACE)
        | (first == 0xc2) & ((second < 0xa0) | (second == 0xad))
        | (first == 0xcd) & (second == 0x8f)
        | (first == 0xd8) & (second == 0x9c)
        | (first == 0xe1) & ((second == 0x85) | (second == 0x9e) | (second == 0xa0))
        | (first == 0xe2) & ((second == 0x80) & punctuation | (second == 0x81))
        | (first == 0xe3) & (second == 0x85)
        | (first == 0xef) & (second >= 0xb8) & (second != 0xbc)
        | (first == 0xf0) & (second < 0x9f)
        | (first == 0xf3)
}

/// A control function of ECMA-48, in its seven-bit or eight-bit form.
fn terminal_sequence(start: Cursor<'_>) -> Option<Run> {
    let end = if let Some(parameters) = start.over_any(&["\x1b[", "\u{9b}"]) {
        parameters.forward(64, |b| within(b, 0x20, 0x3f)).forward(1, |b| within(b, 0x40, 0x7e))
    } else if let Some(string) = start.over_any(&STRING_OPENERS) {
        // Without its terminator the string stays, as plain text that hides nothing.
        let end = string.forward(4096, |byte| byte >= b' ' && byte != 0xc2);
        end.over_any(&["\x07", "\x1b\\", "\u{9c}"]).unwrap_or(string)
    } else if let Some(rest) = start.over("\x1b") {
        rest.forward(2, |b| within(b, 0x21, 0x2f)).forward(1, |b| within(b, 0x30, 0x7e))
    } else {
        start.over("\x08")?
    };
    Some(Run { range: start.range_to(end), purpose: Purpose::Hidden("terminal-escape") })
}

const STRING_OPENERS: [&str; 10] =
    ["\x1b]", "\x1bP", "\x1bX", "\x1b^", "\x1b_", "\u{9d}", "\u{90}", "\u{98}", "\u{9e}", "\u{9f}"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sieve_lets_every_invisible_character_through() {
        for c in ('\0'..=char::MAX).filter(|&c| invisible::is_invisible(c)) {
            assert_eq!(runs(&format!("a{c}b")).len(), 1, "{c:?}");
        }
    }
}
