//! A few tools for scripts to call.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use kordon_script::{Engine, Limits, Outcome, Stop, run};
use kordon_wire::{Json, Object};
use tokio::sync::{Barrier, Notify};

pub(crate) async fn script(source: &str) -> Outcome {
    limited(Limits::default(), source).await
}

pub(crate) async fn limited(limits: Limits, source: &str) -> Outcome {
    started_with(&["engine"], limits, source).await
}

pub(crate) async fn started_with(args: &[&str], limits: Limits, source: &str) -> Outcome {
    let state = tempfile::tempdir().unwrap();
    let engine = Engine::new(args, state.path(), &[], limits).unwrap();
    let names = ["crowd", "echo", "give", "meet", "outlast", "refused"].map(|tool| ("t", tool));
    let tools = names.into_iter().chain([("a-b", "c-d")]);
    let tools: Vec<_> = tools.map(|(server, tool)| (server.into(), tool.into())).collect();
    let (pair, refusal, crowd) = (&Barrier::new(2), &Notify::new(), &AtomicI64::new(0));
    let call = |_, tool: String, arguments: Json| async move {
        match tool.as_str() {
            "crowd" => {
                crowd.fetch_add(1, Relaxed);
                pair.wait().await;
                tokio::task::yield_now().await;
                return Ok(Object::new().with("structuredContent", crowd.fetch_sub(1, Relaxed)));
            }
            "give" => return Ok(arguments.to_object().unwrap()),
            "meet" => _ = pair.wait().await,
            "outlast" => refusal.notified().await,
            "refused" => {
                refusal.notify_one();
                return Err(stop());
            }
            _ => {}
        }
        Ok(Object::new().with("structuredContent", arguments))
    };
    sendable(run(engine, source, &tools, call)).await
}

pub(crate) fn stop() -> Stop {
    Stop(Object::new().with("isError", true))
}

pub(crate) fn calls(outcome: &Outcome) -> Vec<String> {
    outcome.calls.iter().map(ToString::to_string).collect()
}

/// The output of a script that must finish.
pub(crate) async fn output(source: &str) -> String {
    let outcome = script(source).await;
    assert_eq!(outcome.ending, kordon_script::Ending::Returned, "{source}");
    outcome.output
}

pub(crate) fn assert_threw(outcome: &Outcome, words: &str) {
    let ending = outcome.ending.to_string();
    assert!(ending.starts_with("The script threw") && ending.contains(words), "{ending}");
}

fn sendable<T: Send>(future: T) -> T {
    future
}
