//! Each cap, beside a script that stays under it.

use std::time::Duration;

use kordon_script::{Ending, Limit, Limits};

use crate::world::{assert_threw, calls, limited, output, script};

trials![
    time_is_capped,
    memory_is_capped,
    the_stack_is_capped,
    calls_are_capped,
    parallel_calls_are_capped,
    arguments_are_capped,
    output_is_capped,
];

async fn time_is_capped() {
    let short = Duration::from_millis(200);
    for source in ["for (;;) try { for (;;); } catch {}", "for (;;) await 0"] {
        let outcome = limited(Limits { compute: short, ..Limits::default() }, source).await;
        assert_eq!(outcome.ending, Ending::Exceeded(Limit::Compute(short)));
        let outcome = limited(Limits { time: short, ..Limits::default() }, source).await;
        assert_eq!(outcome.ending, Ending::Exceeded(Limit::Time(short)));
    }
}

async fn memory_is_capped() {
    let limits = Limits { memory_bytes: 8 << 20, ..Limits::default() };
    let buffer = "return new Uint8Array(16 << 20).length";
    assert_eq!(output(buffer).await, "16777216\n");
    for source in [buffer, "globalThis.all = null; for (;;) all = {all}"] {
        assert_threw(&limited(limits, source).await, "out of memory");
    }
}

async fn the_stack_is_capped() {
    let depth = |n| format!("const depth = (n) => n && 1 + depth(n - 1); return depth({n})");
    assert_eq!(output(&depth(50)).await, "50\n");
    assert_threw(&script(&depth(1_000_000)).await, "stack");
}

async fn calls_are_capped() {
    let limits = Limits { calls: 3, ..Limits::default() };
    let repeat =
        |n| format!("for (let i = 0; i < {n}; i++) await tools.t.echo().catch(() => {{}})");
    assert_eq!(limited(limits, &repeat(3)).await.ending, Ending::Returned);
    let outcome = limited(limits, &repeat(4)).await;
    assert_eq!(outcome.ending, Ending::Exceeded(Limit::Calls(3)));
    assert_eq!(calls(&outcome), ["t.echo succeeded"; 3]);
}

async fn parallel_calls_are_capped() {
    let source = "const seen = await Promise.all([...Array(6)].map(() => tools.t.crowd()));
        return Math.max(...seen)";
    let outcome = limited(Limits { parallel_calls: 2, ..Limits::default() }, source).await;
    assert_eq!(outcome.calls.len(), 6);
    assert_eq!(outcome.output, "2\n");
}

async fn arguments_are_capped() {
    let limits = Limits { sent_bytes: 1000, ..Limits::default() };
    let send = |n| format!("await tools.t.echo({{text: 'x'.repeat({n})}})");
    assert_eq!(limited(limits, &send(500)).await.ending, Ending::Returned);
    let outcome = limited(limits, &send(1000)).await;
    assert_eq!((outcome.calls.len(), outcome.ending), (0, Ending::Exceeded(Limit::Sent(1000))));
}

async fn output_is_capped() {
    let limits = Limits { output_bytes: 5, ..Limits::default() };
    assert_eq!(limited(limits, "return 'éé'").await.ending, Ending::Returned);
    for (source, kept) in [("return 'é'.repeat(1e6)", "éé"), ("for (;;) console.log(1)", "1\n1\n1")]
    {
        let outcome = limited(limits, source).await;
        assert_eq!(outcome.ending, Ending::Exceeded(Limit::Output(5)));
        assert_eq!(outcome.output, kept);
    }
    assert!(script("throw 'x'.repeat(1e5)").await.ending.to_string().len() < 2100);
}
