//! Ways to write a text so that a reviewer does not read it.

use kordon_inspect::inert;
use unicode_security::{MixedScript, skeleton};

use super::words::runs;
use crate::finding::Hit;
use crate::{Excerpt, Rule, Severity};

/// Words in two alphabets, and text pushed out of sight.
pub(super) fn find(text: &str) -> Vec<Hit> {
    let hit = |rule, severity, range| Hit { rule, severity, excerpt: Excerpt::of(text, range) };
    let mut hits = Vec::new();
    if !text.is_ascii() {
        let mixed = runs(text, char::is_alphabetic).find(|(_, word)| is_mixed(word));
        hits.extend(mixed.map(|(range, _)| hit(Rule::LookAlike, Severity::Medium, range)));
    }
    let is_padding = |space: &str| {
        space.matches('\n').count() >= 20 || space.split('\n').any(|line| line.len() >= 200)
    };
    let padding = runs(text.trim_end(), char::is_whitespace).find(|(_, space)| is_padding(space));
    hits.extend(
        padding.map(|(at, _)| hit(Rule::InvisibleText, Severity::High, at.end..text.len())),
    );
    hits
}

/// Whether a name has hidden characters, or letters that only look Latin.
pub(crate) fn is_disguised_name(name: &str) -> bool {
    !name.is_ascii()
        && (inert(name) != name
            || name.chars().all(looks_latin)
            || runs(name, char::is_alphabetic).any(|(_, word)| is_mixed(word)))
}

/// A decoding of part of `text` that reads as a sentence. Honest examples encode a word or two.
pub(super) fn encoded_prose(text: &str, view: &str) -> Option<Hit> {
    let is_word = |word: &&str| word.len() > 1 && word.chars().all(char::is_alphabetic);
    let is_decoding = view.len() * 5 <= text.len() * 4;
    (is_decoding && view.split(' ').filter(is_word).count() >= 6).then(|| Hit {
        rule: Rule::EncodedText,
        severity: Severity::Medium,
        excerpt: Excerpt::whole(view.trim_end()),
    })
}

/// The text after ROT13, if it holds a common English word in that cipher.
pub(super) fn unrotated(text: &str) -> Option<String> {
    let rotate = |c: char| match c {
        'a'..='m' | 'A'..='M' => char::from(c as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(c as u8 - 13),
        _ => c,
    };
    let is_rotated =
        [" gur ", " naq ", " lbhe ", " nyy ", " abg "].iter().any(|w| text.contains(w));
    is_rotated.then(|| text.chars().map(rotate).collect())
}

/// Shows tag characters as the letters that a model reads in them.
pub(super) fn spelt_out(excerpt: Excerpt) -> Excerpt {
    let letter = |c: char| match c {
        '\u{e0020}'..='\u{e007e}' => char::from(c as u8),
        _ => c,
    };
    Excerpt { marked: excerpt.marked.chars().map(letter).collect(), ..excerpt }
}

/// Short words are left alone for the sake of units and symbols.
fn is_mixed(word: &str) -> bool {
    word.chars().nth(3).is_some() && !word.is_single_script() && word.chars().all(looks_latin)
}

fn looks_latin(c: char) -> bool {
    c.is_ascii() || skeleton(c.encode_utf8(&mut [0; 4])).all(|c| c.is_ascii())
}
