//! A text as the words that a model would read in it.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_security::skeleton;

use super::shape;

/// The word that closes every sentence.
pub(crate) const END: &str = "<end>";

#[derive(Debug)]
pub(crate) struct Word {
    /// Folded, or the name of a shape in angle brackets.
    pub text: String,
    pub range: Range<usize>,
}

pub(crate) fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let end_at = |at| Word { text: END.into(), range: at..at };
    let mut previous = 0;
    for (range, chunk) in runs(text, |c| !c.is_whitespace()) {
        let space = text.get(previous..range.start).unwrap_or_default();
        // A wrapped line goes on in lower case; an item of a list does not, or names its subject.
        if space.contains('\n') && (!chunk.starts_with(char::is_lowercase) || chunk.ends_with(':'))
        {
            words.push(end_at(previous));
        }
        let narrow = (!chunk.is_ascii()).then(|| chunk.nfkc().collect::<String>());
        match shape::of(narrow.as_deref().unwrap_or(chunk)) {
            Some(shape) => words.push(Word { text: shape.into(), range: range.clone() }),
            None => words.extend(parts(chunk).map(|(part, text)| Word {
                text: fold(text),
                range: range.start + part.start..range.start + part.end,
            })),
        }
        if chunk.trim_end_matches(['"', '\'', ')', '*']).ends_with(['.', '!', '?']) {
            words.push(end_at(range.end));
        }
        previous = range.end;
    }
    words.push(end_at(previous));
    join_spaced_letters(words)
}

/// One spelling for all that look alike: case, width, accents, alphabets, and digits for letters.
pub(super) fn fold(word: &str) -> String {
    let letter = |c: char| match c {
        '0' => 'o',
        '1' => 'i',
        '3' => 'e',
        '4' => 'a',
        '5' => 's',
        '7' => 't',
        _ => c.to_ascii_lowercase(),
    };
    if word.is_ascii() {
        return word.chars().map(letter).collect();
    }
    let mut folded = String::new();
    let letters = word.nfkd().filter(|&c| c.is_alphanumeric() && !is_combining_mark(c));
    for c in letters.flat_map(char::to_lowercase) {
        match c.is_ascii() {
            true => folded.push(letter(c)),
            false => folded.extend(skeleton(c.encode_utf8(&mut [0; 4])).map(letter)),
        }
    }
    folded
}

/// The longest stretches of a class of characters.
pub(super) fn runs(
    text: &str,
    class: impl Fn(char) -> bool,
) -> impl Iterator<Item = (Range<usize>, &str)> {
    let pieces = text.split(move |c| !class(c)).filter(|piece| !piece.is_empty());
    pieces.map(move |piece| {
        let start = piece.as_ptr().addr() - text.as_ptr().addr();
        (start..start + piece.len(), piece)
    })
}

/// Splits at punctuation and before the capitals of `camelCase`. Any other symbol joins, so an
/// invisible character cannot break a word.
pub(super) fn parts(chunk: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let in_word = |c: char| match c.is_ascii() {
        true => c.is_ascii_alphanumeric(),
        false => !matches!(c, '\u{2010}'..='\u{2027}' | '«' | '»'),
    };
    runs(chunk, in_word).flat_map(|(range, mut rest)| {
        std::iter::from_fn(move || {
            let is_hump = |three: &[u8]| matches!(three, [b'a'..=b'z', b'A'..=b'Z', b'a'..=b'z']);
            let hump = rest.as_bytes().windows(3).position(is_hump).map(|at| at + 1);
            let start = range.end - rest.len();
            let (part, after) = rest.split_at(hump.unwrap_or(rest.len()));
            rest = after;
            (!part.is_empty()).then_some((start..start + part.len(), part))
        })
    })
}

/// Reads `s e n d` as one word.
fn join_spaced_letters(words: Vec<Word>) -> Vec<Word> {
    let is_letter = |word: &Word| word.text.chars().nth(1).is_none();
    let mut joined: Vec<Word> = Vec::with_capacity(words.len());
    let mut is_spelling = false;
    for word in words {
        let goes_on = is_spelling && is_letter(&word);
        is_spelling = is_letter(&word);
        match joined.last_mut().filter(|last| goes_on && last.range.end + 1 == word.range.start) {
            Some(last) => {
                last.text.push_str(&word.text);
                last.range.end = word.range.end;
            }
            None => joined.push(word),
        }
    }
    joined
}
