//! A file system in memory, short tool definitions, and seeded property runs.

use std::io;
use std::path::{Path, PathBuf};

use kordon_labels::Places;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Map, Value, json};

pub(crate) fn seeded() -> Config {
    Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

pub(crate) struct Disk {
    pub(crate) bases: Vec<PathBuf>,
}

const LINKS: [(&str, &str); 8] = [
    ("/work/keys", "../home/ann/.ssh"),
    ("/work/deep", "/srv/a/b"),
    ("/work/dangling", "/outside/new"),
    ("/work/loop", "loop"),
    ("/work/alias", "src"),
    ("/outside/back", "/work/file"),
    ("/home/ann/.bashrc", "/work/dotfiles/bash"),
    ("/proc/self", "1"),
];

pub(crate) fn disk() -> Disk {
    Disk { bases: vec!["/work".into()] }
}

impl Places for Disk {
    fn home(&self) -> Option<&Path> {
        Some(Path::new("/home/ann"))
    }

    fn bases(&self) -> &[PathBuf] {
        &self.bases
    }

    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        if path.starts_with("/forbidden") {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(LINKS
            .iter()
            .find(|(link, _)| path == Path::new(link))
            .map(|(_, destination)| destination.into()))
    }
}

/// `arguments` are words: `name`, `list[]`, `required!` or `choice=a,b`.
pub(crate) fn tool(name: &str, description: &str, arguments: &str) -> Value {
    let properties: Map<_, _> = arguments
        .split_whitespace()
        .map(|word| match (word.split_once('='), word.strip_suffix("[]")) {
            (Some((key, choices)), _) => (
                key.into(),
                json!({"type": "string", "enum": choices.split(',').collect::<Vec<_>>()}),
            ),
            (None, Some(key)) => {
                (key.into(), json!({"type": "array", "items": {"type": "string"}}))
            }
            (None, None) => (word.trim_end_matches('!').into(), json!({"type": "string"})),
        })
        .collect();
    let required: Vec<_> =
        arguments.split_whitespace().filter_map(|word| word.strip_suffix('!')).collect();
    json!({"name": name, "description": description, "inputSchema": {"properties": properties, "required": required}})
}
