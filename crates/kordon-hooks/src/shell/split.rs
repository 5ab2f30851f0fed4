//! A lenient split of shell text into programs.
//!
//! `ShellCommand` refuses what it cannot know in full, and drops words that hold a variable. This
//! keeps whatever can be seen of any command, which suits catching but never permitting.

use std::collections::HashMap;
use std::mem::take;

use kordon_labels::Redirection;

use super::run::{Run, assignment, has, is_name_part};
use super::{MAX_BYTES, MAX_DEPTH, MAX_PATH};
use crate::Error;

/// Words that come before a program without being one.
const KEYWORDS: &str = "! { } if then elif else fi while until do done coproc";
/// Stands for the output of a substitution.
const UNKNOWN: &str = "${_}";

/// Every program in `text`; those in a substitution come before the one that uses them.
pub(super) fn runs(text: &str) -> Result<Vec<Run>, Error> {
    let variables = HashMap::from([("HOME".to_owned(), "~".to_owned())]);
    let mut splitter = Splitter { rest: text, variables, ..Splitter::default() };
    splitter.list(None);
    if splitter.gave_up { Err(Error::TooIntricate) } else { Ok(splitter.runs) }
}

#[derive(Default)]
struct Splitter<'a> {
    rest: &'a str,
    runs: Vec<Run>,
    variables: HashMap<String, String>,
    depth: usize,
    /// Bytes copied from variables and along pipes, which could otherwise grow without bound.
    copied: usize,
    gave_up: bool,
}

/// A here-document whose body starts on the next line.
struct Document {
    delimiter: String,
    expands: bool,
    /// The first program that may read it.
    reader: usize,
}

impl<'a> Splitter<'a> {
    fn list(&mut self, closer: Option<char>) {
        self.depth += 1;
        self.gave_up |= self.depth > MAX_DEPTH;
        let (mut run, mut documents) = (Run::default(), Vec::new());
        while let Some(c) = self.peek() {
            if Some(c) == closer {
                self.next();
                break;
            }
            match c {
                ' ' | '\t' => drop(self.next()),
                '\\' if self.eat("\\\n") => {}
                '#' => drop(self.take_while(|c| c != '\n')),
                '&' if self.eat("&>") => self.redirect(&mut run, true, closer),
                '<' if self.eat("<<<") => run.input += &self.operand(closer),
                '<' if self.eat("<<") => documents.push(self.document(closer)),
                '<' | '>' => {
                    let operator = self.take_while(|c| "<>".contains(c));
                    self.redirect(&mut run, operator.contains('>'), closer);
                }
                '|' if self.eat("||") => self.end(&mut run),
                '|' => self.pipe(&mut run),
                ';' | '&' | '\n' | '(' | ')' => {
                    self.next();
                    self.end(&mut run);
                    match c {
                        '(' => self.list(Some(')')),
                        '\n' => take(&mut documents).iter().for_each(|body| self.read(body)),
                        _ => {}
                    }
                }
                _ => self.argument(&mut run, closer),
            }
        }
        self.end(&mut run);
        self.depth -= 1;
    }

    fn argument(&mut self, run: &mut Run, closer: Option<char>) {
        let is_bare_variable = self.rest.starts_with('$') && !self.rest.starts_with("$'");
        let word = self.word(closer);
        let is_descriptor = self.rest.starts_with(['<', '>']) && word.parse::<u8>().is_ok();
        // `for NAME`, `read NAME` and `NAME+=` change a variable too.
        if let Some(value) = self.variables.get_mut(word.split("+=").next().unwrap_or(&word)) {
            UNKNOWN.clone_into(value);
        }
        let declares = run.words.is_empty() || has("export local declare readonly", run.name());
        if let Some((name, value)) = assignment(&word).filter(|_| declares) {
            // Which of two assignments takes effect is known only at run time.
            let known = self.variables.entry(name.to_owned()).or_insert_with(|| value.to_owned());
            if known != value {
                UNKNOWN.clone_into(known);
            }
        } else if is_bare_variable {
            run.words.extend(word.split_whitespace().map(str::to_owned));
        } else if word == "{" && run.name() == "function" {
            run.words.clear();
        } else if !(is_descriptor || run.words.is_empty() && has(KEYWORDS, &word)) {
            run.words.push(word);
        }
    }

    fn end(&mut self, run: &mut Run) {
        // A pipe stays open across a line break.
        if !run.words.is_empty() || !run.files.is_empty() {
            self.runs.push(take(run));
        }
    }

    fn pipe(&mut self, run: &mut Run) {
        self.next();
        let printed = if has("echo printf", run.name()) { run.arguments() } else { &[] };
        let input = format!("{}\n{}", printed.join(" "), run.input);
        self.charge(input.len());
        self.end(run);
        *run = Run { input, is_piped: true, ..Run::default() };
    }

    fn redirect(&mut self, run: &mut Run, writes: bool, closer: Option<char>) {
        let duplicates = self.eat("&");
        self.eat("|");
        self.take_while(|c| c == ' ');
        if self.eat("(") {
            self.list(Some(')'));
            return run.words.push(UNKNOWN.to_owned());
        }
        let path = self.operand(closer);
        if !(path.is_empty() || duplicates && (path == "-" || path.parse::<u8>().is_ok())) {
            run.files.push(Redirection { path, writes });
        }
    }

    fn document(&mut self, closer: Option<char>) -> Document {
        self.eat("-");
        self.take_while(|c| c == ' ');
        let expands = !self.rest.starts_with(['\'', '"', '\\']);
        Document { delimiter: self.word(closer), expands, reader: self.runs.len() }
    }

    fn read(&mut self, document: &Document) {
        let mut length = 0;
        let closing = self.rest.split_inclusive('\n').find(|line| {
            length += line.len();
            line.trim() == document.delimiter
        });
        // With no closing line this may be a shift in arithmetic, so what follows stays commands.
        let Some(closing) = closing else { return self.charge(length) };
        let (body, after) = self.rest.split_at(length - closing.len());
        self.charge(body.len() * (self.runs.len() - document.reader));
        if !self.gave_up {
            self.runs.iter_mut().skip(document.reader).for_each(|run| run.input += body);
        }
        if document.expands {
            self.rest = body;
            self.quoted(None, &mut String::new());
        }
        self.rest = after.strip_prefix(closing).unwrap_or(after);
    }

    fn operand(&mut self, closer: Option<char>) -> String {
        self.take_while(|c| c == ' ' || c == '\t');
        self.word(closer)
    }

    fn word(&mut self, closer: Option<char>) -> String {
        let mut word = String::new();
        let goes_on = |c: &char| !" \t\n;&|<>()".contains(*c) && Some(*c) != closer;
        while let Some(c) = self.peek().filter(goes_on) {
            self.next();
            match c {
                '\'' => {
                    word += self.take_while(|c| c != '\'');
                    self.next();
                }
                '"' => self.quoted(Some('"'), &mut word),
                '\\' => word.extend(self.next().filter(|&c| c != '\n')),
                '$' if self.eat("'") => self.escaped(&mut word),
                '$' if self.rest.starts_with('"') => {}
                _ => self.expand(c, &mut word),
            }
        }
        word
    }

    fn quoted(&mut self, closer: Option<char>, word: &mut String) {
        while let Some(c) = self.next().filter(|&c| Some(c) != closer) {
            match c {
                '\\' if self.eat("\n") => {}
                '\\' if self.rest.starts_with(['$', '`', '"', '\\']) => word.extend(self.next()),
                _ => self.expand(c, word),
            }
        }
    }

    /// The inside of `$'…'`. Escapes are not decoded, and so count as unknown.
    fn escaped(&mut self, word: &mut String) {
        while let Some(c) = self.next().filter(|&c| c != '\'') {
            if c == '\\' {
                self.next();
                *word += UNKNOWN;
            } else {
                word.push(c);
            }
        }
    }

    fn expand(&mut self, c: char, word: &mut String) {
        match c {
            '`' => self.substitute('`', word),
            '$' if self.eat("(") => self.substitute(')', word),
            '$' => {
                let start = self.rest;
                let is_braced = self.eat("{");
                let name = self.take_while(is_name_part);
                let is_plain = !is_braced || self.eat("}");
                match self.variables.get(name).filter(|value| is_plain && value.len() < MAX_PATH) {
                    Some(value) => {
                        *word += value;
                        self.charge(value.len());
                    }
                    None => {
                        word.push('$');
                        self.rest = start;
                    }
                }
            }
            _ => word.push(c),
        }
    }

    fn substitute(&mut self, closer: char, word: &mut String) {
        let before = self.runs.len();
        self.list(Some(closer));
        // These print a program's name, as in `$(which curl)`.
        *word += match self.runs.get(before..) {
            Some([run]) if has("which command echo", run.name()) => run.operands("").join(" "),
            _ => UNKNOWN.to_owned(),
        }
        .as_str();
    }

    fn charge(&mut self, bytes: usize) {
        self.copied += bytes;
        self.gave_up |= self.copied > MAX_BYTES;
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next().filter(|_| !self.gave_up)
    }

    fn next(&mut self) -> Option<char> {
        let c = self.peek()?;
        self.rest = self.rest.split_at(c.len_utf8()).1;
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }
}
