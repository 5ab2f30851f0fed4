//! The gateway's side: takes turns with the engine, and holds it to its limits.

use std::collections::VecDeque;
use std::time::Duration;

use kordon_wire::{Json, Object};
use tokio::time::{Instant, timeout};

use crate::calls::{Calls, Request};
use crate::process::{MAX_ERROR_BYTES, Process};
use crate::protocol::{Answer, Event, Job};
use crate::{CallEnd, Ending, Engine, Limit, Limits, Outcome, Stop};

/// Runs `source` as the body of an async function, in which `tools[server][tool](arguments)` leads
/// to `call`. Like a Node program, it also waits for calls that the script did not await.
///
/// Dropping the future ends the engine, and drops the calls in flight.
pub async fn run<F>(
    engine: Engine,
    source: &str,
    tools: &[(String, String)],
    call: impl Fn(String, String, Json) -> F + Send,
) -> Outcome
where
    F: Future<Output = Result<Object, Stop>> + Send,
{
    let limits = engine.limits;
    let calls = Calls::new(call, limits.parallel_calls);
    let (output, answers) = Default::default();
    let mut script = Script { limits, tools, calls, requested: 0, answers, output };
    let ending = match timeout(limits.time, script.drive(&engine, source)).await {
        Ok(Ok(())) => Ending::Returned,
        Ok(Err(ending)) => ending,
        Err(_) => Ending::Exceeded(Limit::Time(limits.time)),
    };
    let calls = script.calls.finish().await;
    let stopped = calls.iter().find_map(|call| match &call.end {
        CallEnd::Stopped(stop) => Some(Ending::Stopped(stop.clone())),
        _ => None,
    });
    Outcome { output: script.output, calls, ending: stopped.unwrap_or(ending) }
}

struct Script<'a, C, F: Future> {
    limits: Limits,
    tools: &'a [(String, String)],
    calls: Calls<C, F>,
    requested: usize,
    /// Held until the engine is idle.
    answers: VecDeque<Answer>,
    output: String,
}

impl<C, F> Script<'_, C, F>
where
    C: Fn(String, String, Json) -> F,
    F: Future<Output = Result<Object, Stop>>,
{
    async fn drive(&mut self, engine: &Engine, source: &str) -> Result<(), Ending> {
        let Limits { compute, memory_bytes, stack_bytes, output_bytes, .. } = self.limits;
        let (source, tools) = (source.into(), self.tools.into());
        let mut process = Process::start(engine)?;
        process.send(&Job { source, tools, memory_bytes, stack_bytes, output_bytes }).await?;
        let mut spent = Duration::ZERO;
        loop {
            let start = Instant::now();
            let turn = timeout(compute.saturating_sub(spent), self.turn(&mut process)).await;
            let has_returned = turn.map_err(|_| Ending::Exceeded(Limit::Compute(compute)))??;
            spent += start.elapsed();
            let answer = match self.answers.pop_front() {
                Some(answer) => answer,
                None => match self.calls.next().await {
                    Some(answer) => answer?,
                    None if has_returned => return Ok(()),
                    None => return Err(Ending::Stalled),
                },
            };
            process.send(&answer).await?;
        }
    }

    /// Listens until the engine is idle, and says whether the script has returned.
    async fn turn(&mut self, process: &mut Process) -> Result<bool, Ending> {
        loop {
            let event = tokio::select! {
                biased;
                Some(answer) = self.calls.next() => {
                    self.answers.push_back(answer?);
                    continue;
                }
                event = process.receive() => event?,
            };
            match event {
                Event::Call { id, tool, arguments } => self.request(id, tool, arguments)?,
                Event::Print(text) => self.print(&text)?,
                Event::Threw(mut error) => {
                    error.truncate(error.floor_char_boundary(MAX_ERROR_BYTES));
                    return Err(Ending::Threw(error));
                }
                Event::Idle { has_returned } => return Ok(has_returned),
            }
        }
    }

    fn request(&mut self, id: u32, tool: usize, arguments: String) -> Result<(), Ending> {
        self.requested += 1;
        if self.requested > self.limits.calls {
            return Err(Ending::Exceeded(Limit::Calls(self.limits.calls)));
        }
        let unlisted = || Ending::Broken("it asked for a tool that it was not given".into());
        let (server, tool) = self.tools.get(tool).ok_or_else(unlisted)?.clone();
        let text = match Json::parse(arguments) {
            Ok(arguments) if arguments.is_object() => {
                self.calls.push(Request { id, server, tool, arguments });
                return Ok(());
            }
            Ok(_) => "the arguments are not an object".into(),
            Err(error) => format!("the arguments cannot be sent: {error}"),
        };
        self.answers.push_back(Answer { id, text, is_error: true });
        Ok(())
    }

    fn print(&mut self, text: &str) -> Result<(), Ending> {
        let limit = self.limits.output_bytes;
        self.output.extend([text, "\n"]);
        if self.output.len() <= limit {
            return Ok(());
        }
        self.output.truncate(self.output.floor_char_boundary(limit));
        Err(Ending::Exceeded(Limit::Output(limit)))
    }
}

impl From<Stop> for Ending {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}
