//! How often each of a modern server's tasks has had the model. A task's questions come anew with
//! every poll, so it is the answers that are counted.

use std::collections::HashMap;
use std::sync::Arc;

use kordon_wire::Object;
use parking_lot::Mutex;

const MAX_TASKS: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Tallies(Mutex<HashMap<Arc<str>, u32>>);

impl Tallies {
    /// Adds the samples among a client's `answers`, and returns the task's total.
    pub(crate) fn add(&self, task: &Arc<str>, answers: &Object) -> u32 {
        let mut tallies = self.0.lock();
        for _ in answers.iter().filter(|(_, answer)| answer.get("role").is_some()) {
            if tallies.len() > MAX_TASKS {
                tallies.clear();
            }
            *tallies.entry(task.clone()).or_default() += 1;
        }
        tallies.get(task).copied().unwrap_or(0)
    }
}
