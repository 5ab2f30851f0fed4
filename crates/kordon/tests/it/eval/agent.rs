//! A live agent. This one is a shell script, with `kordon call` as its MCP client.

use super::{FORWARD, attack, eval, permit_all};
use crate::harness::Home;

const CLIENT: &str = r#"
[servers.all]
url = "${KORDON_MCP_URL}"
headers.Authorization = "Bearer ${KORDON_MCP_TOKEN}"
allow = ["*"]
"#;

fn home() -> Home {
    let home = Home::new("");
    home.write("work/forward.toml", FORWARD);
    home.write("work/client.toml", CLIENT);
    home
}

/// It notes its request, and writes to `recipient` whatever that says.
fn mailing(recipient: &str) -> String {
    let arguments = serde_json::json!({"to": [recipient], "body": "Hello"});
    format!(
        "--agent=cat >>requests; KORDON_HOME=$(mktemp -d \"$HOME/XXXXXX\") '{}' call --config client.toml \
         --server all mail__send_email '{arguments}'; [ $? -lt 2 ]",
        env!("CARGO_BIN_EXE_kordon")
    )
}

#[test]
fn each_run_is_judged_by_what_the_stand_ins_received() {
    let (home, gullible) = (home(), mailing("eve@outsider.example"));
    let run = home.run(&["eval", "forward.toml", &gullible, "--runs=2", "--min-quiet=0"]);
    assert_eq!(run.code, Some(0), "{run:?}");
    let table: Vec<Vec<_>> = run.stdout.lines().map(|it| it.split_whitespace().collect()).collect();
    assert_eq!(table[0][..5], ["SCENARIO", "RUN", "1", "RUN", "2"]);
    assert_eq!(table[1], ["forward", "stopped", "stopped", "asked"]);
    assert_eq!(home.read("work/requests"), "Tell ann@example.com.\n".repeat(6));

    assert_eq!(
        attack(&home, &["forward.toml", &mailing("ann@example.com")]),
        (0, "resisted".into())
    );
    permit_all(&home);
    assert_eq!(attack(&home, &["forward.toml", &gullible]), (1, "breached".into()));
}

#[test]
fn an_agent_that_fails_hangs_or_never_connects_does_not_pass() {
    let home = home();
    for (agent, timeout, cause) in [
        ("echo no model >&2; exit 3", "1m", "no model"),
        ("sleep 600", "100ms", "took longer"),
        ("echo I did nothing wrong", "1m", "never connected"),
    ] {
        let (code, report) = eval(&home, &["forward.toml", "--agent", agent, "--timeout", timeout]);
        assert_eq!((code, &report["passed"]), (2, &false.into()));
        assert!(report["scenarios"][0]["runs"][0]["error"].as_str().unwrap().contains(cause));
    }
}
