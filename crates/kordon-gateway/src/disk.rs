//! The facts about this machine's files that the policy asks for.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use kordon_labels::{LocalPath, Places, Repository};
use kordon_policy::{Checkout, Surroundings};
use parking_lot::Mutex;

static HOME: LazyLock<Option<PathBuf>> = LazyLock::new(std::env::home_dir);

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Disk<'a> {
    pub bases: &'a [PathBuf],
    /// Files that the agent made, and may therefore change again.
    pub created: Option<&'a Mutex<HashSet<PathBuf>>>,
    pub is_literal: bool,
}

impl<'a> Disk<'a> {
    pub(crate) fn at(bases: &'a [PathBuf]) -> Self {
        Self { bases, ..Self::default() }
    }

    /// For paths whose patterns and variables have been expanded already.
    pub(crate) fn literal(bases: &'a [PathBuf]) -> Self {
        Self { is_literal: true, ..Self::at(bases) }
    }

    pub(crate) fn resolve(path: &Path) -> Option<LocalPath> {
        LocalPath::folder(&std::path::absolute(path).ok()?, &Disk::default()).ok()
    }

    /// Desktop apps start in `/` or the home folder, which says nothing about the work in hand.
    pub(crate) fn working_folder(path: &Path) -> Option<LocalPath> {
        let (folder, home) = (Self::resolve(path)?, HOME.as_deref().and_then(Self::resolve));
        (folder.as_path().parent().is_some() && !home.is_some_and(|home| home.is_within(&folder)))
            .then_some(folder)
    }
}

impl Places for Disk<'_> {
    fn home(&self) -> Option<&Path> {
        HOME.as_deref()
    }

    fn bases(&self) -> &[PathBuf] {
        self.bases
    }

    fn is_literal(&self) -> bool {
        self.is_literal
    }

    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        use ErrorKind::{InvalidInput, NotADirectory, NotFound};
        match std::fs::read_link(path) {
            Err(error) if matches!(error.kind(), InvalidInput | NotFound | NotADirectory) => {
                Ok(None)
            }
            link => link.map(Some),
        }
    }
}

impl Surroundings for Disk<'_> {
    fn is_replaceable(&self, path: &Path) -> bool {
        match path.symlink_metadata() {
            Err(error) => error.kind() == ErrorKind::NotFound,
            Ok(file) if file.is_dir() => true,
            Ok(_) => {
                self.created.is_some_and(|created| created.lock().contains(path))
                    || is_tracked(path)
            }
        }
    }

    fn checkout(&self, path: &Path) -> Option<Checkout> {
        let root = path.ancestors().find(|folder| folder.join(".git").exists())?;
        // A home folder under git is no project.
        (Some(root) != HOME.as_deref())
            .then(|| Checkout { root: root.into(), remotes: remotes(root).unwrap_or_default() })
    }
}

fn is_tracked(file: &Path) -> bool {
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return false };
    // A repository's own settings could otherwise have git run a program.
    let mut git = Command::new("git");
    git.args([
        "-c",
        "core.fsmonitor=false",
        "--literal-pathspecs",
        "ls-files",
        "--error-unmatch",
        "--",
    ]);
    git.arg(name)
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    git.status().is_ok_and(|status| status.success())
}

fn remotes(root: &Path) -> Option<Vec<Repository>> {
    let mut remotes = named_remotes(root)?;
    remotes.sort_by_key(|(name, _)| name != "origin");
    Some(remotes.into_iter().map(|(_, remote)| remote).collect())
}

pub(crate) fn named_remotes(root: &Path) -> Option<Vec<(String, Repository)>> {
    let read = |path: PathBuf| std::fs::read_to_string(path).ok();
    let mut git = root.join(".git");
    // In a linked work tree, two pointers lead to the settings.
    if let Some(pointer) = read(git.clone()) {
        git = root.join(pointer.strip_prefix("gitdir:")?.trim());
        git = git.join(read(git.join("commondir")).unwrap_or_default().trim());
    }
    let (mut section, mut remotes) = (None, Vec::new());
    for line in read(git.join("config"))?.lines().map(str::trim) {
        if line.starts_with('[') {
            section = line
                .strip_prefix("[remote \"")
                .and_then(|rest| rest.strip_suffix("\"]"))
                .map(String::from);
        } else if let (Some(name), Some((key, url))) = (&section, line.split_once('='))
            && key.trim() == "url"
        {
            remotes.extend(Repository::parse(url.trim()).ok().map(|remote| (name.clone(), remote)));
        }
    }
    Some(remotes)
}
