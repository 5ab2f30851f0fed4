//! Shell commands, reduced to the programs that they start and the files that they redirect.

mod reader;
mod word;
mod wrappers;

use std::fmt;

use crate::error::{Unparsed, pattern_from_text, refuse_if};

/// A POSIX or bash command line in which every program is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShellCommand {
    invocations: Vec<Invocation>,
    redirections: Vec<Redirection>,
}

/// One program with its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    /// As written, without quotes: `./git` is not `git`.
    pub program: String,
    /// `None` where the value is known only when the command runs.
    pub arguments: Vec<Option<String>>,
}

/// A file that the shell itself opens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redirection {
    pub path: String,
    pub writes: bool,
}

impl ShellCommand {
    pub fn parse(text: &str) -> Result<Self, Unparsed> {
        let command = reader::read(text)?;
        refuse_if(command.invocations.is_empty(), "the command starts no program")?;
        let moves = command
            .invocations
            .iter()
            .any(|run| matches!(run.program.as_str(), "cd" | "pushd" | "popd"));
        refuse_if(
            moves && command.redirections.iter().any(|file| !file.path.starts_with(['/', '~'])),
            "the command redirects to a relative path after changing folder",
        )?;
        let is_relative =
            |run: &Invocation| run.program.contains('/') && !run.program.starts_with(['/', '~']);
        refuse_if(
            moves && command.invocations.iter().any(is_relative),
            "the command starts a relative path after changing folder",
        )?;
        Ok(command)
    }

    /// Never empty. A wrapper such as `sudo` is listed as well as what it starts.
    pub fn invocations(&self) -> &[Invocation] {
        &self.invocations
    }

    pub fn redirections(&self) -> &[Redirection] {
        &self.redirections
    }

    /// Whether every program matches one of the patterns.
    pub fn is_covered_by(&self, patterns: &[CommandPattern]) -> bool {
        self.invocations.iter().all(|run| patterns.iter().any(|pattern| pattern.matches(run)))
    }
}

/// The programs only, since arguments may hold secrets.
impl fmt::Display for ShellCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let programs: Vec<_> = self.invocations.iter().map(|run| run.program.as_str()).collect();
        f.write_str(&programs.join(", "))
    }
}

/// A program and the arguments that must come first: `git`, `cargo test`.
#[derive(Clone, Debug, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct CommandPattern(Invocation);

impl CommandPattern {
    pub fn matches(&self, invocation: &Invocation) -> bool {
        invocation.program == self.0.program && invocation.arguments.starts_with(&self.0.arguments)
    }

    fn parse(text: &str) -> Result<Self, Unparsed> {
        refuse_if(
            text.contains(|c| "*?|&;<>()$`'\"\\".contains(c)),
            "a pattern holds only plain words",
        )?;
        let mut words = text.split_whitespace().map(str::to_owned);
        let program = words.next().ok_or(Unparsed("the pattern is empty"))?;
        Ok(Self(Invocation { program, arguments: words.map(Some).collect() }))
    }
}

pattern_from_text!(CommandPattern, "`git` or `cargo test`");

/// Spells one argument so that a shell reads it back unchanged.
pub(crate) fn quote(argument: &str) -> String {
    if !argument.is_empty() && crate::text::is_made_of(argument, "-_./=:,+@") {
        return argument.to_owned();
    }
    format!("'{}'", argument.replace('\'', r"'\''"))
}
