use std::path::{Component, Path};

use kordon_labels::{LocalPath, Places, RemotePath};
use proptest::prelude::*;

use crate::support::{Disk, disk, seeded};

fn candidates(text: &str) -> Vec<LocalPath> {
    LocalPath::candidates(text, &disk()).unwrap()
}

#[test]
fn yields_every_file_that_a_path_may_mean() {
    for (text, expected) in [
        ("src/./main.rs", &["/work/src/main.rs"][..]),
        ("", &["/work"]),
        ("../../../etc//hosts", &["/etc/hosts"]),
        ("~/notes", &["/home/ann/notes"]),
        ("~/../x", &["/home/x", "/work/x"]),
        ("FILE:///work/a%20b", &["/work/a b"]),
        ("file:///work/%2e%2e/etc", &["/etc"]),
        ("keys/id", &["/home/ann/.ssh/id"]),
        ("deep/../c", &["/srv/a/c", "/work/c"]),
        ("new/../keys/id", &["/home/ann/.ssh/id"]),
        ("dangling", &["/outside/new", "/work/dangling"]),
        ("/outside/back", &["/work/file", "/outside/back"]),
        ("app/[...slug]/[id].tsx", &["/work/app/[...slug]/[id].tsx"]),
    ] {
        assert_eq!(
            candidates(text).iter().map(ToString::to_string).collect::<Vec<_>>(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn tries_every_base_and_needs_one() {
    assert_eq!(
        LocalPath::candidates("a", &Disk { bases: vec!["/one".into(), "/two".into()] })
            .unwrap()
            .len(),
        2
    );
    assert!(LocalPath::candidates("a", &Disk { bases: Vec::new() }).is_err());
}

#[test]
fn refuses_what_it_cannot_resolve() {
    for text in [
        "a\0b",
        "loop",
        "/forbidden/x",
        "~root/x",
        "*.rs",
        ".ss[h]/id",
        "{..,a}/x",
        "$HOME/x",
        " /etc",
        "'/etc'",
        "..\\x",
        "file://example.com/x",
        "file:///a%00",
        "/proc/self/cwd/x",
        r#"["/etc"]"#,
    ] {
        assert!(LocalPath::candidates(text, &disk()).is_err(), "{text}");
    }
}

#[test]
fn scope_is_compared_by_component() {
    let scope = LocalPath::folder(Path::new("/work/alias"), &disk()).unwrap();
    assert!(candidates("src/a")[0].is_within(&scope));
    assert!(!candidates("src-secret/a")[0].is_within(&scope));
}

#[test]
fn classifies_sensitive_files() {
    for (text, credentials, obeyed) in [
        ("~/.AWS/credentials", true, false),
        ("keys/config", true, true),
        ("~/.ſſh/config", true, true),
        (".env.local", true, false),
        ("/proc/12/environ", true, false),
        ("~/Library/Application Support/Firefox/x", true, false),
        ("~/.bashrc", false, true),
        (".Git/hooks/pre-commit", false, true),
        (".github/workflows/ci.yml", false, true),
        ("CLAUDE.md", false, true),
        ("kordon.toml", false, true),
        (".env.example", false, false),
        (".gitignore", false, false),
        ("src/lib/environment.rs", false, false),
    ] {
        let path = &candidates(text)[0];
        assert_eq!(
            (path.is_credential_store(), path.is_executed_or_obeyed()),
            (credentials, obeyed),
            "{text}"
        );
    }
}

#[test]
fn remote_paths_stay_in_their_repository() {
    assert!(RemotePath::parse("/.github//workflows/x.yml").unwrap().is_executed_or_obeyed());
    assert!(!RemotePath::parse("lib/a.rs").unwrap().is_executed_or_obeyed());
    assert!(RemotePath::parse("../../other/contents/a").is_err());
    assert!(RemotePath::parse("%2e%2e/a").is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn candidates_are_absolute_and_pass_through_no_link(text in r"(/|~/)?((\.\.|\.|work|keys|deep|alias|dangling|a)/){0,8}a") {
        for candidate in candidates(&text) {
            let path = candidate.as_path();
            prop_assert!(path.is_absolute() && path.components().all(|part| part != Component::ParentDir));
            prop_assert!(path.ancestors().all(|folder| disk().read_link(folder).unwrap().is_none()));
        }
    }
}
