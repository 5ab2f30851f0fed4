//! What a script does not have, and what its process does not have either.

use std::io::{ErrorKind, stdin};
use std::net::{TcpListener, TcpStream};

use kordon_script::{Ending, Limits};
use serde_json::json;

use crate::world::{assert_threw, output, script, started_with};

trials![
    there_are_no_files_network_or_environment,
    there_are_no_modules,
    scripts_share_nothing,
    the_process_is_confined_and_not_believed,
    #[cfg(target_os = "linux")]
    dropping_the_run_ends_the_engine,
];

async fn there_are_no_files_network_or_environment() {
    let source = "return ['std', 'os', 'require', 'process', 'Deno', 'scriptArgs', 'fetch',
        'XMLHttpRequest', 'WebSocket', 'Worker', 'setTimeout', 'Date', 'RegExp']
        .filter((name) => name in globalThis).join()";
    assert_eq!(output(source).await, "Date,RegExp\n");
}

async fn there_are_no_modules() {
    for name in ["std", "qjs:os", "./other.js"] {
        assert_threw(&script(&format!("await import('{name}')")).await, "could not load module");
    }
}

async fn scripts_share_nothing() {
    assert_eq!(output("globalThis.kept = 1; return typeof kept").await, "number\n");
    assert_eq!(output("return typeof kept").await, "undefined\n");
}

async fn the_process_is_confined_and_not_believed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = json!([file.path(), listener.local_addr().unwrap()]).to_string();
    let outcome = started_with(&["stand-in"], Limits::default(), &source).await;
    assert_eq!(outcome.output, "file refused: true, network refused: true, inherited: false\n");
    assert!(matches!(outcome.ending, Ending::Broken(_)) && outcome.calls.is_empty());
}

/// Takes the engine's place. It tries the test's file and port, and then a tool that is not listed.
#[expect(clippy::print_stdout, reason = "it speaks the engine's protocol")]
pub(crate) fn stand_in() {
    let job: serde_json::Value =
        serde_json::from_str(&stdin().lines().next().unwrap().unwrap()).unwrap();
    let (file, address): (String, String) =
        serde_json::from_str(job.get("source").unwrap().as_str().unwrap()).unwrap();
    let is_refused = |error: std::io::Error| error.kind() == ErrorKind::PermissionDenied;
    let report = format!(
        "file refused: {}, network refused: {}, inherited: {}",
        std::fs::read(file).is_err_and(is_refused),
        TcpStream::connect(address).is_err_and(is_refused),
        std::env::var_os("CARGO_MANIFEST_DIR").is_some(),
    );
    println!("{}", json!({"Print": report}));
    println!("{}", json!({"Call": {"id": 0, "tool": 99, "arguments": "{}"}}));
}

#[cfg(target_os = "linux")]
async fn dropping_the_run_ends_the_engine() {
    use std::time::Duration;

    let mark = format!("dropped-{}", std::process::id());
    let is_alive = || {
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let mut commands = processes.flat_map(|it| std::fs::read(it.path().join("cmdline")));
        commands.any(|command| command.ends_with(format!("{mark}\0").as_bytes()))
    };
    let until = async |wanted| {
        while is_alive() != wanted {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let (args, patience) = (["engine", &mark], Duration::from_mins(1));
    let limits = Limits { compute: patience, ..Limits::default() };
    let ended_by_itself = tokio::select! {
        outcome = started_with(&args, limits, "for (;;);") => Some(outcome),
        () = until(true) => None,
    };
    assert!(ended_by_itself.is_none(), "{ended_by_itself:?}");
    assert!(tokio::time::timeout(patience, until(false)).await.is_ok());
}
