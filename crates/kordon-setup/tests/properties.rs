//! Edits and their undoing, on generated files.
#![cfg(test)]

use std::fs;

use kordon_config::{Home, Machine};
use kordon_setup::{Document, Launcher, Ledger, Outcome, Plan, Wishes};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// How a person saved a file.
#[derive(Debug, Clone)]
struct Style {
    is_toml: bool,
    has_mark: bool,
    has_crlf: bool,
    has_trailing_commas: bool,
    /// For each line in turn: no comment, one above it, or one at its end.
    comments: Vec<u8>,
}

impl Style {
    fn file(&self) -> &'static str {
        if self.is_toml { ".codex/config.toml" } else { ".gemini/settings.json" }
    }

    fn list(&self) -> &'static str {
        if self.is_toml { "mcp_servers" } else { "mcpServers" }
    }

    fn save(&self, settings: &Value) -> String {
        let (plain, sign) = match self.is_toml {
            true => (toml::to_string_pretty(settings).unwrap(), "#"),
            false => (format!("{settings:#}"), "//"),
        };
        let mut text = String::from(if self.has_mark { "\u{feff}" } else { "" });
        for (number, (line, comment)) in plain.lines().zip(self.comments.iter().cycle()).enumerate()
        {
            let is_last = line.starts_with(' ') && !line.ends_with([',', '{', '[']);
            let comma = if is_last && self.has_trailing_commas && !self.is_toml { "," } else { "" };
            text += &match comment {
                0 => format!("{sign} <{number}>\n{line}{comma}\n"),
                1 => format!("{line}{comma} {sign} <{number}>\n"),
                _ => format!("{line}{comma}\n"),
            };
        }
        if self.has_crlf { text.replace('\n', "\r\n") } else { text }
    }

    /// Everything that the person put into `before`, besides settings, is in `after`.
    fn assert_kept(&self, before: &str, after: &str) {
        for number in before.split('<').skip(1).filter_map(|rest| rest.split('>').next()) {
            assert_eq!(
                after.matches(&format!("<{number}>")).count(),
                1,
                "{number}:\n{before}\n{after}"
            );
        }
        assert_eq!(after.starts_with('\u{feff}'), self.has_mark);
        if before.contains("\r\n") {
            assert_eq!(after.matches('\n').count(), after.matches("\r\n").count());
        }
    }
}

fn style() -> impl Strategy<Value = Style> {
    (any::<[bool; 4]>(), vec(0..5u8, 1..7)).prop_map(
        |([is_toml, has_mark, has_crlf, has_trailing_commas], comments)| Style {
            is_toml,
            has_mark,
            has_crlf,
            has_trailing_commas,
            comments,
        },
    )
}

const TEXT: &str = "[a-cé 界\"'\\\\/#]{0,6}";

fn settings() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        TEXT.prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        (0..9).prop_map(Value::from)
    ];
    let leaf = prop_oneof![3 => leaf.clone(), 1 => vec(leaf, 0..3).prop_map(Value::from)];
    let table = |value| btree_map("[abc.é]", value, 0..4).prop_map(Value::from_iter);
    table(leaf.prop_recursive(3, 16, 4, table).boxed())
}

fn servers() -> impl Strategy<Value = Value> {
    let local = (vec(TEXT, 0..3), btree_map("[A-C]", TEXT, 0..3)).prop_map(
        |(args, env)| json!({"command": "notes", "args": args, "env": env, "timeout": 5}),
    );
    let remote =
        "[a-c]".prop_map(|it| json!({"timeout": 5, "url": format!("https://example.com/{it}")}));
    btree_map("[ab .é]{1,3}", prop_oneof![local, remote], 1..4).prop_map(Value::from_iter)
}

/// Returns whether anything changed.
fn init(machine: &Machine, home: &Home, combined: bool) -> bool {
    let launcher = Launcher::of("/bin/kordon".into(), home.clone(), None).unwrap();
    let mut plan = Plan::new(machine, launcher, Wishes { combined, ..Wishes::default() }).unwrap();
    plan.apply(&Ledger::open(home).unwrap()).unwrap();
    assert!(plan.steps.iter().all(|step| step.outcome != Outcome::Stuck), "{}", json!(plan.steps));
    plan.steps.iter().any(|step| step.outcome == Outcome::Move)
}

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn any_edit_gives_the_wanted_settings_and_keeps_the_comments(
        style in style(), old in settings(), new in settings(),
    ) {
        let before = style.save(&old);
        let document = Document::of(style.file().into(), Some(before.clone().into())).unwrap();
        let after = document.rewritten(&new).unwrap();
        style.assert_kept(&before, str::from_utf8(&after).unwrap());
        let result = Document::of(style.file().into(), Some(after)).unwrap();
        prop_assert_eq!(result.settings(), &new);
    }
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn undo_gives_back_the_bytes_or_after_an_edit_the_settings(
        style in style(), mut original in settings(), servers in servers(),
        combined: bool, edit in proptest::option::of(settings()),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let machine = Machine::new(folder.path().into(), folder.path().join("work"), |_| None);
        let machine = Machine { managed: folder.path().join("managed"), ..machine };
        let (home, file) = (Home::at(folder.path().join("kordon")), folder.path().join(style.file()));
        original[style.list()] = servers;
        let before = style.save(&original);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, &before).unwrap();

        prop_assert!(init(&machine, &home, combined));
        let guarded = fs::read_to_string(&file).unwrap();
        style.assert_kept(&before, &guarded);
        prop_assert!(!init(&machine, &home, combined));
        prop_assert_eq!(&fs::read_to_string(&file).unwrap(), &guarded);

        if let Some(edit) = &edit {
            let document = Document::read(&file).unwrap();
            let mut edited = document.settings().clone();
            for settings in [&mut edited, &mut original] {
                settings["a"] = edit.clone();
                settings[style.list()]["mine"] = json!({"command": "other"});
            }
            fs::write(&file, document.rewritten(&edited).unwrap()).unwrap();
        }
        Ledger::open(&home).unwrap().undo(false).unwrap();
        let after = fs::read_to_string(&file).unwrap();
        style.assert_kept(&before, &after);
        prop_assert!(edit.is_some() || after == before);
        prop_assert_eq!(Document::read(&file).unwrap().settings().clone(), original);
        prop_assert!(!home.config_file().exists());
    }
}
