use kordon_supply::{Reference, SupplyError};
use serde_json::json;

use crate::support::{Desk, serve};

fn publish(desk: &Desk, version: &str, integrity: &str) {
    desk.program(
        "npm",
        &format!("echo '{}'", json!({"version": version, "dist.integrity": integrity})),
    );
}

#[test]
fn references_are_found_behind_the_runners_options() {
    for (line, expected, is_versioned) in [
        ("npx -y @example/notes /srv", "@example/notes", false),
        ("npx --registry https://npm.example.com notes@1.2.3", "notes 1.2.3", true),
        ("npx -p notes@^1 serve", "notes ^1", false),
        ("cmd /c npx.cmd notes@latest", "notes latest", false),
        ("npx notes@npm:other", "a repository, archive or folder", false),
        ("npx example/notes", "a repository, archive or folder", false),
        ("uvx --python 3.12 notes[all]==2.0 --port 1", "notes 2.0", true),
        ("uvx --from git+https://example.com/n notes", "a repository, archive or folder", false),
        ("docker run -it --rm -e A -v a:b example.com:5000/n", "example.com:5000/n", false),
        ("podman run --name=x -eA example/n:1.2 --flag", "example/n 1.2", true),
        ("docker run example/n:1@sha256:ab12", "example/n sha256:ab12", true),
    ] {
        let words: Vec<_> = line.split(' ').collect();
        let reference = Reference::of(words[0], &words[1..]).unwrap();
        assert_eq!((&*reference.to_string(), reference.is_versioned()), (expected, is_versioned));
    }
    assert_eq!(Reference::of("node", &["server.js"]), None);
}

#[test]
fn an_unversioned_npm_package_keeps_its_pinned_version_without_asking_again() {
    let desk = Desk::new();
    publish(&desk, "1.0.0", "sha512-one");
    let launch = desk.launch("npx -y --registry https://npm.example.com notes /srv");
    let pin = launch.resolve().unwrap();
    assert!(desk.calls("npm").contains("--registry=https://npm.example.com -- notes@latest"));

    publish(&desk, "1.0.1", "sha512-two");
    assert_eq!(launch.hold_to(&pin).unwrap().args[3..], ["notes@1.0.0", "/srv"]);
    assert_eq!(desk.calls("npm").lines().count(), 1);
    let changes = pin.changes(&launch.resolve().unwrap());
    assert_eq!(changes, ["npm package notes 1.0.0 became npm package notes 1.0.1"]);
}

#[test]
fn a_swapped_package_is_refused() {
    let desk = Desk::new();
    publish(&desk, "1.0.0", "sha512-one");
    let launch = desk.launch("npx notes");
    let pin = launch.resolve().unwrap();
    assert!(pin.changes(&launch.resolve().unwrap()).is_empty());
    desk.launch("npx notes@1.0.0").hold_to(&pin).unwrap();
    for line in ["npx n0tes", "npx notes@2.0.0", "uvx notes", "npx notes@npm:other", "npm"] {
        assert!(matches!(desk.launch(line).hold_to(&pin), Err(SupplyError::Changed(_))), "{line}");
    }
    publish(&desk, "1.0.0", "sha512-republished");
    assert!(pin.changes(&launch.resolve().unwrap())[0].contains("now has other contents"));
}

#[test]
fn a_projects_own_copy_is_pinned_in_place_of_the_registrys() {
    let desk = Desk::new();
    desk.write("node_modules/.bin/notes", "one");
    let launch = desk.launch("npx notes");
    let pin = launch.resolve().unwrap();
    assert_eq!((&pin.package, pin.files.len()), (&None, 1));
    assert_eq!(launch.hold_to(&pin).unwrap(), launch);
}

#[test]
fn a_python_package_is_resolved_on_the_users_index() {
    let file = |name: &str, yanked: bool| json!({"filename": name, "hashes": {"sha256": name}, "yanked": yanked});
    let files = [
        file("my_notes-1.9.tar.gz", false),
        file("my_notes-1.10-py3-none-any.whl", false),
        file("my_notes-1.11.tar.gz", true),
        file("my_notes-2.0rc1.tar.gz", false),
    ];
    let index = serve("/simple/my-notes/", json!({"files": files}).to_string());
    let desk = Desk::new();
    desk.write(".config/uv/uv.toml", &format!("[[index]]\nurl = '{index}/simple'\ndefault = true"));

    for (line, held) in [
        ("uvx My_Notes -v", "My_Notes@1.10 -v"),
        ("uvx --from=my-notes[all]<1.10 serve", "--from=my-notes[all]==1.9 serve"),
        ("uvx my-notes==1.11", "my-notes@1.11"),
    ] {
        let launch = desk.launch(line);
        let pin = launch.resolve().unwrap();
        assert_eq!(launch.hold_to(&pin).unwrap().args.join(" "), held);
        assert_eq!(pin.package.unwrap().hashes.len(), 1);
    }
    assert!(matches!(desk.launch("uvx other").resolve(), Err(SupplyError::Unknown(_))));
}

#[test]
fn an_index_that_speaks_only_html_is_read_too() {
    let hash = "a".repeat(64);
    let index = serve("/n/", format!("<a href=\"/f#sha256={hash}\">n-3.1.tar.gz</a>"));
    let pin = Desk::new().launch(&format!("uvx --index-url {index} n")).resolve().unwrap();
    let package = pin.package.unwrap();
    assert_eq!((&*package.version, package.hashes), ("3.1", [format!("sha256:{hash}")].into()));
}

#[test]
fn an_image_runs_by_its_pinned_digest() {
    let desk = Desk::new();
    let report =
        json!([{"Id": "sha256:11", "RepoDigests": ["other@sha256:22", "example/n@sha256:33"]}]);
    desk.program("docker", &format!("echo '{report}'"));
    for (image, held) in [("example/n:latest", "example/n@sha256:33"), ("built-here", "sha256:11")]
    {
        let launch = desk.launch(&format!("docker run -i {image} serve"));
        let pin = launch.resolve().unwrap();
        assert_eq!(launch.hold_to(&pin).unwrap().args, ["run", "-i", held, "serve"]);
    }
}

#[test]
fn a_changed_script_is_refused_but_changed_data_is_not() {
    let desk = Desk::new();
    ["server.js", "notes.db"].iter().for_each(|name| desk.write(name, "one"));
    let launch = desk.launch("node server.js notes.db");
    let pin = launch.resolve().unwrap();
    desk.write("notes.db", "two");
    launch.hold_to(&pin).unwrap();
    desk.write("server.js", "two");
    assert!(launch.hold_to(&pin).unwrap_err().to_string().contains("file server.js changed"));
}

#[test]
fn a_failing_helper_gives_its_reason() {
    let desk = Desk::new();
    assert!(matches!(desk.launch("npx n").resolve(), Err(SupplyError::NotInstalled(_))));
    desk.program("npm", "echo 'npm error code E404' >&2; exit 1");
    assert!(desk.launch("npx n").resolve().unwrap_err().to_string().contains("E404"));
    assert!(matches!(desk.launch("npx ./n").resolve(), Err(SupplyError::Unpinnable)));
}
