//! Ranks tools by BM25 over weighted fields, with synonyms and a bonus for saying a tool's name.

use std::collections::HashMap;
use std::iter;

use serde_json::Value;

use crate::build::{Builder, Posting};
use crate::{synonyms, words};

/// Bounds the work of one search.
const MAX_QUERY_WORDS: usize = 48;
/// The weighted count at which a term has half of its greatest effect.
const SATURATION: f32 = 1.5;
/// What a synonym is worth beside the word itself.
const SYNONYM: f32 = 0.6;
/// What a tool gains when the query covers its whole name.
const NAME_BONUS: f32 = 0.5;

/// Tools, known by their positions in the order given.
#[derive(Debug)]
pub struct Index {
    postings: HashMap<String, Vec<Posting>>,
    tools: usize,
}

#[derive(Clone, Copy, Default)]
struct Evidence {
    relevance: f32,
    name_share: f32,
}

impl Index {
    /// Takes each tool's server name and definition.
    pub fn new<'a>(tools: impl Iterator<Item = (&'a str, &'a Value)>) -> Self {
        let (mut builder, mut count) = (Builder::default(), 0);
        for (server, definition) in tools {
            builder.add(count, server, definition);
            count += 1;
        }
        Self { postings: builder.finish(), tools: count }
    }

    /// The best matches that `keep` accepts, best first. It is asked only until there are enough.
    pub fn search(&self, query: &str, limit: usize, keep: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut totals = vec![Evidence::default(); self.tools];
        for term in terms(query) {
            for (total, found) in totals.iter_mut().zip(self.evidence(&term)) {
                total.relevance += found.relevance;
                total.name_share += found.name_share;
            }
        }
        let scores = totals.iter().map(Evidence::score).enumerate();
        let mut ranked: Vec<_> = scores.filter(|&(_, score)| score > 0.0).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().map(|(tool, _)| tool).filter(|&tool| keep(tool)).take(limit).collect()
    }

    /// For each tool, its best match for `term`. Several synonyms count no more than one.
    fn evidence(&self, term: &str) -> Vec<Evidence> {
        let mut best = vec![Evidence::default(); self.tools];
        let related = synonyms::of(term).iter().map(String::as_str);
        // "Find" is a rare word for a common idea, so it tells less than its own count suggests.
        let own = self.rarity(term);
        let idea = related.clone().map(|other| self.rarity(other)).fold(own, f32::min);
        for (variant, trust) in iter::once((term, 1.0)).chain(related.map(|it| (it, SYNONYM))) {
            let weight = trust * own.midpoint(idea);
            for &Posting { tool, count, name_share } in self.postings(variant) {
                if let Some(best) = best.get_mut(tool) {
                    best.relevance = best.relevance.max(weight * count / (count + SATURATION));
                    best.name_share = best.name_share.max(trust * name_share);
                }
            }
        }
        best
    }

    fn rarity(&self, term: &str) -> f32 {
        ((self.tools as f32 + 1.0) / (self.postings(term).len() as f32 + 0.5)).ln()
    }

    fn postings(&self, term: &str) -> &[Posting] {
        self.postings.get(term).map_or(&[], Vec::as_slice)
    }
}

impl Evidence {
    fn score(&self) -> f32 {
        self.relevance * (1.0 + NAME_BONUS * self.name_share.min(1.0))
    }
}

/// The query's stems and pairs of stems, each once.
fn terms(query: &str) -> Vec<String> {
    let stems: Vec<_> = words::split(query).take(MAX_QUERY_WORDS).map(words::stem).collect();
    let mut terms: Vec<_> = stems.array_windows().map(|[a, b]| words::phrase(a, b)).collect();
    terms.extend(stems);
    terms.retain(|term| !words::is_filler(term));
    terms.sort_unstable();
    terms.dedup();
    terms
}
