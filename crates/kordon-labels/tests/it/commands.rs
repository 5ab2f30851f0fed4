//! Commands are only parsed here, never run.

use kordon_labels::{CommandPattern, ShellCommand};
use proptest::prelude::*;

use crate::support::seeded;

#[test]
fn finds_every_program() {
    for (text, programs) in [
        ("git log | head -1 && (cd a; make) &", "git, head, cd, make"),
        (r#"echo "a $(id) `date`" <(ls) > >(wc)"#, "id, date, ls, wc, echo"),
        (r#"'g'"i"\t status"#, "git"),
        ("echo '$(id)' # ; rm", "echo"),
        ("RUST_LOG=debug sudo -u ann env CI=1 timeout 5 cargo test", "sudo, env, timeout, cargo"),
        ("bash -lc 'ls; sh -c pwd'", "bash, ls, sh, pwd"),
        ("sh build.sh", "sh, ./build.sh"),
        (r"find . -name '*.o' -exec rm {} \; -exec wc {} +", "find, rm, wc"),
        ("ls | xargs -0 rm", "ls, xargs, rm"),
        ("for f in $(ls); do if [ -f a ]; then cat $f; else id; fi; done", "ls, [, cat, id"),
        ("cat <<EOF\n'$(id)'\nEOF", "id, cat"),
        ("git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\"", "cat, git"),
        ("x=$(id)", "id"),
    ] {
        assert_eq!(
            ShellCommand::parse(text).map(|command| command.to_string()).as_deref(),
            Ok(programs),
            "{text}"
        );
    }
}

#[test]
fn refuses_what_cannot_be_known() {
    for text in [
        "$x",
        "$(echo rm) a",
        "/bin/r? a",
        "{rm,a}",
        r"$'\x72m' a",
        "eval ls",
        "cat a | sh",
        "sh -c \"$x\"",
        "PATH=. git",
        "LD_PRELOAD=a ls",
        "env GIT_SSH_COMMAND=a git",
        "export PATH=.; ls",
        "for PATH in .; do ls; done",
        "git() { rm a; }; git",
        "echo ${a:-$(id)}",
        "echo $((a))",
        "echo $[a]",
        "echo ${!a}",
        "[[ a -eq b ]]",
        "ls | xargs sh -c",
        "ls | xargs env",
        "ls | xargs -I{} sh -c {}",
        "find . -exec {} +",
        "sudo -s",
        "env -S 'a b'",
        "ls > $f",
        "cd a; ls > b",
        "cd a; ./b",
        "test $x",
        "set -k; ls",
        "x=(a) ls",
        "ls > /dev/tcp/example.com/80",
        "ls\rid",
        "echo 'a",
        "",
    ] {
        assert!(ShellCommand::parse(text).is_err(), "{text}");
    }
}

#[test]
fn deep_nesting_is_refused_before_it_costs_time_or_stack() {
    for opener in [
        "(",
        "( ",
        "{ ",
        "$(",
        "\"$(",
        "${a:-",
        "$((",
        "$[",
        "if ",
        "<(",
        "a[",
        "$( (",
        "case a in a) ",
        "[[ ! ",
    ] {
        for count in [4, 7, 8, 10, 30, 3000] {
            assert!(ShellCommand::parse(&opener.repeat(count)).is_err(), "{opener}");
            assert!(
                ShellCommand::parse(&format!("cat <<E\n$({}\nE", opener.repeat(count))).is_err(),
                "{opener}"
            );
        }
    }
    assert!(ShellCommand::parse(&"sudo ".repeat(3000)).is_err());
}

#[test]
fn lists_redirected_files() {
    let command = ShellCommand::parse("sort < in >> ~/out 2>&1 2>/dev/null >&log").unwrap();
    let files: Vec<_> =
        command.redirections().iter().map(|file| (file.path.as_str(), file.writes)).collect();
    assert_eq!(files, [("in", false), ("~/out", true), ("log", true)]);
}

#[test]
fn patterns_name_a_program_and_its_first_arguments() {
    let patterns: [CommandPattern; 2] = ["git", "cargo test"].map(|text| text.parse().unwrap());
    for (text, expected) in [
        ("git status && cargo test --all", true),
        ("./git status", false),
        ("/tmp/git status", false),
        ("cargo publish", false),
        ("cargo $x", false),
        ("sudo git status", false),
        ("git status; id", false),
    ] {
        assert_eq!(ShellCommand::parse(text).unwrap().is_covered_by(&patterns), expected, "{text}");
    }
    assert!("git *".parse::<CommandPattern>().is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_program_is_seen_however_it_is_nested(layers in prop::collection::vec(0..8usize, 0..5)) {
        let text = layers.iter().fold("marker".to_owned(), |inner, layer| match layer {
            0 => format!("ls | {inner}"),
            1 => format!("( {inner} )"),
            2 => format!("echo \"$( {inner} )\""),
            3 => format!("sh -c '{}'", inner.replace('\'', r"'\''")),
            4 => format!("{{ {inner}; }}"),
            5 => format!("cat <( {inner} )"),
            6 => format!("x=$( {inner} ) ls"),
            _ => format!("while ls; do {inner}; done"),
        });
        match ShellCommand::parse(&text) {
            Ok(command) => prop_assert!(command.invocations().iter().any(|run| run.program == "marker"), "{}", text),
            Err(reason) => prop_assert!(layers.len() > 2, "{}: {}", text, reason),
        }
    }
}
