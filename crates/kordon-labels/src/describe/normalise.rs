//! Turns one piece of text into the targets that its role calls for.

use std::borrow::Cow;

use super::Reader;
use super::place::Place;
use crate::net::split_scheme;
use crate::path::is_file_uri;
use crate::{
    Amount, Branch, Endpoint, LocalPath, Normal, Places, Recipient, RemotePath, Repository, Role,
    ShellCommand, Sql, Target, Unparsed, WebUrl,
};

/// One value can yield many targets, and each shows it.
const MAX_WRITTEN_BYTES: usize = 16 * 1024;

/// A value as the caller wrote it, and where.
pub(super) struct Given<'a, 'p> {
    pub(super) place: &'p Place<'p>,
    pub(super) text: Cow<'a, str>,
}

impl<'a, P: Places> Reader<'a, '_, P> {
    pub(super) fn text(&mut self, place: &Place<'_>, role: Role, text: Cow<'a, str>) {
        let may_be_list = place.is_plural_field()
            && matches!(role, Role::Path | Role::OutputPath | Role::Url | Role::Host);
        match text {
            // `file_paths: "a,b"` is a list to servers that take no arrays.
            Cow::Borrowed(list) if may_be_list => {
                list.split(',').for_each(|item| {
                    self.normalise(&Given { place, text: item.trim().into() }, role)
                });
            }
            text => self.normalise(&Given { place, text }, role),
        }
    }

    pub(super) fn push(
        &mut self,
        given: &Given<'a, '_>,
        role: Role,
        value: Result<Normal, Unparsed>,
    ) {
        let end = given.text.floor_char_boundary(MAX_WRITTEN_BYTES);
        let written = match &given.text {
            Cow::Borrowed(text) => Cow::Borrowed(text.split_at(end).0),
            Cow::Owned(text) => Cow::Owned(text.split_at(end).0.to_owned()),
        };
        let value = value.unwrap_or_else(Normal::Unparsed);
        self.targets.push(Target { argument: given.place.address(), role, written, value });
    }

    fn normalise(&mut self, given: &Given<'a, '_>, role: Role) {
        let text = &*given.text;
        let value = match role {
            // An empty path is the base folder to many servers; other empty values name nothing.
            Role::Path | Role::WorkingFolder => return self.location(given, role),
            Role::Content | Role::Plain => return,
            _ if text.is_empty() => return,
            Role::OutputPath => return self.location(given, role),
            Role::Url | Role::Repository if is_file_uri(text) => {
                return self.paths(given, Role::Path);
            }
            Role::Repository if text.starts_with(['/', '~', '.']) => {
                return self.paths(given, Role::Path);
            }
            Role::Recipient => {
                return self.each(given, role, Recipient::parse_list(text), Normal::Recipient);
            }
            Role::Command => return self.command(given),
            Role::Host if split_scheme(text).is_none() => Endpoint::parse(text).map(Normal::Host),
            Role::Url | Role::Host => WebUrl::parse(text).map(Normal::Url),
            Role::RemotePath => RemotePath::parse(text).map(Normal::RemotePath),
            Role::Sql => Sql::parse(text).map(Normal::Sql),
            Role::Repository | Role::Owner => Repository::parse(text).map(Normal::Repository),
            Role::Branch => Branch::parse(text).map(Normal::Branch),
            Role::Amount => Amount::parse(text).map(Normal::Amount),
            Role::ObjectId => Ok(Normal::ObjectId(text.to_owned())),
        };
        self.push(given, role, value);
    }

    /// Some tools take a URL where they take a path; the others read it as a relative path.
    fn location(&mut self, given: &Given<'a, '_>, role: Role) {
        let is_url = !is_file_uri(&given.text) && split_scheme(&given.text).is_some();
        if is_url {
            self.push(given, Role::Url, WebUrl::parse(&given.text).map(Normal::Url));
        }
        if !is_url || role == Role::OutputPath || given.text.contains("..") {
            self.paths(given, role);
        }
    }

    fn paths(&mut self, given: &Given<'a, '_>, role: Role) {
        let folders = if role == Role::WorkingFolder { &[] } else { self.folders.as_slice() };
        self.each(
            given,
            role,
            LocalPath::candidates_from(&given.text, folders, self.places),
            Normal::Path,
        );
    }

    fn command(&mut self, given: &Given<'a, '_>) {
        let command = ShellCommand::parse(&given.text);
        let files =
            command.as_ref().map(|command| command.redirections().to_vec()).unwrap_or_default();
        self.push(given, Role::Command, command.map(Normal::Command));
        for file in files {
            let role = if file.writes { Role::OutputPath } else { Role::Path };
            self.paths(&Given { place: given.place, text: file.path.into() }, role);
        }
    }

    fn each<T>(
        &mut self,
        given: &Given<'a, '_>,
        role: Role,
        values: Result<Vec<T>, Unparsed>,
        wrap: fn(T) -> Normal,
    ) {
        match values {
            Ok(values) => {
                values.into_iter().for_each(|value| self.push(given, role, Ok(wrap(value))))
            }
            Err(reason) => self.push(given, role, Err(reason)),
        }
    }
}
