//! Refuses text in which databases disagree on where a string or comment ends.
//!
//! There, one parser's harmless literal is another's second statement.

use crate::error::{Unparsed, refuse_if};
use crate::text::{Words, is_made_of};

// The parser backtracks over brackets, and a long chain of operators makes a tree as deep.
const MAX_BYTES: usize = 256 * 1024;
const MAX_TOKENS: usize = 8000;
const MAX_DEPTH: usize = 12;

const WRITING_WORDS: Words = Words(
    "insert update delete merge into create alter drop truncate grant revoke deny exec execute table commit
     rollback begin shutdown kill reconfigure checkpoint dbcc backup restore waitfor use updlock xlock tablockx",
);

const DISPUTED: Unparsed =
    Unparsed("databases disagree on where a string or comment in the SQL ends");

/// Tells whether a word that can begin a write stands outside strings and comments.
pub(super) fn scan(text: &str) -> Result<bool, Unparsed> {
    refuse_if(text.len() > MAX_BYTES, "the SQL is too long")?;
    refuse_if(text.contains(['\\', '\0']) || text.replace("\r\n", "").contains('\r'), DISPUTED.0)?;
    let (mut tokens, mut depth, mut has_writing_word) = (0, 0usize, false);
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let after = skip_token(rest).ok_or(DISPUTED)?;
        let (token, _) = rest.split_at(rest.len() - after.len());
        match token {
            "(" | "[" => depth += 1,
            ")" | "]" => depth = depth.saturating_sub(1),
            // A number may run straight into a keyword: `1delete`.
            word => {
                let word = word.trim_start_matches(|c: char| c.is_ascii_digit());
                has_writing_word |=
                    WRITING_WORDS.iter().any(|writing| writing.eq_ignore_ascii_case(word));
            }
        }
        tokens += 1;
        refuse_if(
            tokens > MAX_TOKENS || depth > MAX_DEPTH,
            "the SQL is too long or nested too deeply",
        )?;
        rest = after.trim_start();
    }
    Ok(has_writing_word)
}

/// The text after the first token, unless that token is disputed.
fn skip_token(text: &str) -> Option<&str> {
    let mut letters = text.chars();
    let first = letters.next()?;
    let rest = letters.as_str();
    match (first, letters.next()) {
        // MySQL wants white space after the dashes.
        ('-', Some('-')) => {
            let (comment, after) =
                letters.as_str().split_once('\n').unwrap_or((letters.as_str(), ""));
            let is_agreed = comment.is_empty() || comment.starts_with([' ', '\t', '\r']);
            (is_agreed && !comment.contains(['\u{85}', '\u{2028}', '\u{2029}'])).then_some(after)
        }
        // MySQL and MariaDB run `/*!` and `/*M!`; PostgreSQL nests comments.
        ('/', Some('*')) => {
            let (comment, after) = letters.as_str().split_once("*/")?;
            let is_code = ["!", "M!", "+"].iter().any(|mark| comment.starts_with(mark));
            (!is_code && !comment.contains("/*") && !comment.ends_with('/')).then_some(after)
        }
        ('#', _) | ('/', Some('/')) | ('q' | 'Q', Some('\'')) => None,
        ('$', next) => next.is_some_and(|c| c.is_ascii_digit()).then_some(rest),
        ('\'' | '"', _) => skip_string(rest, first),
        ('`', _) => rest
            .split_once('`')
            .filter(|(name, _)| is_made_of(name, "_-. ") && !name.contains("--"))
            .map(|(_, after)| after),
        // A name to SQL Server and SQLite, an array to others: all must end it at the same place.
        ('[', _) => {
            let (inside, _) = rest.split_once(']')?;
            let is_agreed = inside.matches('\'').count() % 2 == 0
                && is_made_of(inside, "_.,:'+- ")
                && !inside.contains("--");
            is_agreed.then_some(rest)
        }
        _ if is_word_letter(first) => {
            let after = rest.trim_start_matches(is_word_letter);
            let is_oracle_quote = rest.len() == after.len() + 1
                && rest.starts_with(['q', 'Q'])
                && after.starts_with('\'');
            (!is_oracle_quote).then_some(after)
        }
        _ => Some(rest),
    }
}

fn skip_string(mut rest: &str, quote: char) -> Option<&str> {
    // BigQuery takes three quotes for one delimiter.
    if rest.chars().take(2).eq([quote, quote]) {
        return None;
    }
    loop {
        let (_, after) = rest.split_once(quote)?;
        match after.strip_prefix(quote) {
            Some(continued) => rest = continued,
            None => return Some(after),
        }
    }
}

fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}
