//! Finds the links in free text.

use super::WebUrl;
use crate::error::Unparsed;
use crate::text::{Words, is_made_of, strip_prefix_any_case};

/// Endings that make chat and mail clients link a bare name. Those that are also common file
/// extensions or field names (`rs`, `md`, `sh`, `id`) count only before a path.
const LINKED_ENDINGS: Words =
    Words("com org net edu gov biz io co ai xyz ru cn de uk fr eu ly gg tk");

/// Each link in `text`, as written and normalised. Takes linear time.
pub fn links(text: &str) -> impl Iterator<Item = (&str, Result<WebUrl, Unparsed>)> {
    text.split(|c: char| c.is_whitespace() || "<>\"`".contains(c))
        .flat_map(|word| word.split("]("))
        .flat_map(cut_at_schemes)
        .map(without_label)
        .map(|piece| piece.trim_matches(|c| "()[]{}'*_.,;:!?|".contains(c)))
        .filter(|piece| is_link(piece))
        .map(|link| (link, WebUrl::parse(link)))
}

/// Cuts before every `http:` and `https:`, so that no link hides in the tail of another.
fn cut_at_schemes(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let next = word
            .char_indices()
            .skip(1)
            .map(|(at, _)| at)
            .find(|&at| word.get(at..).is_some_and(has_web_scheme));
        let (piece, rest) = word.split_at(next.unwrap_or(word.len()));
        word = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

/// Drops what is glued on before a bare name: `see:example.com`, `src=//example.com`.
fn without_label(piece: &str) -> &str {
    let before_name =
        piece.split('.').next().filter(|_| !has_web_scheme(piece) && !piece.contains("://"));
    let start = before_name.and_then(|text| text.rfind(['=', ':', '(', ',', ';', '|']));
    start.and_then(|mark| piece.get(mark + 1..)).unwrap_or(piece)
}

fn has_web_scheme(text: &str) -> bool {
    strip_prefix_any_case(text, "http")
        .is_some_and(|rest| rest.trim_start_matches(['s', 'S']).starts_with(':'))
}

fn is_link(word: &str) -> bool {
    if has_web_scheme(word) || word.contains("://") {
        return true;
    }
    let bare = word.strip_prefix("//").unwrap_or(word);
    let name = bare.split(['/', '?', '#', ':']).next().unwrap_or_default();
    let Some((_, ending)) = name.rsplit_once('.') else { return false };
    let has_path = bare.get(name.len()..).is_some_and(|rest| rest.starts_with(['/', '?']));
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "-.".contains(c));
    let may_be_ending = ending.len() > 1
        && is_made_of(ending, "")
        && !ending.contains(|c: char| c.is_ascii_digit());
    is_name
        && (strip_prefix_any_case(name, "www.").is_some()
            || LINKED_ENDINGS.has(&ending.to_ascii_lowercase())
            || (has_path || bare != word)
                && (may_be_ending || name.parse::<std::net::Ipv4Addr>().is_ok()))
}
