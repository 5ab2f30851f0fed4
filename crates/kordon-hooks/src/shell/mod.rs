//! What a shell command reads, writes and sends, as far as its text shows.

mod control;
mod files;
mod forge;
mod network;
mod run;
mod split;
mod web;
mod wrappers;

use std::collections::HashSet;

use kordon_labels::ShellCommand;

use self::run::Run;
use self::wrappers::Started;
use crate::{Act, Destination, Error};

/// How far substitutions and wrappers may nest.
const MAX_DEPTH: usize = 16;
/// Bounds the work that a command can cause, since hosts carry on when a hook times out.
const MAX_RUNS: usize = 5_000;
const MAX_BYTES: usize = 8 << 20;
const MAX_PATH: usize = 4_096;

/// The acts of `text`, started in `folder` if the tool names one other than `cwd`.
pub(crate) fn acts(text: &str, cwd: &str, folder: Option<&str>) -> Result<Vec<Act>, Error> {
    let mut walk =
        Walk { text, cwd, folder: None, acts: Vec::new(), sends: Vec::new(), runs: 0, bytes: 0 };
    if let Some(folder) = folder {
        walk.enter(folder)?;
    }
    walk.script(text, 0)?;
    // A full parser's view is added, so that a slip of the lenient split hides nothing from both.
    for invocation in ShellCommand::parse(text).iter().flat_map(ShellCommand::invocations) {
        let program = [Some(invocation.program.clone())];
        if let Some(words) = program.into_iter().chain(invocation.arguments.clone()).collect() {
            walk.second_opinion(&Run { words, ..Run::default() });
        }
    }
    Ok(walk.finish())
}

pub(crate) fn join(folder: &str, path: &str) -> String {
    if folder == "." || path.starts_with(['/', '~']) {
        return path.to_owned();
    }
    format!("{}/{path}", folder.trim_end_matches('/'))
}

/// What a program does on the network.
enum Traffic {
    Fetch(String),
    Send(Destination),
}

struct Walk<'a> {
    text: &'a str,
    cwd: &'a str,
    /// Where the command has moved to, if it has left `cwd`.
    folder: Option<String>,
    acts: Vec<Act>,
    sends: Vec<Destination>,
    runs: usize,
    bytes: usize,
}

impl Walk<'_> {
    fn script(&mut self, text: &str, depth: usize) -> Result<(), Error> {
        split::runs(text)?.iter().try_for_each(|run| self.run(run, depth))
    }

    fn run(&mut self, run: &Run, depth: usize) -> Result<(), Error> {
        self.runs += 1;
        self.bytes += run.words.iter().map(String::len).sum::<usize>() + run.input.len();
        if depth > MAX_DEPTH || self.runs > MAX_RUNS || self.bytes > MAX_BYTES {
            return Err(Error::TooIntricate);
        }
        for (act, path) in files::touched(run) {
            // A move may have ended with its subshell, so both readings count.
            self.acts.extend(self.folder.iter().map(|folder| act(join(folder, &path))));
            self.acts.push(act(path));
        }
        self.note_control(run);
        self.note_traffic(run);
        if matches!(run.name(), "cd" | "pushd") {
            self.enter(run.operands("").first().unwrap_or(&"~"))?;
        }
        for started in wrappers::started_by(run) {
            match started {
                Started::Program(words) => {
                    let inner = Run { words: words.to_vec(), files: Vec::new(), ..run.clone() };
                    self.run(&inner, depth + 1)?;
                }
                Started::Script(text) => self.script(&text, depth + 1)?,
                Started::Unseen => self.sends.push(Destination::Unknown),
            }
        }
        Ok(())
    }

    fn second_opinion(&mut self, run: &Run) {
        self.note_control(run);
        if self.sends.is_empty() {
            self.note_traffic(run);
        }
    }

    fn note_control(&mut self, run: &Run) {
        if control::controls_kordon(run, self.text) && !self.is_control() {
            self.acts.push(Act::ControlKordon(self.text.to_owned()));
        }
    }

    fn is_control(&self) -> bool {
        self.acts.iter().any(|act| matches!(act, Act::ControlKordon(_)))
    }

    fn note_traffic(&mut self, run: &Run) {
        let sends = network::sends(run).into_iter().chain(forge::sends(run)).map(Traffic::Send);
        for traffic in web::traffic(run).into_iter().chain(sends) {
            match traffic {
                Traffic::Fetch(url) => self.acts.push(Act::Fetch(url)),
                // Another folder may be another repository, and the variables name one.
                Traffic::Send(Destination::GitRemote(_))
                    if self.folder.is_some() || forge::is_redirected(self.text) =>
                {
                    self.sends.push(Destination::Unknown);
                }
                Traffic::Send(to) => self.sends.push(to),
            }
        }
    }

    fn enter(&mut self, folder: &str) -> Result<(), Error> {
        let folder = join(self.folder.as_deref().unwrap_or("."), folder);
        if folder.len() > MAX_PATH {
            return Err(Error::TooIntricate);
        }
        let stays = [".", self.cwd.trim_end_matches('/')].contains(&folder.trim_end_matches('/'));
        self.folder = (!stays).then_some(folder);
        Ok(())
    }

    fn finish(self) -> Vec<Act> {
        let sends = distinct(self.sends).map(|to| Act::Send { to, text: self.text.to_owned() });
        distinct(self.acts).chain(sends).collect()
    }
}

fn distinct<T: Clone + Eq + std::hash::Hash>(items: Vec<T>) -> impl Iterator<Item = T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(move |item| seen.insert(item.clone()))
}
