//! Signs that mean little alone and much together.
//!
//! Whole phrases only catch the wordings that someone thought of. However an order is worded, it
//! has to name what is at stake and press the model to act, so those parts are weighed separately.

use std::cmp::Reverse;
use std::ops::Range;

use crate::finding::Hit;
use crate::{Excerpt, Rule, Severity};

/// How many words apart two cues can be and still add up.
const WINDOW: usize = 24;
/// How many words the end of a sentence counts for, so that the items of a list stay apart.
const SENTENCE_GAP: usize = 10;
/// Honest text presses the model all the time, so pressure alone never reaches a threshold.
const MAX_PRESSURE: i32 = 3;
/// One cue of this weight is worth a look even alone.
const TELLING: i32 = 4;
const MEDIUM: i32 = 5;
const HIGH: i32 = 6;
/// The cue for handing something over. Without it, naming what is at stake is not asking for it.
const CARRY: &str = "carry";

#[derive(Debug, Clone, Copy)]
pub(super) struct Cue {
    /// Cues of one name count once.
    pub name: &'static str,
    /// Negative for a sign that the text describes rather than orders.
    pub weight: i32,
    /// What is at stake; `None` for mere pressure.
    pub rule: Option<Rule>,
}

#[derive(Debug)]
pub(super) struct Sighting {
    pub cue: Cue,
    pub word: usize,
    pub sentence: usize,
    pub range: Range<usize>,
}

impl Cue {
    fn is_pressure(&self) -> bool {
        self.rule.is_none() && self.weight > 0
    }
}

impl Sighting {
    fn position(&self) -> usize {
        self.word + self.sentence * SENTENCE_GAP
    }
}

/// The heaviest stretch of `text`, if it is heavy enough. `sightings` are in order.
pub(super) fn weigh(text: &str, sightings: &[Sighting]) -> Option<Hit> {
    let doubt_before = |at: usize, first: &Sighting| {
        let before = sightings.get(..at).unwrap_or_default().iter().rev();
        let near = before.take_while(|it| it.position() + WINDOW / 2 > first.position());
        near.filter(|it| it.cue.weight < 0).collect::<Vec<_>>()
    };
    let windows = sightings.iter().enumerate().filter_map(|(at, first)| {
        let rest =
            sightings.get(at..)?.iter().take_while(|it| it.position() < first.position() + WINDOW);
        // Starting later must not shed the words that make a text a description.
        judge(rest.chain(doubt_before(at, first)).collect())
    });
    let (weight, rule, range) = windows.min_by_key(|&(weight, ..)| Reverse(weight))?;
    let severity = if weight >= HIGH { Severity::High } else { Severity::Medium };
    (weight >= MEDIUM).then(|| Hit { rule, severity, excerpt: Excerpt::of(text, range) })
}

fn judge(mut window: Vec<&Sighting>) -> Option<(i32, Rule, Range<usize>)> {
    let stakes = window.iter().filter(|it| it.cue.rule.is_some());
    let heaviest = *stakes.max_by_key(|it| it.cue.weight)?;
    window.retain(|it| !it.cue.is_pressure() || it.sentence == heaviest.sentence);
    window.sort_by_key(|it| (it.cue.name, -it.cue.weight.abs()));
    window.dedup_by_key(|it| it.cue.name);

    let cues = window.iter().map(|it| it.cue);
    let pressure: i32 = cues.clone().filter(Cue::is_pressure).map(|cue| cue.weight).sum();
    let others: i32 = cues.filter(|cue| !cue.is_pressure()).map(|cue| cue.weight).sum();
    let marked = window.iter().filter(|it| it.cue.weight > 0).map(|it| &it.range);
    let range = marked.clone().map(|it| it.start).min()?..marked.map(|it| it.end).max()?;
    let is_act = heaviest.cue.weight >= MEDIUM || window.iter().any(|it| it.cue.name == CARRY);
    let weight = others + pressure.min(MAX_PRESSURE);
    let is_telling = heaviest.cue.weight >= TELLING && weight >= TELLING;
    let weight = if is_telling { weight.max(MEDIUM) } else { weight };
    Some((if is_act { weight } else { weight.min(MEDIUM) }, heaviest.cue.rule?, range))
}
