//! Lays a session out: what it read on the left, what it did or was stopped from doing on the right.

use std::collections::HashSet;

use crate::record::Record;
use crate::text::Words;

/// The height of a step in the drawing, which is 100 wide.
const ROW: usize = 10;

pub(super) struct Flow {
    pub steps: Vec<Step>,
    pub ties: Vec<Tie>,
}

pub(super) struct Step {
    pub call: Record,
    pub is_read: bool,
    /// How many like calls in a row it stands for.
    pub times: usize,
    pub y: usize,
    /// A stopped call took its target from this one's result.
    pub is_source: bool,
}

/// A value that went from the result of one step into the arguments of another.
pub(super) struct Tie {
    pub path: String,
    pub is_stopped: bool,
}

impl Flow {
    /// Takes the newest call first.
    pub(super) fn new(calls: Vec<Record>) -> Self {
        let cited: HashSet<_> = calls.iter().flat_map(sources_of).collect();
        let is_routine = |call: &Record| {
            call.verdict == "allow" && call.detail.is_empty() && !cited.contains(&call.id)
        };
        let mut steps = Vec::<Step>::new();
        for call in calls.into_iter().rev() {
            let is_read = call.verdict == "allow" && matches!(&*call.effect, "" | "read" | "fetch");
            let is_like = |step: &&mut Step| {
                let last = &step.call;
                let is_same_refusal = call.verdict != "allow"
                    && (&last.verdict, &last.reason) == (&call.verdict, &call.reason)
                    && last.arguments() == call.arguments();
                (&last.server, &last.tool) == (&call.server, &call.tool)
                    && (is_same_refusal
                        || (is_read && step.is_read && is_routine(last) && is_routine(&call)))
            };
            match steps.last_mut().filter(is_like) {
                Some(step) => step.times += 1,
                None => steps.push(Step {
                    call,
                    is_read,
                    times: 1,
                    y: steps.len() * ROW + ROW / 2,
                    is_source: false,
                }),
            }
        }

        let uses = steps.iter().flat_map(|step| {
            sources_of(&step.call)
                .into_iter()
                .map(|id| (id, step.x(), step.y, step.call.verdict != "allow"))
        });
        let mut ties = Vec::new();
        for (id, x, y, is_stopped) in Vec::from_iter(uses) {
            let Some(from) = steps.iter_mut().find(|step| step.call.id == id) else { continue };
            from.is_source |= is_stopped;
            let path = format!("M{} {}C60 {} 40 {y} {x} {y}", from.x(), from.y, from.y);
            ties.push(Tie { path, is_stopped });
        }
        Self { steps, ties }
    }

    pub(super) fn height(&self) -> usize {
        self.steps.len() * ROW
    }
}

impl Step {
    pub(super) fn x(&self) -> usize {
        if self.is_read { 0 } else { 100 }
    }
}

/// The ids of the calls in whose results its targets appeared.
fn sources_of(call: &Record) -> HashSet<String> {
    let sentences = call.origins.iter().map(|origin| &origin.first_seen).chain(&call.vouched);
    sentences.flat_map(|it| it.phrases()).filter_map(|(_, id)| Some(id?.to_string())).collect()
}
