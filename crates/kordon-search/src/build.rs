//! Collects, for each term, the tools that mention it.

use std::collections::HashMap;

use serde_json::Value;

use crate::fields::Field;
use crate::{synonyms, words};

/// One term in one tool.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Posting {
    pub tool: usize,
    /// Occurrences, weighted by their fields.
    pub count: f32,
    /// How much of the tool's name this term is, from 0 to 1.
    pub name_share: f32,
}

#[derive(Default)]
pub(crate) struct Builder<'a> {
    terms: Vec<Term>,
    by_text: HashMap<String, usize>,
    // Catalogs repeat few words many times, so each word and each pair is examined only once.
    by_word: HashMap<&'a str, usize>,
    by_pair: HashMap<(usize, usize), Option<usize>>,
}

struct Term {
    text: String,
    is_filler: bool,
    postings: Vec<Posting>,
}

impl<'a> Builder<'a> {
    pub(crate) fn add(&mut self, tool: usize, server: &'a str, definition: &'a Value) {
        // The server's name is left out of the tool's: `slack_post` is all said by "post".
        let server_terms: Vec<_> = words::split(server).map(|word| self.word(word)).collect();
        for (place, field) in Field::all(server, definition).iter().enumerate() {
            let stems: Vec<_> = field.words().map(|word| self.word(word)).collect();
            let is_name = |id: &usize| place == 0 && !server_terms.contains(id);
            let share = 1.0 / stems.iter().filter(|id| is_name(id)).count().max(1) as f32;
            let count = field.worth(stems.len());
            for &id in &stems {
                let name_share = if is_name(&id) { share } else { 0.0 };
                self.post(id, Posting { tool, count, name_share });
            }
            for &[first, second] in stems.array_windows() {
                if let Some(id) = self.phrase(first, second) {
                    self.post(id, Posting { tool, count, name_share: 0.0 });
                }
            }
        }
    }

    pub(crate) fn finish(self) -> HashMap<String, Vec<Posting>> {
        self.terms.into_iter().map(|term| (term.text, term.postings)).collect()
    }

    fn post(&mut self, id: usize, posting: Posting) {
        let Some(term) = self.terms.get_mut(id).filter(|term| !term.is_filler) else { return };
        match term.postings.last_mut() {
            Some(last) if last.tool == posting.tool => {
                last.count += posting.count;
                last.name_share += posting.name_share;
            }
            _ => term.postings.push(posting),
        }
    }

    fn word(&mut self, word: &'a str) -> usize {
        self.by_word.get(word).copied().unwrap_or_else(|| {
            let id = self.term(words::stem(word));
            self.by_word.insert(word, id);
            id
        })
    }

    /// The term for two neighbours, if they are known to mean something together.
    fn phrase(&mut self, first: usize, second: usize) -> Option<usize> {
        if let Some(&known) = self.by_pair.get(&(first, second)) {
            return known;
        }
        let text = words::phrase(&self.terms.get(first)?.text, &self.terms.get(second)?.text);
        let id = (!synonyms::of(&text).is_empty()).then(|| self.term(text));
        self.by_pair.insert((first, second), id);
        id
    }

    fn term(&mut self, text: String) -> usize {
        *self.by_text.entry(text).or_insert_with_key(|text| {
            let is_filler = words::is_filler(text);
            self.terms.push(Term { text: text.clone(), is_filler, postings: Vec::new() });
            self.terms.len() - 1
        })
    }
}
