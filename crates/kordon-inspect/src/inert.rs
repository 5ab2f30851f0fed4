//! Untrusted text on a terminal.

use std::{borrow::Cow, iter, ops::Range};

use crate::{
    invisible::{self, Purpose},
    splice::splice,
};

/// Makes `text` safe to show on one line of a terminal.
///
/// Control characters, line breaks, direction controls and invisible characters become escapes
/// such as `\n` and `\u{202e}`. Those that an emoji or a word is spelt with stay.
pub fn inert(text: &str) -> Cow<'_, str> {
    let mut chars = text.char_indices();
    let mut judged = 0;
    let unsafe_ranges = iter::from_fn(|| {
        chars.find_map(|(at, c)| {
            if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
                return Some(at..at + c.len_utf8());
            }
            if at < judged || !invisible::is_invisible(c) {
                return None;
            }
            let run = invisible::run_at(text, at)?;
            judged = run.range.end;
            (run.purpose != Purpose::Spelling).then_some(run.range)
        })
    });
    let escaped =
        |range: Range<usize>| text.get(range).unwrap_or_default().escape_default().to_string();
    splice(text, unsafe_ranges.map(|range| (range.clone(), escaped(range))))
}
