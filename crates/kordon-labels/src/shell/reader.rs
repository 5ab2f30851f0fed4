//! Walks the syntax tree of a command. Whatever it does not understand, it refuses.

use brush_parser::ast::{
    Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, IoFileRedirectKind,
    IoFileRedirectTarget, IoRedirect, SimpleCommand,
};
use brush_parser::{ParserOptions, Token};

use super::wrappers::{self, Started};
use super::{Invocation, Redirection, ShellCommand, word};
use crate::error::{Unparsed, refuse_if};
use crate::text::Words;

// The parser recurses and backtracks without a limit of its own, so these come first.
const MAX_BYTES: usize = 16 * 1024;
const MAX_EXPANSIONS: usize = 32;
const MAX_GROUPS: usize = 10;
const MAX_DEPTH: usize = 8;

const GROUP_OPENERS: Words = Words("( { if for while until case coproc function");
const STANDARD_STREAMS: Words = Words("/dev/null /dev/stdin /dev/stdout /dev/stderr");
const INVALID: Unparsed = Unparsed("the command is not valid shell syntax");
const UNSUPPORTED: Unparsed = Unparsed("the command uses shell syntax that can hide a program");

pub(super) fn read(text: &str) -> Result<ShellCommand, Unparsed> {
    refuse_if(text.len() > MAX_BYTES, "the command is too long")?;
    refuse_if(
        text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'),
        "the command has a control character",
    )?;
    let expansions =
        text.split('$').skip(1).filter(|rest| rest.starts_with(['(', '{', '[', '\\'])).count();
    refuse_if(expansions > MAX_EXPANSIONS, "the command has too many expansions")?;
    let mut reader = Reader::default();
    reader.script(text)?;
    Ok(reader.found)
}

#[derive(Default)]
struct Reader {
    found: ShellCommand,
    depth: usize,
}

impl Reader {
    fn deeper(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<(), Unparsed>,
    ) -> Result<(), Unparsed> {
        self.depth += 1;
        refuse_if(self.depth > MAX_DEPTH, "the command is nested too deeply")?;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn script(&mut self, text: &str) -> Result<(), Unparsed> {
        let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
        let tokens = brush_parser::uncached_tokenize_str(text, &options.tokenizer_options())
            .map_err(|_| INVALID)?;
        let words = || tokens.iter().map(Token::to_str);
        refuse_if(
            words().filter(|word| GROUP_OPENERS.has(word)).count() > MAX_GROUPS,
            "the command has too many groups",
        )?;
        let has_case = words().zip(words().skip(2)).any(|pair| pair == ("case", "in"));
        refuse_if(has_case || words().any(|word| word == "[["), UNSUPPORTED.0)?;
        words().try_for_each(word::check_size)?;
        let program = brush_parser::parse_tokens(&tokens, &options).map_err(|_| INVALID)?;
        self.deeper(|reader| {
            program.complete_commands.iter().try_for_each(|list| reader.list(list))
        })
    }

    fn list(&mut self, list: &CompoundList) -> Result<(), Unparsed> {
        let pipelines = list.0.iter().flat_map(|item| item.0.iter());
        pipelines.flat_map(|(_, pipeline)| &pipeline.seq).try_for_each(|command| match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound)?;
                redirects
                    .iter()
                    .flat_map(|list| &list.0)
                    .try_for_each(|redirect| self.redirect(redirect))
            }
            Command::Function(_) | Command::ExtendedTest(..) => Err(UNSUPPORTED),
        })
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Result<(), Unparsed> {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0)?;
                self.list(&clause.1.list)
            }
            CompoundCommand::ForClause(clause) => {
                wrappers::check_assignment(&clause.variable_name)?;
                for value in clause.values.iter().flatten() {
                    self.word(&value.value)?;
                }
                self.list(&clause.body.list)
            }
            CompoundCommand::IfClause(clause) => {
                let others = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then]
                    .into_iter()
                    .chain(others)
                    .try_for_each(|list| self.list(list))
            }
            _ => Err(UNSUPPORTED),
        }
    }

    fn simple(&mut self, command: &SimpleCommand) -> Result<(), Unparsed> {
        let mut words = Vec::new();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(_, assignment) => {
                    wrappers::check_assignment(&assignment.value)?;
                    self.word(&assignment.value)?;
                }
                other => self.item(other, &mut words)?,
            }
        }
        if let Some(name) = &command.word_or_name {
            words.push(self.word(&name.value)?);
        }
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut words)?;
        }
        self.run(&words)
    }

    fn item(&mut self, item: &Item, words: &mut Vec<Option<String>>) -> Result<(), Unparsed> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => words.push(self.word(&word.value)?),
            Item::IoRedirect(redirect) => self.redirect(redirect)?,
            Item::ProcessSubstitution(_, subshell) => {
                self.list(&subshell.list)?;
                words.push(None);
            }
        }
        Ok(())
    }

    fn run(&mut self, words: &[Option<String>]) -> Result<(), Unparsed> {
        let Some((program, arguments)) = words.split_first() else { return Ok(()) };
        let program = program
            .as_ref()
            .ok_or(Unparsed("a program's name is known only when the command runs"))?;
        self.found
            .invocations
            .push(Invocation { program: program.clone(), arguments: arguments.to_vec() });
        wrappers::started_by(program, arguments)?.into_iter().try_for_each(
            |started| match started {
                Started::Program(words) => self.deeper(|reader| reader.run(&words)),
                Started::Script(text) => self.script(text),
            },
        )
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Result<(), Unparsed> {
        match redirect {
            IoRedirect::File(_, kind, target) => match target {
                IoFileRedirectTarget::Fd(_) => Ok(()),
                IoFileRedirectTarget::Duplicate(word)
                    if word.value == "-" || word.value.parse::<u8>().is_ok() =>
                {
                    Ok(())
                }
                IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word) => {
                    self.open(&word.value, !matches!(kind, IoFileRedirectKind::Read))
                }
                IoFileRedirectTarget::ProcessSubstitution(_, subshell) => self.list(&subshell.list),
            },
            IoRedirect::OutputAndError(word, _) => self.open(&word.value, true),
            IoRedirect::HereString(_, word) => self.word(&word.value).map(drop),
            IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                word::here_document(&here.doc.value)?
                    .scripts
                    .iter()
                    .try_for_each(|script| self.script(script))
            }
            IoRedirect::HereDocument(..) => Ok(()),
        }
    }

    fn open(&mut self, word: &str, writes: bool) -> Result<(), Unparsed> {
        let path = self
            .word(word)?
            .ok_or(Unparsed("a redirected file is known only when the command runs"))?;
        refuse_if(
            path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/"),
            "the command redirects to the network",
        )?;
        if !STANDARD_STREAMS.has(&path) {
            self.found.redirections.push(Redirection { path, writes });
        }
        Ok(())
    }

    fn word(&mut self, text: &str) -> Result<Option<String>, Unparsed> {
        let word = word::expand(text)?;
        word.scripts.iter().try_for_each(|script| self.script(script))?;
        Ok(word.value)
    }
}
