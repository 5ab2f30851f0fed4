//! Hosted repositories and their branches.

use std::fmt;

use crate::error::{Unparsed, refuse_if};
use crate::net::{Host, WebUrl, split_scheme};
use crate::text::is_made_of;

/// A repository by its lower-case path (`owner/name`), with its host where one was written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Repository {
    host: Option<Host>,
    path: String,
}

impl Repository {
    /// Takes `owner/name`, a URL, or `git@host:owner/name.git`.
    pub fn parse(text: &str) -> Result<Self, Unparsed> {
        let (host, path) = if let Some((_, rest)) = split_scheme(text) {
            // The path as written, since the URL parser would quietly resolve `..`.
            (
                Some(WebUrl::parse(text)?.endpoint().host.clone()),
                rest.split_once('/').unwrap_or_default().1,
            )
        } else if let Some((login, path)) = text.split_once(':') {
            let (user, host) = login.split_once('@').unwrap_or(("", login));
            refuse_if(!is_name(user) && !user.is_empty(), "the repository's user is not valid")?;
            (Some(Host::parse(host)?), path)
        } else {
            (None, text)
        };
        let path = path.trim_end_matches('/').to_ascii_lowercase();
        let path = path.strip_suffix(".git").unwrap_or(&path);
        refuse_if(
            !path.split('/').all(is_name) || path.ends_with(".git"),
            "the repository's name is not valid",
        )?;
        Ok(Self { host, path: path.to_owned() })
    }

    /// For tools that take the owner and the name in two arguments.
    pub fn from_parts(owner: &str, name: &str) -> Result<Self, Unparsed> {
        refuse_if(
            !is_name(owner) || !is_name(name),
            "the repository's owner or name is not valid",
        )?;
        Self::parse(&format!("{owner}/{name}"))
    }

    pub fn host(&self) -> Option<&Host> {
        self.host.as_ref()
    }

    /// `owner/name`, with any groups between.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Some(host) => write!(f, "{host}:{}", self.path),
            None => f.write_str(&self.path),
        }
    }
}

/// A branch by its short name. Letter case counts, as it does in git.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    name: String,
    is_overwritten: bool,
}

impl Branch {
    /// Takes a name, a full ref, or a refspec, which stands for its destination.
    pub fn parse(text: &str) -> Result<Self, Unparsed> {
        let refspec = text.strip_prefix('+').unwrap_or(text);
        let destination = refspec.split_once(':').map_or(refspec, |(_, destination)| destination);
        let name = ["refs/heads/", "heads/"]
            .iter()
            .find_map(|prefix| destination.strip_prefix(prefix))
            .unwrap_or(destination);
        refuse_if(
            text.starts_with('-') || name.starts_with('-'),
            "the branch would be read as an option",
        )?;
        refuse_if(name == "HEAD" || name == "@", "the branch depends on what is checked out")?;
        let is_valid = !refspec
            .contains(|c: char| c.is_control() || c.is_whitespace() || "~^?*[\\%#{".contains(c))
            && !name.contains(':')
            && !name.contains("..")
            && name
                .split('/')
                .all(|part| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock"));
        refuse_if(!is_valid, "the branch's name is not valid")?;
        Ok(Self { name: name.to_owned(), is_overwritten: text.starts_with(['+', ':']) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the refspec forces (`+main`) or deletes (`:main`) the branch.
    pub fn is_overwritten(&self) -> bool {
        self.is_overwritten
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

fn is_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.starts_with('-') && is_made_of(text, "-_.")
}
