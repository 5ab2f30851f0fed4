//! The search for literals that tells a detector where to look.

use aho_corasick::{Span, packed};

/// Literals, each with the check that it calls for.
///
/// The vector searcher compares only as many leading bytes as its shortest literal has, four at
/// most, and sorts the literals into eight buckets. Short or many literals make it stop at
/// look-alikes, so several small searchers beat one large one.
pub(crate) struct Anchors<T> {
    groups: Vec<Group<T>>,
}

struct Group<T> {
    entries: Vec<(Vec<u8>, T)>,
    /// Missing on processors without vector instructions.
    searcher: Option<packed::Searcher>,
}

/// With more literals the searcher reads half as many bytes at a time.
const MAX_GROUP: usize = 32;

impl<T: Clone> Anchors<T> {
    /// No literal may be the start of another, since one hit is reported for each position.
    pub(crate) fn new<L: Into<Vec<u8>>>(entries: impl IntoIterator<Item = (L, T)>) -> Self {
        let (short, long): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .map(|(literal, check)| (literal.into(), check))
            .partition(|(literal, _)| literal.len() < 4);
        let groups = [&short, &long].into_iter().filter(|all| !all.is_empty()).flat_map(|all| {
            all.chunks(all.len().div_ceil(all.len().div_ceil(MAX_GROUP))).map(Group::new)
        });
        Self { groups: groups.collect() }
    }

    /// Calls `visit` with the position of each hit, in no overall order.
    ///
    /// `visit` may return the end of what it found. Hits before that are skipped, which keeps the
    /// search linear when a long match is full of literals.
    pub(crate) fn scan(&self, text: &str, mut visit: impl FnMut(usize, &T) -> Option<usize>) {
        for group in &self.groups {
            let mut from = 0;
            while let Some((at, check)) = group.find(text.as_bytes(), from) {
                from = visit(at, check).unwrap_or(at).max(at + 1);
            }
        }
    }
}

impl<T: Clone> Group<T> {
    fn new(entries: &[(Vec<u8>, T)]) -> Self {
        let searcher = packed::Searcher::new(entries.iter().map(|(literal, _)| literal));
        Self { entries: entries.to_vec(), searcher }
    }

    fn find(&self, text: &[u8], from: usize) -> Option<(usize, &T)> {
        let Some(searcher) = &self.searcher else { return self.find_bytewise(text, from) };
        let hit = searcher.find_in(text, Span { start: from, end: text.len() })?;
        Some((hit.start(), &self.entries.get(hit.pattern().as_usize())?.1))
    }

    fn find_bytewise(&self, text: &[u8], from: usize) -> Option<(usize, &T)> {
        (from..text.len()).find_map(|at| {
            let rest = text.get(at..)?;
            let (_, check) = self.entries.iter().find(|(literal, _)| rest.starts_with(literal))?;
            Some((at, check))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_same_without_vector_instructions() {
        let group = Group::new(&[(b"abc".to_vec(), 1), (b"bcd".to_vec(), 2)]);
        let text = b"..abcd..abc";
        for from in 0..=text.len() {
            assert_eq!(group.find(text, from), group.find_bytewise(text, from));
        }
    }
}
