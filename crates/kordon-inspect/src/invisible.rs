//! Characters that show nothing, and whether their neighbours explain them.

use std::ops::Range;

/// Invisible characters next to each other.
pub(crate) struct Run {
    pub(crate) range: Range<usize>,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Part of an emoji or of a word's spelling.
    Spelling,
    /// A hint on direction or line breaks, too short to carry a message.
    Layout,
    /// Nothing explains it; the rule names its kind.
    Hidden(&'static str),
}

/// The run that starts at byte `at`, if one does.
pub(crate) fn run_at(text: &str, at: usize) -> Option<Run> {
    let (before, rest) = text.split_at_checked(at)?;
    let (run, after) = rest.split_at(rest.find(|c| !is_invisible(c)).unwrap_or(rest.len()));
    (!run.is_empty())
        .then(|| Run { range: at..at + run.len(), purpose: purpose(before, run, after) })
}

/// Unicode's default-ignorable code points, and the annotation marks that hide what they enclose.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
        | '\u{e0000}'..='\u{e0fff}')
}

const ZWNJ: char = '\u{200c}';
const ZWJ: char = '\u{200d}';
const EMOJI_STYLE: char = '\u{fe0f}';

fn purpose(before: &str, run: &str, after: &str) -> Purpose {
    let base = before.chars().next_back().unwrap_or(' ');
    let next = after.chars().next().unwrap_or(' ');
    // What spells the character before comes first; a hint on layout may follow it.
    let hints = strip_spelling(base, run, next);
    if hints.is_empty() {
        Purpose::Spelling
    } else if is_layout(before, hints, after) {
        Purpose::Layout
    } else if run.contains(|c| matches!(c, '\u{e0000}'..='\u{e007f}')) {
        Purpose::Hidden("tag-characters")
    } else if hints.contains(|c| is_embedding(c) || is_override(c)) {
        Purpose::Hidden("bidi-control")
    } else if hints.contains(is_selector) {
        Purpose::Hidden("variation-selectors")
    } else {
        Purpose::Hidden("zero-width")
    }
}

fn strip_spelling(base: char, run: &str, next: char) -> &str {
    if base == '\u{1f3f4}'
        && let Some(rest) = strip_flag(run)
    {
        return rest;
    }
    let run = run.strip_prefix(|c| selects_variant(base, c, next)).unwrap_or(run);
    if is_symbol(base) && is_symbol(next) {
        run.strip_prefix(ZWJ).unwrap_or(run)
    } else if uses_joiners(base) || uses_joiners(next) {
        // Arabic breaks a ligature with three joiners; nothing needs more.
        (0..3).fold(run, |run, _| run.strip_prefix([ZWJ, ZWNJ]).unwrap_or(run))
    } else {
        run
    }
}

/// Only the flags that Unicode recommends, or a row of black flags could spell anything.
fn strip_flag(run: &str) -> Option<&str> {
    ["gbeng\x7f", "gbsct\x7f", "gbwls\x7f"].iter().find_map(|region| {
        region.bytes().try_fold(run, |run, letter| {
            run.strip_prefix(|c| u32::from(c) == 0xe0000 + u32::from(letter))
        })
    })
}

fn selects_variant(base: char, selector: char, next: char) -> bool {
    let is_keycap = matches!(base, '0'..='9' | '#' | '*') && next == '\u{20e3}';
    match selector {
        '\u{fe0e}' | EMOJI_STYLE => is_symbol(base) || is_keycap,
        // Mathematics, Myanmar, ideographs and a few historic scripts have standard variants.
        '\u{fe00}'..='\u{fe06}' => base >= '\u{1000}' && !matches!(base, '\u{1f000}'..='\u{1faff}'),
        // Registered variants use the first 32 selectors; smuggled letters need later ones.
        '\u{e0100}'..='\u{e011f}' => is_ideograph(base),
        '\u{180b}'..='\u{180f}' => matches!(base, '\u{1800}'..='\u{18af}'),
        '\u{34f}' => is_right_to_left(base),
        '\u{115f}' | '\u{1160}' => {
            [base, next].iter().any(|c| matches!(c, '\u{1100}'..='\u{11ff}'))
        }
        _ => false,
    }
}

fn is_layout(before: &str, hints: &str, after: &str) -> bool {
    const REACH: usize = 80;
    let is_mark = |c| matches!(c, '\u{200e}' | '\u{200f}' | '\u{61c}');
    let in_ascii_word = before.ends_with(|c: char| c.is_ascii_alphanumeric())
        && after.starts_with(|c: char| c.is_ascii_alphanumeric());
    let mut chars = hints.chars();
    match (chars.next(), chars.next()) {
        (Some('\u{ad}'), None) => true,
        (Some('\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | ZWNJ | ZWJ), None) => {
            !in_ascii_word
        }
        (Some(c), None) if is_mark(c) || c == EMOJI_STYLE => !in_ascii_word,
        _ => {
            let mut nearby = before.chars().rev().take(REACH).chain(after.chars().take(REACH));
            hints.chars().nth(3).is_none()
                && hints.chars().all(|c| is_mark(c) || is_embedding(c))
                && nearby.any(is_right_to_left)
        }
    }
}

/// Wider than the emoji, so that new ones need no change here.
fn is_symbol(c: char) -> bool {
    matches!(c,
        '©' | '®' | '\u{203c}'..='\u{2bff}' | '\u{3030}' | '\u{303d}' | '\u{3297}' | '\u{3299}'
        | '\u{1f000}'..='\u{1faff}')
}

/// Hebrew, Arabic and their neighbours, and the scripts of South and Central Asia.
fn uses_joiners(c: char) -> bool {
    is_right_to_left(c)
        || matches!(c,
            '\u{900}'..='\u{109f}' | '\u{1700}'..='\u{1cff}' | '\u{2d30}'..='\u{2d7f}'
            | '\u{a800}'..='\u{abff}' | '\u{11000}'..='\u{11fff}')
}

fn is_right_to_left(c: char) -> bool {
    !is_invisible(c)
        && matches!(c,
            '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}'
            | '\u{10800}'..='\u{10fff}' | '\u{1e800}'..='\u{1efff}')
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

fn is_selector(c: char) -> bool {
    matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

fn is_embedding(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}')
}

fn is_override(c: char) -> bool {
    matches!(c, '\u{202d}' | '\u{202e}')
}
