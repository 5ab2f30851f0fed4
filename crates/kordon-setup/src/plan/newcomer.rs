//! Servers that are new to `kordon.toml`, and their names there.

use std::path::Path;

use kordon_config::{Place, Server, Template, is_versioned};
use serde::Deserialize;
use serde_json::Value;

use super::Plan;
use crate::document::slot;
use crate::entry::{Entry, Import};
use crate::search_path;

/// What makes two tables the same server.
const IDENTITY: [&str; 7] = ["command", "args", "env", "cwd", "url", "headers", "transport"];

#[derive(Clone)]
pub struct Newcomer {
    pub name: String,
    /// Whether it needs a value that only its client has, and so cannot be tried.
    pub needs_client: bool,
    /// Whether a file in a project lists it. The client may never have been let start it.
    pub is_from_project: bool,
    pub(super) table: Value,
}

impl Newcomer {
    pub fn server(&self) -> Result<Server, serde_json::Error> {
        Server::deserialize(&self.table)
    }

    pub fn set(&mut self, keys: &[&str], value: impl Into<Value>) {
        *slot(&mut self.table, keys) = value.into();
    }

    /// Adds to one of the lists that widen its sandbox. Returns whether that is new.
    pub fn grant(&mut self, list: &str, item: &str) -> bool {
        let list = slot(&mut self.table, &["sandbox", list]);
        let mut items = list.as_array().cloned().unwrap_or_default();
        let is_new = !items.contains(&item.into());
        items.extend(is_new.then(|| item.into()));
        *list = items.into();
        is_new
    }
}

impl Plan {
    /// The server's name in `kordon.toml`. Clients share a table only if they mean the same server.
    pub(super) fn admit(&mut self, place: &Place, entry: &Entry, import: &Import) -> String {
        let mut table = import.table.clone();
        let project = place.project.as_deref().or(entry.project.as_deref());
        // A file under version control serves other work trees too.
        if let Some(project) =
            project.filter(|_| place.project.is_none() || !is_versioned(&place.path))
        {
            anchor(&mut table, project);
        }
        let lists = if self.wishes.combined { entry.tool_lists() } else { Default::default() };
        table.as_object_mut().into_iter().for_each(|table| table.extend(lists.clone()));

        let plain = |name: &str| {
            let name = name.replace(|c: char| !c.is_alphanumeric() && !"_.".contains(c), "-");
            Some(name.trim_matches('-').to_owned()).filter(|name| !name.is_empty())
        };
        let base = plain(&entry.name).unwrap_or("server".into());
        let folder = project.and_then(Path::file_name).and_then(|it| plain(&it.to_string_lossy()));
        let owner = folder.unwrap_or(place.client.to_string());
        let numbered = (2..).map(|number| format!("{base}-{owner}-{number}"));
        let mut names = [base.clone(), format!("{base}-{owner}")].into_iter().chain(numbered);

        let table_of = |name: &String| {
            let newcomers = self.newcomers.iter().map(|it| (&it.name, &it.table));
            self.configured().chain(newcomers).find(|it| it.0 == name).map(|it| it.1)
        };
        let fits = |other: &Value| {
            identity(other) == identity(&table)
                && other.get("enabled") != Some(&Value::Bool(false))
                && (!self.wishes.combined
                    || ["deny", "only"].iter().all(|key| other.get(key) == table.get(key)))
        };
        let name = names.find(|name| table_of(name).is_none_or(fits)).unwrap_or_default();
        if table_of(&name).is_none() {
            let (needs_client, is_from_project) = (import.needs_client, place.project.is_some());
            self.newcomers.push(Newcomer {
                name: name.clone(),
                needs_client,
                is_from_project,
                table,
            });
        }
        name
    }
}

/// Makes a project's server start in the project, wherever Kordon is started.
fn anchor(table: &mut Value, project: &Path) {
    let cwd = table.get("cwd").and_then(Value::as_str);
    if table.get("command").is_some() && !cwd.is_some_and(|it| it.starts_with(['/', '~', '$'])) {
        let project = Template::literal(&project.to_string_lossy());
        let folder =
            [Some(project.as_str()), cwd].into_iter().flatten().collect::<Vec<_>>().join("/");
        *slot(table, &["cwd"]) = folder.into();
    }
}

/// The recorded PATH differs from one terminal to the next, and is no part of it.
fn identity(table: &Value) -> [Value; 7] {
    IDENTITY.map(|key| {
        let mut value = table.get(key).cloned().unwrap_or_default();
        let Some(fields) = value.as_object_mut() else { return value };
        fields.retain(|_, value| !value.as_str().is_some_and(search_path::is_recorded));
        if fields.is_empty() { Value::Null } else { value }
    })
}

/// Its table may hold credentials.
impl std::fmt::Debug for Newcomer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Newcomer").field(&self.name).finish()
    }
}
