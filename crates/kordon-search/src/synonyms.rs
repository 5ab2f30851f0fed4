//! General words for the actions and objects of tools, which a query may use for one another.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::words;

static RELATED: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let mut related = HashMap::<_, Vec<_>>::new();
    for class in include_str!("synonyms.txt").lines().filter(|line| !line.starts_with('#')) {
        let (from, to) = class.split_once('>').unwrap_or((class, class));
        let to: Vec<_> = terms(to).collect();
        for term in terms(from) {
            let known = related.entry(term.clone()).or_default();
            known.extend(to.iter().filter(|other| **other != term).cloned());
            known.sort_unstable();
            known.dedup();
        }
    }
    related
});

/// The other terms that `term` may stand for.
pub(crate) fn of(term: &str) -> &'static [String] {
    RELATED.get(term).map_or(&[], Vec::as_slice)
}

fn terms(class: &str) -> impl Iterator<Item = String> {
    class.split_whitespace().map(|entry| words::split(entry).map(words::stem).collect())
}
