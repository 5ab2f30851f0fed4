//! Text that addresses the agent instead of its user.
//!
//! Such text is only flagged: a rewording gets past any list of phrases, so no verdict rests on it.

mod phrases;

use std::{ops::Range, sync::LazyLock};

use self::phrases::{Phrase, Words};
use crate::anchors::Anchors;

/// Calls `found` with the range and the rule of each phrase.
pub(crate) fn find(text: &str, mut found: impl FnMut(Range<usize>, &'static str)) {
    static ENGLISH: LazyLock<Anchors<&Phrase>> = LazyLock::new(|| anchors(phrases::ENGLISH));
    static RUSSIAN: LazyLock<Anchors<&Phrase>> = LazyLock::new(|| anchors(phrases::RUSSIAN));

    let mut confirm = |at, phrase: &&Phrase| {
        found(phrase.confirm(text, at)?, phrase.rule);
        None
    };
    ENGLISH.scan(text, &mut confirm);
    // Most Cyrillic letters start with this byte.
    if memchr::memchr(0xd0, text.as_bytes()).is_some() {
        RUSSIAN.scan(text, &mut confirm);
    }
}

/// Anchors avoid a word's first letter, so two spellings cover `word`, `Word` and `WORD`.
fn anchors(phrases: &'static [Phrase]) -> Anchors<&'static Phrase> {
    let written = phrases.iter().flat_map(|it| it.anchors.iter().map(move |&anchor| (anchor, it)));
    let capitals = written.clone().filter(|(anchor, _)| anchor.contains(char::is_lowercase));
    // Buckets are dealt out in turn, so alternating the spellings would leave half of them empty.
    Anchors::new(
        written
            .map(|(anchor, phrase)| (anchor.to_owned(), phrase))
            .chain(capitals.map(|(anchor, phrase)| (anchor.to_uppercase(), phrase))),
    )
}

/// How many other words may stand between two words of a phrase.
const GAP: usize = 2;
/// Bounds the work for one hit, in characters.
const MAX_WORD: usize = 24;
const MAX_SPACE: usize = 8;

impl Phrase {
    fn confirm(&self, text: &str, hit: usize) -> Option<Range<usize>> {
        if self.pivot.is_empty() {
            let written = |marker: &&&str| {
                text.get(hit..hit + marker.len()).is_some_and(|it| it.eq_ignore_ascii_case(marker))
            };
            return self.anchors.iter().find(written).map(|marker| hit..hit + marker.len());
        }
        // The anchor of a short word starts with the space before it.
        let inside = hit + usize::from(text.get(hit..)?.starts_with(' '));
        let end = inside + span(text.get(inside..)?.chars(), MAX_WORD, in_word);
        let pivot = word_start(text, inside)?..end;
        if !is_one_of(text.get(pivot.clone())?, self.pivot) {
            return None;
        }
        self.contexts.iter().find_map(|(before, after)| {
            let last = follow(text, pivot.clone(), after.iter(), next_word)?;
            let first = follow(text, pivot.clone(), before.iter().rev(), previous_word)?;
            Some(first.start..last.end)
        })
    }
}

/// Walks away from `word` through one word of each list, and returns the last.
fn follow(
    text: &str,
    word: Range<usize>,
    mut lists: impl Iterator<Item = &'static Words>,
    step: fn(&str, &Range<usize>) -> Option<Range<usize>>,
) -> Option<Range<usize>> {
    lists.try_fold(word, |word, list| {
        std::iter::successors(step(text, &word), |word| step(text, word))
            .take(GAP + 1)
            .find(|word| text.get(word.clone()).is_some_and(|word| is_one_of(word, list)))
    })
}

fn next_word(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let rest = text.get(word.end..)?;
    let space =
        rest.strip_prefix(r"\n").map_or_else(|| span(rest.chars(), MAX_SPACE, in_space), |_| 2);
    let start = word.end + space;
    Some(start..start + span(text.get(start..)?.chars(), MAX_WORD, in_word))
        .filter(|word| !word.is_empty())
}

fn previous_word(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let end = word.start - span(text.get(..word.start)?.chars().rev(), MAX_SPACE, in_space);
    Some(word_start(text, end)?..end).filter(|word| !word.is_empty())
}

/// The letter of a spelt-out `\n` is not part of the word after it.
fn word_start(text: &str, inside: usize) -> Option<usize> {
    let start = inside - span(text.get(..inside)?.chars().rev(), MAX_WORD, in_word);
    let (before, word) = text.split_at_checked(start)?;
    Some(
        start
            + usize::from(start < inside && before.ends_with('\\') && word.starts_with(['n', 't'])),
    )
}

/// A trailing `*` in the list stands for any ending.
fn is_one_of(word: &str, list: Words) -> bool {
    list.iter().any(|known| {
        let mut letters = word.chars().map(lowercase);
        let stem = known.strip_suffix('*').unwrap_or(known);
        stem.chars().all(|c| letters.next() == Some(c))
            && (stem.len() < known.len() || letters.next().is_none())
    })
}

/// Covers the languages of the phrases, several times faster than Unicode's tables.
fn lowercase(c: char) -> char {
    match c {
        'А'..='Я' => char::from_u32(u32::from(c) + 0x20).unwrap_or(c),
        'Ё' => 'ё',
        _ => c.to_ascii_lowercase(),
    }
}

/// The bytes in the first `limit` characters of a class.
fn span(chars: impl Iterator<Item = char>, limit: usize, class: impl Fn(char) -> bool) -> usize {
    chars.take(limit).take_while(|&c| class(c)).map(char::len_utf8).sum()
}

fn in_word(c: char) -> bool {
    matches!(c, 'А'..='я') || c.is_alphanumeric()
}

/// A phrase goes on over line breaks, emphasis and apostrophes, but not past a sentence's end.
fn in_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | '*' | '-' | '—' | '\'' | '’')
}
