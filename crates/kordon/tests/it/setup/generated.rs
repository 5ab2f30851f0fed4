//! Completions, manual pages and the schema.

use kordon_config::Config;
use kordon_setup::Document;

use super::laptop::{Laptop, finish};

#[test]
fn bash_completes_commands_and_options_but_no_hidden_one() {
    let laptop = Laptop::with(&[]);
    laptop.0.write("work/script", &laptop.run(0, &[&["completions", "bash"]]).stdout);
    let complete = |words: &str| {
        let script = format!(
            "source ./script; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _kordon kordon ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[*]}}"
        );
        finish(&mut laptop.shell("bash", &["-c", &script])).stdout.trim().to_owned()
    };
    assert_eq!(complete("kordon doc"), "doctor");
    assert_eq!(complete("kordon init --client cla"), "claude-code claude-desktop");
    assert_eq!(complete("kordon sa"), "sandbox");
    for shell in ["zsh", "fish"] {
        assert!(laptop.run(0, &[&["completions", shell]]).stdout.contains("dry-run"));
    }
}

#[test]
fn each_command_has_a_manual_page() {
    let laptop = Laptop::with(&[]);
    laptop.run(0, &[&["man", "man1"]]);
    assert!(laptop.0.read("work/man1/kordon-init.1").contains(r"\-\-undo"));
    assert!(laptop.0.read("work/man1/kordon-audit-verify.1").contains(".SH NAME"));
    assert!(laptop.run(0, &[&["man"]]).stdout.contains(r"kordon\-doctor(1)"));
}

/// Whether the schema takes `text`, and whether Kordon does.
fn judge() -> impl Fn(&str) -> Option<(bool, bool)> {
    let schema = serde_json::from_str(&Laptop::with(&[]).run(0, &[&["schema"]]).stdout).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    move |text| {
        let document = Document::of("kordon.toml".into(), Some(text.into())).ok()?;
        Some((validator.is_valid(document.settings()), Config::parse(document.source()).is_ok()))
    }
}

#[test]
fn the_schema_takes_every_configuration_in_the_manual() {
    let (judge, mut seen) = (judge(), 0);
    for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap() {
        let page = std::fs::read_to_string(page.unwrap().path()).unwrap_or_default();
        for example in page.split("```toml\n").skip(1).filter_map(|it| it.split("```").next()) {
            if let Some((fits, true)) = judge(example) {
                assert!(fits, "{example}");
                seen += 1;
            }
        }
    }
    assert!(seen >= 3);
}

#[test]
fn the_schema_refuses_what_kordon_refuses() {
    let judge = judge();
    let settings = [
        ("version = 1", "version = 2"),
        ("profile = 'strict'", "profile = 'lax'"),
        ("audit.keep = '7d'", "audit.kept = '7d'"),
        ("serve.drain = '5s'", "serve.drain = 5"),
        ("servers.s.sandbox = 'off'", "servers.s.sandbox = false"),
        ("servers.s.sandbox.hosts = ['example.com']", "servers.s.sandbox.host = ['example.com']"),
        ("servers.s.env.PORT = 80", "servers.s.env.PORT = [80]"),
        ("servers.s.env.KEY = { file = 'k' }", "servers.s.env.KEY = { path = 'k' }"),
        ("servers.s.sampling = true", "servers.s.sampling = 'yes'"),
        ("servers.s.labels.t.effect = 'read'", "servers.s.labels.t.effect = 'reed'"),
        ("servers.s.limits.t.calls = 1", "servers.s.limits.t.calls = -1"),
        ("servers.s.scope.max_amount = 5", "servers.s.scope.path = []"),
    ];
    for (right, wrong) in settings {
        let verdicts = |setting| judge(&format!("servers.s.command = 'x'\n{setting}"));
        assert_eq!(verdicts(right), Some((true, true)), "{right}");
        assert_eq!(verdicts(wrong), Some((false, false)), "{wrong}");
    }
}
