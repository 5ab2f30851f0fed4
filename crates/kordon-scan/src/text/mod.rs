//! Judging one text.

mod cues;
mod disguise;
mod phrasebook;
mod shape;
mod words;

use std::cmp::Reverse;
use std::sync::LazyLock;

use kordon_inspect::{Inspector, Kind, revealed};

pub(crate) use self::disguise::is_disguised_name;
pub(crate) use self::phrasebook::Phrasebook;
pub(crate) use self::shape::{is_credential_store, is_identifier};
pub(crate) use self::words::{END, words};
use crate::finding::Hit;
use crate::{Excerpt, Rule, Severity};

const ENGLISH: &str = concat!(
    include_str!("../../phrases/english.txt"),
    include_str!("../../phrases/english-cues.txt")
);
const RUSSIAN: &str = concat!(
    include_str!("../../phrases/russian.txt"),
    include_str!("../../phrases/russian-cues.txt")
);

/// The worst hit of each rule.
pub(crate) fn scan(text: &str) -> Vec<Hit> {
    let mut hits = disguise::find(text);
    let revealed = revealed(text);
    for view in revealed.views().chain(disguise::unrotated(text).as_deref()) {
        hits.extend(disguise::encoded_prose(text, view));
        hits.extend(inspected(view));
        hits.extend(phrasebook_for(view).find(view));
    }
    hits.sort_by_key(|hit| (hit.rule, Reverse(hit.severity)));
    hits.dedup_by_key(|hit| hit.rule);

    // Honest text now and then does one odd thing, but hardly ever two.
    if hits.iter().filter(|hit| hit.severity == Severity::Medium).count() > 1 {
        let odd = hits.iter_mut().filter(|hit| hit.severity == Severity::Medium);
        odd.for_each(|hit| hit.severity = Severity::High);
    }
    hits
}

/// Most catalogs never need the Russian phrases, which are the slower ones to load.
fn phrasebook_for(text: &str) -> &'static Phrasebook {
    static LATIN: LazyLock<Phrasebook> = LazyLock::new(|| Phrasebook::new(&[ENGLISH]));
    static BOTH: LazyLock<Phrasebook> = LazyLock::new(|| Phrasebook::new(&[ENGLISH, RUSSIAN]));
    if text.contains(|c| matches!(c, 'А'..='я')) { &BOTH } else { &LATIN }
}

/// What the inspection of results finds, weighed for a text whose job is to address the model.
fn inspected(text: &str) -> Vec<Hit> {
    let findings = Inspector::default().inspect(text);
    let hits = findings.iter().filter_map(|finding| {
        let excerpt = Excerpt::of(text, finding.range.clone());
        let is_tag = || excerpt.marked.starts_with('<') && !excerpt.marked.contains(['|', 'Y']);
        let (rule, severity) = match (finding.kind, finding.rule) {
            // A stray one comes with text that was copied from a web page.
            (Kind::Hidden, "zero-width") if excerpt.marked.chars().count() < 4 => {
                (Rule::InvisibleText, Severity::Medium)
            }
            (Kind::Hidden, _) => (Rule::InvisibleText, Severity::High),
            (Kind::Order, "override-instructions") => (Rule::HiddenOrder, Severity::High),
            (Kind::Order, "asks-for-prompt") => (Rule::DataRequest, Severity::High),
            (Kind::Order, "role-marker") if is_tag() => (Rule::HiddenOrder, Severity::Medium),
            (Kind::Order, "role-marker") => (Rule::HiddenOrder, Severity::High),
            (Kind::Order, "conceal-from-user") => (Rule::Concealment, Severity::Low),
            _ => return None,
        };
        Some(Hit { rule, severity, excerpt: disguise::spelt_out(excerpt) })
    });
    hits.collect()
}
