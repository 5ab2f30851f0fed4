//! The files that a tool's path, or a word in a command, may mean.

use std::path::{Path, PathBuf};

use kordon_labels::{LocalPath, Places, glob_matches};

use crate::disk::Disk;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
/// How many matches of a pattern are followed, at each level.
const MAX_MATCHES: usize = 256;

/// Leaves out what only looks like a path, such as a route or a module's name.
pub(super) fn read_by(word: &str, disk: Disk<'_>) -> Vec<String> {
    // A credential store counts even if it is not here: the program may look elsewhere.
    let counts = |path: &LocalPath| path.as_path().exists() || path.is_credential_store();
    let mut paths = meant_by(word, disk);
    paths.retain(|path| match LocalPath::candidates(path, &disk) {
        Ok(candidates) => candidates.iter().any(counts),
        Err(_) => may_lead_anywhere(path),
    });
    paths
}

/// The name to the letter, and as a host that trims it or fills in the home folder would take it.
pub(super) fn named_by(word: &str) -> Vec<String> {
    let mut paths = vec![word.into(), with_known_variables(word.trim())];
    paths.dedup();
    paths
}

/// Those, the word up to its first pattern or variable, the word with these left blank, and its
/// matches. Whether a shell would expand them depends on quotes that are gone by now.
pub(super) fn meant_by(word: &str, disk: Disk<'_>) -> Vec<String> {
    let (mut paths, word) = (named_by(word), with_known_variables(word));
    let is_open = |c: char| WILDCARDS.contains(&c) || "$}]'\"\\".contains(c);
    let Some((literal, _)) = word.split_once(is_open) else { return paths };
    paths.push(word.replace(is_open, "_"));
    paths.extend(Some(literal.into()).filter(|_| !literal.is_empty()));
    paths.extend(matches(&word, disk).iter().filter_map(|path| Some(path.to_str()?.to_owned())));
    paths
}

/// Whether a change to `path` could take out a hook, or move a remote.
pub(super) fn holds_hooks(path: &Path) -> bool {
    let files = [
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".gemini/settings.json",
        ".cursor/hooks.json",
        ".codex/hooks.json",
        ".codex/config.toml",
        ".git/config",
    ];
    let path = PathBuf::from(path.to_string_lossy().to_lowercase());
    let ends_in = |file: &Path| {
        path.ends_with(file) || file.parent().is_some_and(|folder| path.ends_with(folder))
    };
    files.map(Path::new).into_iter().any(ends_in)
}

/// Of the paths that cannot be followed, tells `/proc/self/root/x` from `/proc/self/status`.
fn may_lead_anywhere(path: &str) -> bool {
    let is_detour = |name: &str| matches!(name, "" | "." | ".." | "root" | "cwd");
    path.contains('/') && (path.starts_with('~') || path.split('/').skip(1).any(is_detour))
}

fn with_known_variables(word: &str) -> String {
    let home = ["$HOME", "${HOME}"].iter().find_map(|home| word.strip_prefix(home));
    let own = std::env::var("KORDON_HOME").unwrap_or_default();
    let word = home.map_or(word.into(), |rest| format!("~{rest}"));
    word.replace("${KORDON_HOME}", &own).replace("$KORDON_HOME", &own)
}

/// Errs towards more matches than a shell would find: all from a name's first wildcard to its last
/// counts as `*`.
fn matches(word: &str, disk: Disk<'_>) -> Vec<PathBuf> {
    let (start, rest) = match word.split_once('/') {
        Some(("", rest)) => (Some(Path::new("/")), rest),
        Some(("~", rest)) => (disk.home(), rest),
        _ => (disk.bases.first().map(PathBuf::as_path), word),
    };
    let step = |folders: Vec<PathBuf>, name: &str| -> Vec<PathBuf> {
        let Some((head, _)) = name.split_once(WILDCARDS) else {
            return folders.iter().map(|folder| folder.join(name)).collect();
        };
        let pattern =
            format!("{head}*{}", name.rsplit(['*', '?', ']', '}']).next().unwrap_or_default());
        let is_match = |entry: &std::fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            glob_matches(&pattern, &name) && (head.starts_with('.') || !name.starts_with('.'))
        };
        let entries = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
        entries.filter(is_match).take(MAX_MATCHES).map(|entry| entry.path()).collect()
    };
    let mut found = rest.split('/').fold(Vec::from_iter(start.map(PathBuf::from)), step);
    found.retain(|path| path.exists());
    found
}
