//! Which files a confined program may use.

use std::io;
use std::path::{Path, PathBuf};

use kordon_labels::{LocalPath, Places};
use serde::{Deserialize, Serialize};

/// All paths are absolute and free of links. The deepest entry that covers a path decides, so a
/// grant reaches into a hidden folder only by naming a place in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Files {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub home: PathBuf,
}

impl Files {
    pub(crate) fn may_read(&self, path: &Path) -> bool {
        self.read.iter().chain(&self.write).any(|grant| self.reaches(grant, path))
    }

    pub(crate) fn may_write(&self, path: &Path) -> bool {
        self.write.iter().any(|grant| self.reaches(grant, path))
    }

    pub(crate) fn reaches(&self, grant: &Path, path: &Path) -> bool {
        path.starts_with(grant) && !self.hidden_in(grant).any(|hidden| path.starts_with(hidden))
    }

    pub(crate) fn hidden_in(&self, folder: &Path) -> impl Iterator<Item = &PathBuf> {
        self.hidden.iter().filter(move |hidden| hidden.starts_with(folder) && *hidden != folder)
    }

    /// Whether the name alone marks a credential store, or a file in the home folder that the
    /// user's shell or agent would obey outside the sandbox.
    pub(crate) fn is_sensitive(&self, path: &Path) -> bool {
        let is_dotfile = path
            .strip_prefix(&self.home)
            .is_ok_and(|inside| inside.as_os_str().as_encoded_bytes().starts_with(b"."));
        LocalPath::folder(path, &Disk { follows_links: false }).is_ok_and(|path| {
            path.is_credential_store() || (is_dotfile && path.is_executed_or_obeyed())
        })
    }
}

/// Where an absolute path leads. It need not exist.
pub(crate) fn real(path: &Path) -> Option<PathBuf> {
    Some(LocalPath::folder(path, &Disk { follows_links: true }).ok()?.as_path().into())
}

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

struct Disk {
    follows_links: bool,
}

impl Places for Disk {
    fn home(&self) -> Option<&Path> {
        None
    }

    fn bases(&self) -> &[PathBuf] {
        &[]
    }

    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        Ok(self.follows_links.then(|| path.read_link().ok()).flatten())
    }
}
