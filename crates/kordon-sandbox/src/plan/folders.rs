//! Gathers a server's grants, and finds what must stay hidden inside them.

use std::io;
use std::path::{Path, PathBuf};

use crate::Program;
use crate::files::{Files, entries, real};

/// Folders in which credential stores lie two levels down.
const DEEP: &[&str] = &[".cache", ".config", ".local", "Library"];
/// Only root could read these anyway.
const ROOTS_OWN: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/kubernetes",
];
/// What in `.git` names programs that the user's own git would run, or says where to find that.
const OBEYED_BY_GIT: &[&str] = &["hooks", "config", "config.worktree", "commondir"];
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

#[derive(Clone)]
pub(super) struct Folders {
    files: Files,
    protected: Vec<PathBuf>,
    working: PathBuf,
}

impl Folders {
    pub(super) fn new(program: &Program, protect: &[PathBuf], cache: &Path) -> io::Result<Self> {
        let home = program.env.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        let home = home.as_deref().and_then(real).unwrap_or_else(|| "/nonexistent".into());
        let working = std::path::absolute(program.cwd.as_deref().unwrap_or(".".as_ref()))?;
        let write = DEVICES.iter().map(PathBuf::from).chain([cache.into()]).collect();
        let files = Files { read: super::system().collect(), write, hidden: Vec::new(), home };
        let mut folders = Self { files, protected: Vec::new(), working };

        for path in protect {
            folders.hide(&folders.absolute(path));
        }
        folders.protected.clone_from(&folders.files.hidden);
        if rustix::process::geteuid().is_root() {
            folders.files.hidden.extend(ROOTS_OWN.iter().map(PathBuf::from));
        }
        Ok(folders)
    }

    pub(super) fn home(&self) -> &Path {
        &self.files.home
    }

    pub(super) fn protected(&self) -> &[PathBuf] {
        &self.protected
    }

    pub(super) fn into_files(self) -> Files {
        self.files
    }

    /// Grants a place that holds only programs or public settings, so is not searched.
    pub(super) fn read_runtime(&mut self, path: &Path) {
        let is_new = |path: &PathBuf| !self.files.may_read(path) && !self.home().starts_with(path);
        match path.canonicalize().ok().filter(is_new) {
            // A link could lead anywhere, so what it leads to is searched after all.
            Some(found) if found != path => self.read_named(path),
            Some(found) if !self.is_protected(&found) => self.files.read.push(found),
            _ => {}
        }
    }

    /// Grants a place that Kordon inferred, unless it is a credential store.
    pub(super) fn read(&mut self, path: &Path) {
        let path = self.admit(path, false);
        self.files.read.extend(path);
    }

    pub(super) fn write(&mut self, path: &Path) {
        self.admit(path, false).into_iter().for_each(|grant| self.add_writable(grant));
    }

    /// Grants a place that a setting names, even a credential store.
    pub(super) fn read_named(&mut self, path: &Path) {
        let path = self.admit(path, true);
        self.files.read.extend(path);
    }

    pub(super) fn write_named(&mut self, path: &Path) {
        self.admit(path, true).into_iter().for_each(|grant| self.add_writable(grant));
    }

    /// Where a path leads, unless that is protected.
    pub(super) fn unprotected(&self, path: &Path) -> Option<PathBuf> {
        real(&self.absolute(path)).filter(|path| !self.is_protected(path))
    }

    pub(super) fn absolute(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| self.working.join(path), |it| self.home().join(it))
    }

    fn is_protected(&self, path: &Path) -> bool {
        self.protected.iter().any(|protected| path.starts_with(protected))
    }

    fn admit(&mut self, path: &Path, is_named: bool) -> Option<PathBuf> {
        let grant = self.unprotected(path)?;
        if self.files.is_sensitive(&grant) {
            // The name itself must say so: a server could have left a link to a store.
            return (is_named && self.files.is_sensitive(&self.absolute(path))).then_some(grant);
        }
        self.search(&grant, 0);
        if self.home().starts_with(&grant) && self.home() != grant {
            self.search(&self.files.home.clone(), 0);
        }
        Some(grant)
    }

    /// What git obeys is hidden from the grant, and granted again for reading only.
    fn add_writable(&mut self, grant: PathBuf) {
        let git = grant.join(".git");
        let obeyed = match git.symlink_metadata() {
            Ok(found) if found.is_dir() => OBEYED_BY_GIT.iter().map(|it| git.join(it)).collect(),
            // A work tree's `.git` only points to its repository.
            Ok(_) => vec![git],
            Err(_) => Vec::new(),
        };
        for path in obeyed {
            if self.files.reaches(&grant, &path) {
                self.files.hidden.push(path.clone());
                self.files.read.push(path);
            }
        }
        self.files.write.push(grant);
    }

    /// Looks where stores are kept by convention. A walk of the whole tree would delay the start.
    fn search(&mut self, folder: &Path, depth: usize) {
        let is_deep = DEEP.iter().any(|name| folder.ends_with(name));
        for entry in entries(folder) {
            let (path, name) = (entry.path(), entry.file_name());
            let is_for_settings = name.as_encoded_bytes().starts_with(b".") || name == "Library";
            if self.files.is_sensitive(&path) {
                self.hide(&path);
            } else if (is_deep || (depth == 0 && is_for_settings && name != ".git"))
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
            {
                self.search(&path, depth + 1);
            }
        }
    }

    /// Hides what a link leads to, and the link, which must not be replaced.
    fn hide(&mut self, path: &Path) {
        let link = path.parent().and_then(real).zip(path.file_name()).map(|(at, it)| at.join(it));
        for path in [real(path), link].into_iter().flatten() {
            if !self.files.hidden.contains(&path) {
                self.files.hidden.push(path);
            }
        }
    }
}
