//! A configuration that came with a clone counts only once the user has trusted it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::{Config, ConfigError, Home, PRIVATE, Source, Version, save};

/// The files that the user has trusted, each as it was then.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Trusted {
    version: Version,
    digests: BTreeMap<PathBuf, String>,
}

impl Trusted {
    pub fn read(home: &Home) -> Result<Self, ConfigError> {
        let file = home.trust_file();
        if file.exists() { Source::read(&file)?.json() } else { Ok(Self::default()) }
    }

    pub fn write(&self, home: &Home) -> std::io::Result<()> {
        save(&home.trust_file(), &serde_json::to_vec_pretty(self)?, PRIVATE)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.digests.keys()
    }

    pub fn add(&mut self, source: &Source) -> Result<(), ConfigError> {
        self.digests.insert(identity(&source.path), digest(source)?);
        Ok(())
    }

    /// Returns whether it was trusted.
    pub fn remove(&mut self, file: &Path) -> bool {
        self.digests.remove(&identity(file)).is_some()
    }

    /// Fails if `source` may be a stranger's.
    pub fn check(source: &Source, home: &Home) -> Result<(), ConfigError> {
        let path = &source.path;
        if identity(path) == identity(&home.config_file()) || !is_versioned(path) {
            return Ok(());
        }
        let problem = match Self::read(home)?.digests.get(&identity(path)) {
            Some(trusted) if *trusted == digest(source)? => return Ok(()),
            Some(_) => "it, or a file that it names, has changed since you trusted it",
            None => "it belongs to a repository, and you have not trusted it",
        };
        let hint = format!("read it, then run `kordon trust {}`", path.display());
        Err(ConfigError::new(path, problem).with_hint(hint))
    }
}

/// Whether version control holds the file. In doubt it does.
pub fn is_versioned(file: &Path) -> bool {
    let Ok(file) = file.canonicalize() else { return false };
    let has = |folder: &Path, marker| folder.join(marker).exists();
    let is_root = |folder: &&Path| [".git", ".hg", ".jj", ".svn"].iter().any(|it| has(folder, it));
    let Some(root) = file.ancestors().skip(1).find(is_root) else { return false };
    let mut pattern = std::ffi::OsString::from(":(literal,icase)");
    pattern.push(file.strip_prefix(root).unwrap_or(&file));
    // Naming the repository keeps git from one that the clone carries among its files.
    let listing = Command::new("git")
        .args(["--git-dir=.git", "--work-tree=.", "-c", "core.fsmonitor=false", "ls-files", "--"])
        .arg(pattern)
        .current_dir(root)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .stdin(Stdio::null())
        .output();
    !listing.is_ok_and(|listing| listing.status.success() && listing.stdout.is_empty())
}

fn identity(file: &Path) -> PathBuf {
    file.canonicalize().unwrap_or_else(|_| file.into())
}

/// Covers the rules and declarations too, since those decide as much as the file itself.
fn digest(source: &Source) -> Result<String, ConfigError> {
    let mut digests = blake3::Hasher::new();
    digests.update(blake3::hash(source.text.as_bytes()).as_bytes());
    for file in Config::parse(source)?.companions()? {
        digests.update(blake3::hash(Source::read(&file)?.text.as_bytes()).as_bytes());
    }
    Ok(digests.finalize().to_string())
}
