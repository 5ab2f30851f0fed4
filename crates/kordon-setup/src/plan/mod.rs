//! What is to happen to each server and hook.

mod apply;
mod newcomer;

use std::path::Path;

use kordon_config::{Client, Config, ConfigError, Machine, Place, Trusted, is_versioned};
use kordon_hooks::Host;
use serde_json::Value;

pub use self::newcomer::Newcomer;
use crate::entry::{self, Entry};
use crate::launcher::value_of;
use crate::step::Work;
use crate::{Document, Kind, Launcher, Outcome, Step, hooks};

#[derive(Debug, Clone, Default)]
pub struct Wishes {
    /// None means all.
    pub clients: Vec<Client>,
    /// Change files under version control too.
    pub tracked: bool,
    /// One entry for each list, in place of one for each server.
    pub combined: bool,
    pub no_hooks: bool,
}

#[derive(Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// The servers that `kordon.toml` gains.
    pub newcomers: Vec<Newcomer>,
    launcher: Launcher,
    wishes: Wishes,
    own: Document,
    documents: Vec<Document>,
}

/// Why a file is left alone.
type Hindrance = Option<(Outcome, String)>;

impl Plan {
    /// Reads, and changes nothing. A broken file of a client's costs only itself.
    pub fn new(machine: &Machine, launcher: Launcher, wishes: Wishes) -> Result<Self, ConfigError> {
        let own = Document::read(&launcher.config_file())?;
        if own.source().is_json() || own.value.get("mcp_servers").is_some() {
            return Err(ConfigError::new(own.path(), "it is a client's file, not a kordon.toml"));
        }
        Trusted::check(own.source(), &launcher.home)?;
        Config::parse(own.source())?;
        let (steps, newcomers, documents) = Default::default();
        let mut plan = Self { steps, newcomers, launcher, wishes, own, documents };

        let places: Vec<_> = machine.existing().filter(|it| plan.wants(it.client)).collect();
        places.iter().for_each(|place| plan.add_file(place, machine));
        for (host, client, file) in hooks::hosts(machine) {
            let is_there = file.parent().is_some_and(Path::exists)
                || places.iter().any(|it| it.client == client && it.project.is_none())
                || plan.steps.iter().any(|it| it.client == client && it.is_change());
            let is_broken = |it: &Step| it.kind == Kind::File && Path::new(&it.file) == file;
            if is_there
                && plan.wants(client)
                && !plan.wishes.no_hooks
                && !plan.steps.iter().any(is_broken)
            {
                let step = plan.hook_step(host, client, &file);
                plan.steps.push(step);
            }
        }
        Ok(plan)
    }

    /// Keeps a newcomer where it is, outside Kordon.
    pub fn leave(&mut self, server: &str, why: &str) {
        self.newcomers.retain(|newcomer| newcomer.name != server);
        self.steps_of(server).for_each(|step| step.leave(Outcome::Stuck, why));
    }

    pub fn remark(&mut self, server: &str, remark: &str) {
        self.steps_of(server).for_each(|step| step.detail = remark.into());
    }

    fn steps_of(&mut self, server: &str) -> impl Iterator<Item = &mut Step> {
        self.steps.iter_mut().filter(move |step| step.server.as_deref() == Some(server))
    }

    fn wants(&self, client: Client) -> bool {
        self.wishes.clients.is_empty() || self.wishes.clients.contains(&client)
    }

    /// Gemini CLI keeps servers and hooks in one file, which is read and written once.
    fn open(&mut self, path: &Path) -> Result<(usize, Document), ConfigError> {
        if let Some(known) = self.documents.iter().enumerate().find(|(_, it)| it.path() == path) {
            return Ok((known.0, known.1.clone()));
        }
        let document = Document::read(path)?;
        self.documents.push(document.clone());
        Ok((self.documents.len() - 1, document))
    }

    fn add_file(&mut self, place: &Place, machine: &Machine) {
        let broken = |error: ConfigError| {
            Step::new(place.client, &place.path, Kind::File, "").left(Outcome::Stuck, error)
        };
        let (index, document) = match self.open(&place.path) {
            Ok(opened) => opened,
            Err(error) => return self.steps.push(broken(error)),
        };
        // The whole file's reader knows the line of a mistake.
        let mistake = || Config::parse(document.source()).err();
        if entry::has_misshapen_list(&document.value) {
            return self.steps.extend(mistake().map(broken));
        }
        let entries = entry::entries(&document.value);
        let is_malformed = |entry: &Entry| {
            entry.project.is_none()
                && entry.obstacle().is_none()
                && kordon_config::server_in(&entry.value).is_err()
        };
        if let Some(error) = entries.iter().any(is_malformed).then(mistake).flatten() {
            return self.steps.push(broken(error));
        }
        let hindrance = match place.path.starts_with(&machine.managed) {
            true => Some((Outcome::Skip, "an administrator manages the file".into())),
            false if entries.is_empty() => None,
            false => self.hindrance(&document, place.project.is_some()),
        };
        for entry in entries {
            let step = self.server_step(place, index, entry, &hindrance);
            self.steps.push(step);
        }
    }

    fn hindrance(&self, document: &Document, is_in_project: bool) -> Hindrance {
        let path = document.path();
        if path.metadata().is_ok_and(|file| file.permissions().readonly()) {
            return Some((Outcome::Skip, "the file is read-only".into()));
        }
        if !self.wishes.tracked && is_versioned(path) {
            let why = "the file is under version control; `kordon init --tracked` changes it";
            return Some((Outcome::Skip, why.into()));
        }
        let trust = is_in_project.then(|| Trusted::check(document.source(), &self.launcher.home));
        trust?.err().map(|error| (Outcome::Stuck, error.to_string()))
    }

    fn server_step(
        &mut self,
        place: &Place,
        index: usize,
        entry: Entry,
        hindrance: &Hindrance,
    ) -> Step {
        let mut step = Step::new(place.client, &place.path, Kind::Server, &entry.name);
        if let Some((program, args)) = entry::kordon_launch(&entry.value) {
            let (is_gone, missing) = (self.launcher.is_gone(program), self.missing(&entry, &args));
            step.server = value_of("--server", &args).map(Into::into);
            step.detail = if is_gone { format!("{program} is gone") } else { String::new() };
            return match (missing, hindrance) {
                (Some(why), _) => step.left(Outcome::Stuck, why),
                _ if !is_gone => step,
                (_, Some((_, why))) => {
                    let why = format!("{}, and {why}", step.detail);
                    step.left(Outcome::Stuck, why)
                }
                _ => step.doing(Outcome::Repair, Work::Repoint(index, entry)),
            };
        }
        if let Some((outcome, why)) = hindrance {
            return step.left(*outcome, why);
        }
        if let Some(why) = entry.obstacle() {
            return step.left(Outcome::Skip, why);
        }
        let project = place.project.as_deref().or(entry.project.as_deref());
        match entry.import(place.client, project, &self.launcher) {
            Err(why) => step.left(Outcome::Stuck, why),
            Ok(None) => step.left(Outcome::Skip, "it is switched off, or an extension provides it"),
            Ok(Some(import)) if entry::holds_secret(&import.table) && is_versioned(self.own.path()) => {
                step.left(Outcome::Stuck, "its secret would enter kordon.toml, which is under version control; refer to a variable in its place")
            }
            Ok(Some(import)) => {
                step.server = Some(self.admit(place, &entry, &import));
                step.doing(Outcome::Move, Work::Move(index, entry, import))
            }
        }
    }

    /// Says so if an entry asks this configuration for a server that it does not have.
    fn missing(&self, entry: &Entry, args: &[String]) -> Option<String> {
        let env = entry::launch_of(&entry.value).get("env").and_then(Value::as_object);
        let text = |(name, value): (&String, &Value)| Some((name.clone(), value.as_str()?.into()));
        let variables: Vec<_> = env.into_iter().flatten().filter_map(text).collect();
        let several = value_of("--only", args).into_iter().flat_map(|names| names.split(','));
        let mut named = several.chain(value_of("--server", args));
        let name = named.find(|name| self.configured().all(|(known, _)| known != name))?;
        self.launcher.is_meant(args, &variables).then(|| {
            format!(
                "{} has no server {name:?}; add it, or run `kordon init --undo`",
                self.own.path().display()
            )
        })
    }

    fn configured(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.own.value.get("servers").and_then(Value::as_object).into_iter().flatten()
    }

    fn hook_step(&mut self, host: Host, client: Client, file: &Path) -> Step {
        let mut step = Step::new(client, file, Kind::Hook, "hook");
        let (index, document) = match self.open(file) {
            Ok(opened) => opened,
            Err(error) => return step.left(Outcome::Stuck, error),
        };
        let mut settings = document.value.clone();
        if let Err(why) = hooks::install(&mut settings, host, &self.launcher) {
            return step.left(Outcome::Stuck, why);
        }
        if let Some(switch) = hooks::switch_that_is_off(&settings) {
            return step.left(Outcome::Skip, format!("`{switch}` switches all hooks off"));
        }
        if settings == document.value {
            return step;
        }
        if let Some((outcome, why)) = self.hindrance(&document, false) {
            return step.left(outcome, why);
        }
        if host == Host::Codex {
            step.detail = "Codex runs it once you have trusted it under /hooks".into();
        }
        if hooks::is_mentioned(&document.value, &self.launcher) {
            step.detail = "it lacks an event, or names another binary or configuration".into();
            return step.doing(Outcome::Repair, Work::Hook(index, host));
        }
        step.doing(Outcome::Install, Work::Hook(index, host))
    }
}
