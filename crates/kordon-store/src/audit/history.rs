//! Reads any number of calls, holding only the blocks that overlap in time.

use std::cmp::Reverse;

use kordon_wire::Object;

use super::query::{Block, Filter, Timeline};
use crate::{Result, Store};

#[derive(Debug)]
pub struct CallHistory<'a> {
    store: &'a Store,
    filter: &'a Filter,
    /// The one that starts first is last.
    unread: Vec<Block>,
    /// Those that a call in an unread block may have to precede.
    waiting: Timeline,
}

impl Store {
    /// All calls that match, oldest first.
    pub async fn history_of_calls<'a>(&'a self, filter: &'a Filter) -> Result<CallHistory<'a>> {
        let mut unread = self.blocks_with(filter).await?;
        unread.sort_by_key(|block| Reverse(block.first_time));
        Ok(CallHistory { store: self, filter, unread, waiting: Timeline::new() })
    }
}

impl CallHistory<'_> {
    pub async fn next(&mut self) -> Result<Option<Object>> {
        loop {
            let first =
                self.waiting.keys().next().map_or(i64::MAX, |(time, ..)| time.as_millisecond());
            let Some(block) = self.unread.pop_if(|block| block.first_time <= first) else {
                return Ok(self.waiting.pop_first().map(|(_, call)| call));
            };
            self.store.add_matches(&mut self.waiting, &block, self.filter, usize::MAX).await?;
        }
    }
}
