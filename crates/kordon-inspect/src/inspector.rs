//! All detectors together, for results.

use std::{borrow::Cow, cmp::Reverse, ops::Range};

use crate::{
    Personal, Secret,
    invisible::Purpose,
    order, secrets,
    splice::{merge_overlaps, splice},
    unseen::{self, Seen},
};

/// Looks for credentials, hidden characters, orders to the agent and the chosen personal data.
#[derive(Clone, Debug, Default)]
pub struct Inspector {
    personal: Vec<Personal>,
}

/// What one text holds, in order. Findings of one kind never overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings(Vec<Finding>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: Kind,
    pub rule: &'static str,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A credential, which is masked.
    Secret,
    /// Personal data, which is masked.
    Personal(Personal),
    /// A terminal sequence or invisible characters, which are removed.
    Hidden,
    /// Words that address the agent, which stay as they are.
    Order,
}

impl Inspector {
    pub fn new(personal: impl IntoIterator<Item = Personal>) -> Self {
        Self { personal: personal.into_iter().collect() }
    }

    /// Allocates nothing for clean text.
    pub fn inspect(&self, text: &str) -> Findings {
        let runs = unseen::runs(text);
        // Unseen characters can split a match, and their removal can spoil one, so read both ways.
        let seen = (!runs.is_empty()).then(|| Seen::new(text, &runs));
        let mut all = Vec::new();
        let mut gather = |kind, detect: &Detector<'_>| {
            let mut found = Vec::new();
            if let Some(seen) = &seen {
                detect(&seen.text, &mut |range, rule| {
                    found.push(Finding { kind, rule, range: seen.original_range(range) });
                });
            }
            detect(text, &mut |range, rule| found.push(Finding { kind, rule, range }));
            found.sort_by_key(|finding| finding.range.start);
            merge_overlaps(&mut found, |finding| &mut finding.range);
            all.append(&mut found);
        };

        gather(Kind::Secret, &|text, found| {
            secrets(text).for_each(|Secret { range, rule }| found(range, rule));
        });
        gather(Kind::Order, &|text, found| order::find(text, found));
        for &kind in &self.personal {
            gather(Kind::Personal(kind), &|text, found| {
                kind.find(text, |at| found(at, kind.rule()))
            });
        }
        all.extend(runs.into_iter().filter_map(|run| match run.purpose {
            Purpose::Hidden(rule) => Some(Finding { kind: Kind::Hidden, rule, range: run.range }),
            Purpose::Spelling | Purpose::Layout => None,
        }));
        all.sort_by_key(|finding| (finding.range.start, Reverse(finding.kind == Kind::Secret)));
        Findings(all)
    }
}

type Detector<'d> = dyn Fn(&str, &mut dyn FnMut(Range<usize>, &'static str)) + 'd;

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter()
    }

    /// The inspected `text` with personal data masked, hidden characters removed and each
    /// credential replaced by `placeholder(rule, credential)`.
    pub fn rewrite<'t>(
        &self,
        text: &'t str,
        mut placeholder: impl FnMut(&'static str, &str) -> String,
    ) -> Cow<'t, str> {
        let edits = self.edits().into_iter().map(|Finding { kind, rule, range }| {
            let matched = text.get(range.clone()).unwrap_or_default();
            let replacement = match kind {
                Kind::Secret => placeholder(rule, matched),
                Kind::Personal(kind) => kind.mask(matched),
                Kind::Hidden | Kind::Order => String::new(),
            };
            (range, replacement)
        });
        splice(text, edits)
    }

    /// The findings that change the text, without overlaps.
    fn edits(&self) -> Vec<Finding> {
        let mut edits: Vec<_> = self.iter().filter(|it| it.kind != Kind::Order).cloned().collect();
        // The end of `user:password@host.example` reads as an address, but a placeholder must
        // stand for its credential alone.
        edits.dedup_by(|next, kept| {
            kept.kind == Kind::Secret
                && matches!(next.kind, Kind::Personal(_))
                && next.range.start < kept.range.end
        });
        merge_overlaps(&mut edits, |edit| &mut edit.range);
        edits
    }
}
