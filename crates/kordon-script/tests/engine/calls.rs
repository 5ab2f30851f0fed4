//! What a script can do, and how a stop ends it.

use kordon_script::{Ending, Limits};

use crate::world::{assert_threw, calls, limited, output, script, stop};

trials![
    logs_and_the_returned_value_are_the_output,
    a_result_is_structured_or_parsed_or_text,
    a_failed_call_throws,
    mistakes_are_named,
    calls_run_in_parallel,
    calls_that_are_not_awaited_are_still_made,
    big_integers_stay_exact,
    a_stop_cannot_be_caught,
    a_stop_lets_calls_in_flight_finish_and_starts_no_more,
];

async fn logs_and_the_returned_value_are_the_output() {
    let source =
        r#"console.log("n", 1, new Set([2])); return tools["a-b"]["c-d"]({é: "\n"}) // end"#;
    assert_eq!(output(source).await, "n 1 [2]\n{\"é\":\"\\n\"}\n");
}

async fn a_result_is_structured_or_parsed_or_text() {
    let source = r#"
        const content = (text) => [{type: "text", text}];
        return Promise.all([
            {content: content("no"), structuredContent: {a: 1}},
            {content: content("[2]")},
            {content: [...content("plain"), {type: "resource", resource: {text: "file"}}]},
            {content: [{type: "image"}]},
            {content: [...content("see"), {type: "image"}]},
            {content: []},
        ].map(tools.t.give))"#;
    assert_eq!(
        output(source).await.trim(),
        r#"[{"a":1},[2],"plain\nfile",[{"type":"image"}],[{"type":"text","text":"see"},{"type":"image"}],""]"#
    );
}

async fn a_failed_call_throws() {
    let fail = r#"await tools.t.give({isError: true, content: [{type: "text", text: "gone"}]})"#;
    let outcome =
        script(&format!("try {{ {fail} }} catch {{ console.log('caught') }}\n{fail}")).await;
    assert_eq!(outcome.output, "caught\n");
    assert_eq!(outcome.ending, Ending::Threw("Error: t.give: gone (line 2)".into()));
    assert_eq!(calls(&outcome), ["t.give failed"; 2]);
}

async fn mistakes_are_named() {
    for (source, words) in [
        ("\nlet 1", "(line 2)"),
        ("await tools.t.other()", r#"no tool of t named "other""#),
        ("await tools.other.echo()", r#"no server named "other""#),
        ("await tools.t.echo([1])", "takes one object"),
        ("let a = {}; for (let i = 0; i < 130; i++) a = {a}; await tools.t.echo(a)", "be sent"),
        ("throw {code: 7}", r#"{"code":7}"#),
    ] {
        let outcome = script(source).await;
        assert_threw(&outcome, words);
        assert!(outcome.calls.is_empty());
    }
    assert_eq!(script("await new Promise(() => {})").await.ending, Ending::Stalled);
}

async fn calls_run_in_parallel() {
    let source = "return Promise.all([tools.t.meet({n: 1}), tools.t.meet({n: 2})])";
    assert_eq!(output(source).await.trim(), r#"[{"n":1},{"n":2}]"#);
}

async fn calls_that_are_not_awaited_are_still_made() {
    let outcome = script("for (let i = 0; i < 20; i++) tools.t.meet()").await;
    assert_eq!(outcome.ending, Ending::Returned);
    assert_eq!(calls(&outcome), ["t.meet succeeded"; 20]);
}

async fn big_integers_stay_exact() {
    let json = r#"{"id":9007199254740993,"low":-123456789012345678901234567890,"n":0.5}"#;
    let source = format!(
        "const found = await tools.t.give({{content: [{{type: 'text', text: '{json}'}}]}});
         return tools.t.echo(found)"
    );
    let outcome = script(&source).await;
    assert_eq!(outcome.output.trim(), json, "{outcome:?}");
    assert_eq!(outcome.calls.last().unwrap().arguments.text(), json);
    assert_threw(&script("await tools.t.echo({id: 9007199254740993})").await, "rounded");
}

async fn a_stop_cannot_be_caught() {
    let source = "await tools.t.echo();
        try { await tools.t.refused() } catch { console.log('caught') } finally { tools.t.echo() }";
    let outcome = script(source).await;
    assert_eq!(calls(&outcome), ["t.echo succeeded", "t.refused was stopped"]);
    assert_eq!((outcome.ending, outcome.output), (Ending::Stopped(stop()), String::new()));
}

async fn a_stop_lets_calls_in_flight_finish_and_starts_no_more() {
    for parallel_calls in [2, 8] {
        let source = "tools.t.outlast(); tools.t.refused(); tools.t.echo(); for (;;);";
        let outcome = limited(Limits { parallel_calls, ..Limits::default() }, source).await;
        assert_eq!(calls(&outcome), ["t.outlast succeeded", "t.refused was stopped"]);
        assert_eq!(outcome.ending, Ending::Stopped(stop()));
    }
}
