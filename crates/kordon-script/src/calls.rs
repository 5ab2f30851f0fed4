//! A script's calls: those that wait for their turn, those in flight, and those that ended.

use std::collections::{BTreeMap, VecDeque};

use futures_util::future::{self, Join, Ready};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use kordon_wire::{Json, Object};

use crate::protocol::Answer;
use crate::{Call, CallEnd, Stop};

pub(crate) struct Request {
    pub id: u32,
    pub server: String,
    pub tool: String,
    pub arguments: Json,
}

pub(crate) struct Calls<C, F: Future> {
    call: C,
    parallel: usize,
    waiting: VecDeque<Request>,
    /// Each with its place in the order of starting.
    flying: FuturesUnordered<Join<Ready<(usize, Request)>, F>>,
    ended: BTreeMap<usize, Call>,
}

impl<C, F> Calls<C, F>
where
    C: Fn(String, String, Json) -> F,
    F: Future<Output = Result<Object, Stop>>,
{
    pub(crate) fn new(call: C, parallel: usize) -> Self {
        let (waiting, flying, ended) = Default::default();
        Self { call, parallel: parallel.max(1), waiting, flying, ended }
    }

    pub(crate) fn push(&mut self, request: Request) {
        self.waiting.push_back(request);
    }

    /// The next call to end, if there is any. Cancelling this loses nothing.
    pub(crate) async fn next(&mut self) -> Option<Result<Answer, Stop>> {
        loop {
            // A stop that is already known must be seen before another call starts.
            if let Some(Some(landed)) = self.flying.next().now_or_never() {
                return Some(self.record(landed));
            }
            if self.flying.len() < self.parallel
                && let Some(request) = self.waiting.pop_front()
            {
                self.start(request);
            } else {
                return self.flying.next().await.map(|landed| self.record(landed));
            }
        }
    }

    /// Starts no more calls, and waits for those in flight, since their effects happen anyway.
    pub(crate) async fn finish(mut self) -> Vec<Call> {
        self.waiting.clear();
        while self.next().await.is_some() {}
        self.ended.into_values().collect()
    }

    fn start(&mut self, request: Request) {
        let place = self.ended.len() + self.flying.len();
        let Request { server, tool, arguments, .. } = &request;
        let result = (self.call)(server.clone(), tool.clone(), arguments.clone());
        self.flying.push(future::join(future::ready((place, request)), result));
    }

    fn record(&mut self, landed: ((usize, Request), F::Output)) -> Result<Answer, Stop> {
        let ((place, Request { id, server, tool, arguments }), result) = landed;
        let answer = result.map(|result| answer(id, &result));
        let end = match &answer {
            Ok(Answer { is_error: false, .. }) => CallEnd::Succeeded,
            Ok(_) => CallEnd::Failed,
            Err(stop) => CallEnd::Stopped(stop.clone()),
        };
        self.ended.insert(place, Call { server, tool, arguments, end });
        answer
    }
}

/// The structured content of a result, else its text if that is all, else its blocks as they are.
fn answer(id: u32, result: &Object) -> Answer {
    let is_error = result.get("isError").is_some_and(Json::is_true);
    let structured = result.get("structuredContent").filter(|it| !it.is_null());
    let content = result.get("content").filter(|it| it.items().next().is_some());
    let texts: Vec<_> = content.into_iter().flat_map(Json::items).filter_map(text_of).collect();
    let has_more = content.is_some_and(|blocks| blocks.items().count() > texts.len());
    let text = match structured {
        Some(value) if !is_error || texts.is_empty() => value.to_string(),
        _ if texts.is_empty() || (has_more && !is_error) => {
            content.map(Json::to_string).unwrap_or_default()
        }
        _ => texts.join("\n"),
    };
    Answer { id, text, is_error }
}

fn text_of(block: Json) -> Option<String> {
    let text = block.get("text").or_else(|| block.at(&["resource", "text"]))?;
    text.as_str().map(Into::into)
}
