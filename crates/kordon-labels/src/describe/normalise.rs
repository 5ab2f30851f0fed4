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

/// One value can yield many targets, and each keeps a copy of it.
const MAX_WRITTEN_BYTES: usize = 16 * 1024;

impl<'a, P: Places> Reader<'a, '_, P> {
    pub(super) fn text(&mut self, place: &Place<'_>, role: Role, written: Cow<'a, str>) {
        // `file_paths: "a,b"` is a list to servers that take no arrays.
        if let Cow::Borrowed(list) = written
            && matches!(role, Role::Path | Role::OutputPath | Role::Url | Role::Host)
            && place.is_plural_field()
            && list.contains(',')
        {
            return list
                .split(',')
                .for_each(|item| self.text(place, role, Cow::Borrowed(item.trim())));
        }
        let text = &*written;
        let value = match role {
            // An empty path is the base folder to many servers; other empty values name nothing.
            Role::Path | Role::WorkingFolder => return self.location(place, role, &written),
            Role::Content | Role::Plain => return,
            _ if text.is_empty() => return,
            Role::OutputPath => return self.location(place, role, &written),
            Role::Url if is_file_uri(text) => return self.paths(place, Role::Path, text, &written),
            Role::Repository if is_file_uri(text) || text.starts_with(['/', '~', '.']) => {
                return self.paths(place, Role::Path, text, &written);
            }
            Role::Recipient => {
                return self.each(
                    place,
                    role,
                    &written,
                    Recipient::parse_list(text),
                    Normal::Recipient,
                );
            }
            Role::Command => return self.command(place, &written),
            Role::Host if split_scheme(text).is_none() => Endpoint::parse(text).map(Normal::Host),
            Role::Url | Role::Host => WebUrl::parse(text).map(Normal::Url),
            Role::RemotePath => RemotePath::parse(text).map(Normal::RemotePath),
            Role::Sql => Sql::parse(text).map(Normal::Sql),
            Role::Repository | Role::Owner => Repository::parse(text).map(Normal::Repository),
            Role::Branch => Branch::parse(text).map(Normal::Branch),
            Role::Amount => Amount::parse(text).map(Normal::Amount),
            Role::ObjectId => Ok(Normal::ObjectId(text.to_owned())),
        };
        self.push(place, role, &written, value);
    }

    pub(super) fn push(
        &mut self,
        place: &Place<'_>,
        role: Role,
        written: &Cow<'a, str>,
        value: Result<Normal, Unparsed>,
    ) {
        let end = written.floor_char_boundary(MAX_WRITTEN_BYTES);
        let written = match written {
            Cow::Borrowed(text) => Cow::Borrowed(text.split_at(end).0),
            Cow::Owned(text) => Cow::Owned(text.split_at(end).0.to_owned()),
        };
        self.targets.push(Target {
            argument: place.address(),
            role,
            written,
            value: value.unwrap_or_else(Normal::Unparsed),
        });
    }

    /// Some tools take a URL where they take a path; the others read it as a relative path.
    fn location(&mut self, place: &Place<'_>, role: Role, written: &Cow<'a, str>) {
        let is_url = !is_file_uri(written) && split_scheme(written).is_some();
        if is_url {
            self.push(place, Role::Url, written, WebUrl::parse(written).map(Normal::Url));
        }
        if !is_url || role == Role::OutputPath || written.contains("..") {
            self.paths(place, role, written, written);
        }
    }

    fn paths(&mut self, place: &Place<'_>, role: Role, path: &str, written: &Cow<'a, str>) {
        let folders = if role == Role::WorkingFolder { &[] } else { self.folders.as_slice() };
        self.each(
            place,
            role,
            written,
            LocalPath::candidates_from(path, folders, self.places),
            Normal::Path,
        );
    }

    fn command(&mut self, place: &Place<'_>, written: &Cow<'a, str>) {
        let command = ShellCommand::parse(written);
        let files =
            command.as_ref().map(|command| command.redirections().to_vec()).unwrap_or_default();
        self.push(place, Role::Command, written, command.map(Normal::Command));
        for file in files {
            let role = if file.writes { Role::OutputPath } else { Role::Path };
            self.paths(place, role, &file.path, &Cow::Owned(file.path.clone()));
        }
    }

    fn each<T>(
        &mut self,
        place: &Place<'_>,
        role: Role,
        written: &Cow<'a, str>,
        values: Result<Vec<T>, Unparsed>,
        wrap: fn(T) -> Normal,
    ) {
        match values {
            Ok(values) => values
                .into_iter()
                .for_each(|value| self.push(place, role, written, Ok(wrap(value)))),
            Err(reason) => self.push(place, role, written, Err(reason)),
        }
    }
}
