//! Paths, resolved to every file that a server might take them to mean.

mod sensitive;
mod spelling;
mod walk;

use std::path::{Component, Path, PathBuf};
use std::{fmt, io};

use crate::error::{Unparsed, refuse_if};
use crate::text::strip_prefix_any_case;

/// The file system as the server sees it.
pub trait Places {
    /// The folder that `~` stands for.
    fn home(&self) -> Option<&Path>;

    /// Every absolute folder that the server might resolve a relative path against.
    fn bases(&self) -> &[PathBuf];

    /// Whether `*`, `$` and quotes are known to be no more than letters of a name.
    fn is_literal(&self) -> bool {
        false
    }

    /// The content of the symbolic link at `path`; `None` if it is no link or does not exist.
    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>>;
}

/// An absolute path on this machine, free of `..` and of links to folders.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LocalPath {
    real: PathBuf,
    /// Before links were followed: `~/.bashrc` is obeyed even when it links to `dotfiles/bash`.
    named: PathBuf,
}

impl LocalPath {
    /// Every distinct file that `text` may mean: never none, and all must be in scope.
    ///
    /// Servers differ on the base of a relative path and on whether `..` is collapsed before links
    /// are followed. A path that ends in a link also means the link, which a delete or move acts on.
    pub fn candidates(text: &str, places: &impl Places) -> Result<Vec<Self>, Unparsed> {
        Self::candidates_from(text, &[], places)
    }

    /// The one folder that `path` leads to; for the folders of a scope.
    pub fn folder(path: &Path, places: &impl Places) -> Result<Self, Unparsed> {
        let named = match path.strip_prefix("~") {
            Ok(rest) => home(places)?.join(rest),
            Err(_) => path.to_owned(),
        };
        refuse_if(!named.is_absolute(), "the path is not absolute")?;
        Ok(Self { real: walk::follow(&named, places)?.end, named: collapse(&named) })
    }

    pub fn as_path(&self) -> &Path {
        &self.real
    }

    /// Compares whole components: `/work-secret` is not within `/work`.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.real.starts_with(&folder.real)
    }

    /// Whether this is, or lies in, a well-known home of keys, tokens or passwords.
    pub fn is_credential_store(&self) -> bool {
        [&self.real, &self.named].into_iter().any(|path| sensitive::is_credential_store(path))
    }

    /// Whether a shell, build service, editor or agent runs or obeys what is written here.
    pub fn is_executed_or_obeyed(&self) -> bool {
        [&self.real, &self.named].into_iter().any(|path| sensitive::is_executed_or_obeyed(path))
    }

    pub(crate) fn candidates_from(
        text: &str,
        more_bases: &[PathBuf],
        places: &impl Places,
    ) -> Result<Vec<Self>, Unparsed> {
        let mut found: Vec<Self> = Vec::new();
        for absolute in absolute_readings(text, more_bases, places)? {
            let named = collapse(&absolute);
            for route in
                [Some(&absolute), (named != absolute).then_some(&named)].into_iter().flatten()
            {
                let walked = walk::follow(route, places)?;
                for real in [Some(walked.end), walked.final_link].into_iter().flatten() {
                    let candidate = Self { real, named: named.clone() };
                    if !found.contains(&candidate) {
                        found.push(candidate);
                    }
                }
            }
        }
        refuse_if(found.is_empty(), "the path is relative and the server's folder is not known")?;
        Ok(found)
    }
}

impl fmt::Display for LocalPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.real.display().fmt(f)
    }
}

/// A path inside a remote repository or store, relative to its root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RemotePath(String);

impl RemotePath {
    pub fn parse(text: &str) -> Result<Self, Unparsed> {
        // Servers paste these into API URLs, where such spellings reach another repository.
        refuse_if(
            text.contains(|c: char| c.is_control() || "\\%?#".contains(c)),
            "the path has a character with a meaning in URLs",
        )?;
        let parts: Vec<_> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        refuse_if(parts.contains(&".."), "the path climbs with `..`")?;
        Ok(Self(parts.join("/")))
    }

    /// See [`LocalPath::is_executed_or_obeyed`].
    pub fn is_executed_or_obeyed(&self) -> bool {
        sensitive::is_executed_or_obeyed(Path::new(&self.0))
    }
}

impl fmt::Display for RemotePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(crate) fn is_file_uri(text: &str) -> bool {
    strip_prefix_any_case(text, "file:").is_some()
}

fn absolute_readings(
    text: &str,
    more_bases: &[PathBuf],
    places: &impl Places,
) -> Result<Vec<PathBuf>, Unparsed> {
    if places.is_literal() { spelling::check_literal(text) } else { spelling::check(text) }?;
    let literal = Path::new(text);
    if literal.is_absolute() {
        return Ok(vec![literal.to_owned()]);
    }
    let expanded = match literal.strip_prefix("~") {
        Ok(rest) => Some(home(places)?.join(rest)),
        Err(_) if is_file_uri(text) => Some(spelling::from_file_uri(text)?),
        Err(_) => None,
    };
    // A server that expands neither takes the text as relative, which matters once it climbs.
    let may_be_relative = expanded.is_none() || text.contains("..");
    let bases = more_bases.iter().chain(places.bases()).filter(|_| may_be_relative);
    Ok(expanded.into_iter().chain(bases.map(|base| base.join(literal))).collect())
}

fn home(places: &impl Places) -> Result<&Path, Unparsed> {
    places.home().ok_or(Unparsed("the home folder is not known"))
}

fn collapse(path: &Path) -> PathBuf {
    let mut collapsed = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::ParentDir => _ = collapsed.pop(),
            other => collapsed.push(other),
        }
    }
    collapsed
}
