//! Carries a plan out.

use std::path::Path;

use kordon_config::{Client, ConfigError};
use serde_json::{Value, json};

use super::Plan;
use crate::document::slot;
use crate::entry::{self, Entry, Import};
use crate::launcher::value_of;
use crate::step::Work;
use crate::{Document, Ledger, Outcome, Step, hooks};

impl Plan {
    /// Kordon's own file comes first, so that no client ever names a server that it lacks. A
    /// client's file that cannot be written costs only its own steps.
    pub fn apply(&mut self, ledger: &Ledger) -> Result<(), ConfigError> {
        let program = Path::new(&self.launcher.program);
        self.launcher.settle().map_err(|error| ConfigError::new(program, error))?;
        let mut own = self.own.value.clone();
        if self.own.bytes.is_none() && !self.newcomers.is_empty() {
            *slot(&mut own, &["version"]) = 1.into();
        }
        for newcomer in &self.newcomers {
            *slot(&mut own, &["servers", &newcomer.name]) = newcomer.table.clone();
        }
        ledger.change(&self.own, &own, true)?;

        for (index, document) in self.documents.iter().enumerate() {
            let is_here = |step: &Step| step.work.as_ref().is_some_and(|it| it.document() == index);
            let steps: Vec<_> = self.steps.iter().filter(|step| is_here(step)).collect();
            if steps.is_empty() {
                continue;
            }
            let target = self.target(document, &steps);
            if let Err(error) = target.and_then(|target| ledger.change(document, &target, false)) {
                let steps = self.steps.iter_mut().filter(|step| is_here(step));
                steps.for_each(|step| step.leave(Outcome::Stuck, &error));
            }
        }
        Ok(())
    }

    fn target(&self, document: &Document, steps: &[&Step]) -> Result<Value, ConfigError> {
        let (mut settings, launcher) = (document.value.clone(), &self.launcher);
        for step in steps {
            let server = step.server.as_deref().unwrap_or_default();
            match &step.work {
                Some(Work::Hook(_, host)) => hooks::install(&mut settings, *host, launcher)
                    .map_err(|why| ConfigError::new(document.path(), why))?,
                Some(Work::Repoint(_, entry)) => {
                    let value = slot(slot(&mut settings, &entry.list), &[&entry.name]);
                    *slot(value, entry::program_keys(&entry.value)) = json!(launcher.program);
                }
                // An `envFile` is for one server alone.
                Some(Work::Move(_, entry, import))
                    if self.wishes.combined && entry.value.get("envFile").is_none() =>
                {
                    let list = slot(&mut settings, &entry.list);
                    self.combine(list, step.client, entry, import, server);
                }
                Some(Work::Move(_, entry, import)) => {
                    let args = launcher.run_args(step.client, "--server", server);
                    *slot(slot(&mut settings, &entry.list), &[&entry.name]) = entry::behind_kordon(
                        &entry.value,
                        step.client,
                        launcher,
                        args,
                        &import.relayed,
                    );
                }
                None => {}
            }
        }
        Ok(settings)
    }

    /// Puts the server into its list's one entry.
    fn combine(
        &self,
        list: &mut Value,
        client: Client,
        entry: &Entry,
        import: &Import,
        server: &str,
    ) {
        let Some(list) = list.as_object_mut() else { return };
        list.shift_remove(&entry.name);
        let servers_of =
            |value: &Value| value_of("--only", &entry::kordon_launch(value)?.1).map(str::to_owned);
        let known = list.iter().find_map(|(name, it)| Some((name.clone(), servers_of(it)?)));
        let (name, servers) = match known {
            Some((name, servers)) => (name, format!("{servers},{server}")),
            None => {
                // A client lets a project's entry hide the user's of the same name.
                let mut name = String::from(match (&entry.project, import.is_in_project) {
                    (Some(_), _) => "kordon-local",
                    (_, true) => "kordon-project",
                    _ => "kordon",
                });
                while list.contains_key(&name) {
                    name.push_str("-all");
                }
                (name, server.into())
            }
        };
        let first = match client {
            Client::Vscode => json!({"type": "stdio"}),
            _ => entry.value.get("source").map_or(json!({}), |source| json!({"source": source})),
        };
        let old = Entry { value: list.get(&name).cloned().unwrap_or(first), ..entry.clone() };
        let env = old.value.get("env").and_then(Value::as_object).into_iter().flatten();
        let mut relayed = import.relayed.clone();
        match client {
            Client::Codex => relayed
                .extend(old.passed_on().chain(entry.passed_on()).map(|it| (it, String::new()))),
            _ => relayed
                .extend(env.filter_map(|(name, it)| Some((name.clone(), it.as_str()?.into())))),
        }
        let args = self.launcher.run_args(client, "--only", &servers);
        list.insert(name, entry::behind_kordon(&old.value, client, &self.launcher, args, &relayed));
    }
}
