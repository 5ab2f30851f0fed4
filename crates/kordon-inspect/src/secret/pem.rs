//! Private keys in PEM and OpenPGP armour.

use super::Secret;
use crate::ascii::{Cursor, alphanumeric};

const DASHES: &str = "-----";
/// Room for headers such as `DEK-Info` between the first line and the key.
const MAX_PREAMBLE: usize = 160;
/// Room between two lines for indentation, quotes, or the line numbers of a file viewer.
const MAX_GAP: usize = 40;
/// Longer than the words of prose or code that merely mentions the armour.
const MIN_LINE: usize = 40;

/// The whole block, or as much of it as a truncated text has. The hit is inside `PRIVATE KEY`.
pub(super) fn private_key(hit: Cursor<'_>) -> Option<Secret> {
    let label = hit.back(32, in_label);
    let start = label.back_over(DASHES).filter(|_| label.over("BEGIN ").is_some())?;
    let body = hit.forward(32, in_label).over(DASHES)?;
    let mut end = next_line(body, MAX_PREAMBLE)?;
    while let Some(line_end) = next_line(end, MAX_GAP) {
        end = line_end;
    }
    let end = footer(end).unwrap_or(end);
    Some(Secret { range: start.range_to(end), rule: "private-key" })
}

/// The end of the next full line of base64, if it starts within `gap` bytes.
fn next_line(from: Cursor<'_>, gap: usize) -> Option<Cursor<'_>> {
    let mut start = from;
    while start.at <= from.at + gap && start.over(DASHES).is_none() {
        let end = start.forward(usize::MAX, in_line);
        if end.at - start.at >= MIN_LINE {
            // A backslash at the end belongs to the escape that follows.
            return Some(end.back(MAX_GAP, |byte| byte == b'\\'));
        }
        start = start.moved_to(end.at.max(start.at + 1));
    }
    None
}

/// The end of the closing line, which may follow a short last line and a checksum.
fn footer(from: Cursor<'_>) -> Option<Cursor<'_>> {
    let label = (from.at..from.at + MIN_LINE + 3 * MAX_GAP)
        .find_map(|at| from.moved_to(at).over("-----END "))?;
    label.forward(32, in_label).over(DASHES)
}

fn in_label(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' '
}

/// With the backslash, lines that are joined by a spelt-out `\n` count as one.
fn in_line(byte: u8) -> bool {
    alphanumeric(byte) || matches!(byte, b'+' | b'/' | b'=' | b'\\')
}
