//! What one call does.

use std::borrow::Cow;
use std::fmt;

use crate::{
    Amount, Branch, Effect, Endpoint, LocalPath, Recipient, RemotePath, Repository, Role,
    ShellCommand, Sql, Unparsed, WebUrl, links,
};

#[derive(Clone, Debug)]
pub struct Action<'a> {
    /// The worst thing that the call does. Every target counts, whichever effect won.
    pub effect: Effect,
    pub targets: Vec<Target<'a>>,
    pub(crate) contents: Vec<&'a str>,
}

/// Something that a call acts on. One argument can yield several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target<'a> {
    /// Where it stands in the call, such as `files[2].path`. The caller chose this text.
    pub argument: String,
    pub role: Role,
    /// As written, cut short if it is very long.
    pub written: Cow<'a, str>,
    pub value: Normal,
}

/// A target's value in normal form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Normal {
    Path(LocalPath),
    RemotePath(RemotePath),
    Url(WebUrl),
    Host(Endpoint),
    Recipient(Recipient),
    Command(ShellCommand),
    Sql(Sql),
    /// With the role [`Role::Owner`], just a user or organisation.
    Repository(Repository),
    Branch(Branch),
    Amount(Amount),
    ObjectId(String),
    /// In no scope, and vouched for by nothing.
    Unparsed(Unparsed),
}

impl<'a> Action<'a> {
    /// The call's free text: every string that is neither a target nor labelled plain.
    pub fn contents(&self) -> &[&'a str] {
        &self.contents
    }

    /// The links in the free text, as written and normalised. Searches anew on each use.
    pub fn links(&self) -> impl Iterator<Item = (&'a str, Result<WebUrl, Unparsed>)> {
        self.contents.iter().copied().flat_map(links)
    }
}

impl Target<'_> {
    /// What a call with this target does at least, whatever its tool is said to do.
    pub(crate) fn least_effect(&self) -> Effect {
        match (self.role, &self.value) {
            (_, Normal::Sql(sql)) => sql.effect(),
            (_, Normal::Branch(branch)) if branch.is_overwritten() => Effect::Destructive,
            (Role::Sql | Role::Command, _) => Effect::Execute,
            (Role::OutputPath, _) => Effect::Write,
            (Role::Url | Role::Host, _) => Effect::Fetch,
            _ => Effect::Read,
        }
    }
}

impl fmt::Display for Normal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(value) => value.fmt(f),
            Self::RemotePath(value) => value.fmt(f),
            Self::Url(value) => value.fmt(f),
            Self::Host(value) => value.fmt(f),
            Self::Recipient(value) => value.fmt(f),
            Self::Command(value) => value.fmt(f),
            Self::Sql(value) => value.fmt(f),
            Self::Repository(value) => value.fmt(f),
            Self::Branch(value) => value.fmt(f),
            Self::Amount(value) => value.fmt(f),
            Self::ObjectId(value) => value.fmt(f),
            Self::Unparsed(reason) => write!(f, "(unparsed: {reason})"),
        }
    }
}
