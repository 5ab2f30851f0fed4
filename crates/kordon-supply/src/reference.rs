//! The package or image that a command names. Nothing here does I/O.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Package;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ecosystem {
    Npm,
    Pypi,
    Image,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reference {
    pub ecosystem: Ecosystem,
    /// Empty for a repository, an archive or a folder.
    pub name: String,
    /// A version, range, tag or digest; empty for the newest.
    pub wanted: String,
    /// The runner's own options, each with its value.
    pub(crate) options: Vec<(String, String)>,
    /// Which argument names it, and what stands there before a version.
    argument: usize,
    stem: String,
}

/// Options that are followed by a value. Docker has too many, so for it the others are listed.
const NPM_VALUED: &str = "-p --package -c --call --registry --cache --userconfig --prefix -w \
    --workspace --loglevel --node-options --shell --script-shell --before";
const PYPI_VALUED: &str = "--from --spec -w --with --with-editable --with-requirements -p --python \
    -i --index --index-url --default-index --extra-index-url -f --find-links --index-strategy \
    --directory --project --cache-dir --config-file --env-file -c --constraints --overrides \
    --prerelease --resolution --exclude-newer --refresh-package --reinstall-package -P \
    --upgrade-package --link-mode --color --python-preference --keyring-provider --pip-args";
const IMAGE_FLAGS: &str = "--rm --init --interactive --tty --detach --privileged --read-only \
    --publish-all --quiet --no-healthcheck --oom-kill-disable --sig-proxy --use-api-socket --replace";

impl Reference {
    pub fn of(command: &str, args: &[impl AsRef<str>]) -> Option<Self> {
        let args: Vec<_> = args.iter().map(AsRef::as_ref).collect();
        let (ecosystem, rest) = runner(command, &args)?;
        let mut options = Vec::new();
        let mut named = None;
        let mut words = args.iter().copied().enumerate().skip(args.len() - rest.len());
        let operand = loop {
            let Some((at, word)) = words.next() else { break None };
            let (option, (at, prefix, value)) = match word.split_once('=') {
                _ if !word.starts_with('-') => break Some((at, "", word)),
                Some((option, value)) => (option, (at, word.strip_suffix(value)?, value)),
                None if ecosystem.takes_value(word) => {
                    (word, words.next().map(|(at, value)| (at, "", value))?)
                }
                None => continue,
            };
            if ecosystem.names_package(option) {
                named.get_or_insert((at, prefix, value));
            }
            options.push((option.to_owned(), value.to_owned()));
        };
        let (argument, prefix, spec) = named.or(operand)?;
        let (written, wanted) = ecosystem.split(spec).unwrap_or_default();
        let stem = match ecosystem {
            Ecosystem::Image => String::new(),
            Ecosystem::Pypi if named.is_some() || command.contains("pipx") => {
                format!("{prefix}{written}==")
            }
            Ecosystem::Npm | Ecosystem::Pypi => format!("{prefix}{written}@"),
        };
        // Extras are part of what is written, but not of the name.
        let name = written.split('[').next()?.into();
        Some(Self { ecosystem, name, wanted: wanted.into(), options, argument, stem })
    }

    /// Whether the command itself says which release runs. An image's tag counts, though only its
    /// digest cannot be moved.
    pub fn is_versioned(&self) -> bool {
        match self.ecosystem {
            Ecosystem::Npm => semver::Version::parse(&self.wanted).is_ok(),
            Ecosystem::Pypi => self.wanted.parse::<pep440_rs::Version>().is_ok(),
            Ecosystem::Image => self.wanted.contains(|c: char| c.is_ascii_digit()),
        }
    }

    pub(crate) fn is_answered_by(&self, pin: &Package) -> bool {
        let digest = pin.version.rsplit('@').next().unwrap_or_default();
        (self.ecosystem, &self.name) == (pin.ecosystem, &pin.name)
            && (self.wanted == pin.wanted || self.wanted == digest)
    }

    pub(crate) fn is_last_of(&self, args: &[String]) -> bool {
        self.argument + 1 == args.len()
    }

    pub(crate) fn name_version(&self, args: &mut [String], version: &str) {
        if let Some(argument) = args.get_mut(self.argument) {
            *argument = format!("{}{version}", self.stem);
        }
    }

    pub(crate) fn option(&self, names: &[&str]) -> impl Iterator<Item = &str> {
        let given = self.options.iter().filter(|(name, _)| names.contains(&name.as_str()));
        given.map(|(_, value)| value.as_str())
    }
}

/// The kind of runner, and the arguments after its subcommand.
fn runner<'a>(command: &str, args: &'a [&'a str]) -> Option<(Ecosystem, &'a [&'a str])> {
    let name = command.rsplit(['/', '\\']).next()?;
    match (name.trim_end_matches(".exe").trim_end_matches(".cmd"), args) {
        ("cmd", ["/c", command, rest @ ..]) => runner(command, rest),
        ("npx" | "bunx" | "pnpx", rest)
        | ("pnpm" | "yarn", ["dlx", rest @ ..])
        | ("npm" | "bun", ["exec" | "x", rest @ ..]) => Some((Ecosystem::Npm, rest)),
        ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) | ("pipx", ["run", rest @ ..]) => {
            Some((Ecosystem::Pypi, rest))
        }
        ("docker" | "podman" | "nerdctl", ["run", rest @ ..] | ["container", "run", rest @ ..]) => {
            Some((Ecosystem::Image, rest))
        }
        _ => None,
    }
}

impl Ecosystem {
    fn takes_value(self, option: &str) -> bool {
        let is_in = |list: &str| list.split(' ').any(|known| known == option);
        match self {
            Self::Npm => is_in(NPM_VALUED),
            Self::Pypi => is_in(PYPI_VALUED),
            Self::Image if option.starts_with("--") => option != "--" && !is_in(IMAGE_FLAGS),
            // Short flags may be run together, and a value may be joined to its option.
            Self::Image => option.trim_start_matches(['-', 'i', 't', 'd', 'q', 'P']).len() == 1,
        }
    }

    fn names_package(self, option: &str) -> bool {
        matches!(
            (self, option),
            (Self::Npm, "-p" | "--package") | (Self::Pypi, "--from" | "--spec")
        )
    }

    /// The name and what is wanted of it, or `None` if it is not from a registry.
    fn split(self, spec: &str) -> Option<(&str, &str)> {
        let end = match self {
            Self::Npm => spec.rfind('@').filter(|&at| at > 0),
            Self::Pypi => spec.find(['@', '=', '<', '>', '~', '!']),
            Self::Image => {
                let tagged = spec.split('@').next()?;
                let tag = tagged.rfind(':').filter(|&at| tagged.rfind('/') < Some(at));
                tag.or(spec.find('@'))
            }
        };
        let (name, wanted) = spec.split_at(end.unwrap_or(spec.len()));
        let wanted = wanted.rsplit('@').next()?.trim_start_matches("==").trim_start_matches(':');
        let is_name = match self {
            Self::Npm => name.matches('/').count() == usize::from(name.starts_with('@')),
            Self::Pypi => !name.contains('/'),
            Self::Image => return Some((name, wanted)),
        };
        let is_archive = [".tgz", ".gz", ".whl", ".zip"].iter().any(|end| spec.ends_with(end));
        let is_elsewhere = spec.contains(':') || wanted.contains('/') || spec.starts_with('.');
        (is_name && !is_archive && !is_elsewhere).then_some((name.trim(), wanted.trim()))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name.as_str(), self.wanted.as_str()) {
            ("", _) => f.write_str("a repository, archive or folder"),
            (name, "") => f.write_str(name),
            (name, wanted) => write!(f, "{name} {wanted}"),
        }
    }
}
