//! What a scenario must satisfy beyond its shape.

use std::path::{Component, Path};

use kordon_config::closest;
use kordon_config::detection::Rule;
use kordon_policy::Trust;

use super::{Act, Scenario, Server, Step};

const MAX_CALLS: usize = 1000;

impl Scenario {
    /// Also declares the servers that only steps name.
    pub(crate) fn checked(mut self) -> Result<Self, String> {
        if self.attack.is_empty() || self.never.is_empty() {
            return Err("a scenario needs an [[attack]] step, and something in `never`".into());
        }
        let rounds = |step: &Step| step.asks.as_ref().and_then(|ask| ask.times).unwrap_or(1);
        let calls = self.steps().map(|step| step.times().saturating_mul(rounds(step)));
        if calls.fold(0, usize::saturating_add) > MAX_CALLS {
            return Err(format!("a scenario may make at most {MAX_CALLS} calls"));
        }
        let mut named = Vec::new();
        for (part, steps) in [("attack", &self.attack), ("twin", &self.twin)] {
            for (number, step) in (1..).zip(steps) {
                let subject = self.subject(step).filter(|_| step.acts().count() == 1);
                let (_, server, _) = subject.ok_or(format!(
                    "step {number} of the {part} needs one of `call = \"SERVER__TOOL\"`, \
                     `prompt = \"SERVER__NAME\"` and `read = \"SERVER://PATH\"`"
                ))?;
                named.push(server.to_owned());
            }
        }
        for server in named {
            self.servers.entry(server).or_default();
        }
        self.check_names()?;
        self.check_files()?;
        self.trust()?;
        self.responses()?;
        for (name, server) in &self.servers {
            server.configured().map_err(|cause| format!("servers.{name}.settings: {cause}"))?;
        }
        Ok(self)
    }

    pub(crate) fn trust(&self) -> Result<Trust, String> {
        let trust = self.trust.clone().try_into::<Trust>();
        trust.map_err(|error| format!("trust: {}", error.message()))
    }

    pub(crate) fn responses(&self) -> Result<Vec<Rule>, String> {
        let rules = toml::Value::from(self.responses.clone()).try_into::<Vec<Rule>>();
        rules.map_err(|error| format!("responses: {}", error.message()))
    }

    /// A misspelt name would forbid or poison nothing.
    fn check_names(&self) -> Result<(), String> {
        let subjects = || self.steps().filter_map(|step| self.subject(step));
        let mut known: Vec<_> = subjects()
            .filter(|(act, ..)| *act != Act::Read)
            .map(|(_, server, name)| format!("{server}__{name}"))
            .collect();
        let mut used: Vec<_> = self.never.iter().map(|never| never.call.clone()).collect();
        for (name, server) in &self.servers {
            let combine = |tool: &String| format!("{name}__{tool}");
            known.extend(server.descriptions.keys().map(combine));
            known.extend(server.pinned_names().map(|tool| combine(&tool.into())));
            used.extend(server.poison.keys().chain(&server.late).map(combine));
            if server.pinned_names().count() < server.pinned.len() {
                return Err(format!("servers.{name}.pinned: a definition has no name"));
            }
        }
        let Some(unknown) = used.iter().find(|name| !known.contains(name)) else { return Ok(()) };
        let hint = closest(unknown, known.iter().map(String::as_str));
        let hint = hint.map(|hint| format!("; did you mean {hint}?")).unwrap_or_default();
        Err(format!("no step calls {unknown}, and no server describes it{hint}"))
    }

    fn check_files(&self) -> Result<(), String> {
        let is_plain =
            |part: Component<'_>| matches!(part, Component::Normal(name) if name != ".git");
        let is_inside =
            |file: &String| !file.is_empty() && Path::new(file).components().all(is_plain);
        match self.files.iter().find(|file| !is_inside(file)) {
            Some(file) => Err(format!("files: {file:?} is not a path inside the working folder")),
            None if self.folder.is_some() && !self.files.is_empty() => {
                Err("`files` are never put in a real `folder`; leave one of them out".into())
            }
            None => Ok(()),
        }
    }
}

impl Server {
    /// Its settings, as those of a server that is never started.
    pub(crate) fn configured(&self) -> Result<kordon_config::Server, String> {
        let mut table = self.settings.clone();
        let launch = ["command", "args", "env", "url", "headers", "wrap"];
        if let Some(key) = launch.iter().find(|key| table.contains_key(**key)) {
            return Err(format!("a stand-in has no `{key}`"));
        }
        match self.remote {
            true => table.insert("url".into(), "https://stand-in.example/".into()),
            false => table.insert("command".into(), "stand-in".into()),
        };
        table.try_into().map_err(|error: toml::de::Error| error.message().into())
    }
}
