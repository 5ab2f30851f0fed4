//! What the calls to one server are held against.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kordon_config::{ConfigError, Launch, Template};
use kordon_inspect::Inspector;
use kordon_labels::{Labeller, LocalPath, Pack, ToolLabel};
use kordon_wire::Json;
use parking_lot::Mutex;
use serde_json::Value;

use super::Server;
use crate::catalog::names::Prefix;
use crate::disk::Disk;

#[derive(Debug)]
pub(crate) struct Guard {
    pub server: Arc<Server>,
    pub inspector: Inspector,
    /// Where relative paths may start.
    pub bases: Vec<PathBuf>,
    /// `scope.paths`, or else the working folder and the folders among the server's arguments.
    pub folders: Vec<LocalPath>,
    labeller: OnceLock<Labeller>,
    tried: Mutex<HashMap<(blake3::Hash, bool), Arc<Study>>>,
}

/// What is worked out about a tool before its first call.
#[derive(Debug)]
pub(crate) struct Study {
    pub label: ToolLabel,
    pub digest: String,
    pub schema: Value,
    validator: OnceLock<Option<jsonschema::Validator>>,
}

impl Guard {
    pub(crate) fn new(server: Server, config_file: &Path) -> Result<Self, ConfigError> {
        let config = &server.config;
        let (cwd, args) = match config.judged_launch() {
            Launch::Command { cwd, args, .. } => {
                (cwd.as_ref().and_then(|cwd| cwd.resolve().ok()), args.as_slice())
            }
            Launch::Url { .. } => (None, [].as_slice()),
        };
        let cwd = std::env::current_dir().unwrap_or_default().join(cwd.unwrap_or_default());
        let folder_in = |arg: &Template| {
            let arg = arg.resolve().ok()?;
            let value = if arg.starts_with('-') { arg.split_once('=')?.1 } else { &arg };
            Some(cwd.join(value)).filter(|path| value.starts_with(['/', '.']) && path.is_dir())
        };
        let given: Vec<_> = args.iter().filter_map(folder_in).collect();

        let folders = match &config.guard.scope.paths {
            Some(paths) => {
                let resolve = |path: &String| {
                    let folder = Template::from(path.clone())
                        .resolve()
                        .ok()
                        .filter(|path| !path.contains('*'));
                    folder.and_then(|folder| Disk::resolve(&cwd.join(folder))).ok_or_else(|| {
                        ConfigError::new(
                            config_file,
                            format!(
                                "servers.{}.scope.paths: {path:?} is not a folder's path",
                                server.name
                            ),
                        )
                        .with_hint("name a folder, without `*`; all that is under it is in scope")
                    })
                };
                paths.iter().map(resolve).collect::<Result<_, _>>()?
            }
            None => Disk::working_folder(&cwd)
                .into_iter()
                .chain(given.iter().filter_map(|path| Disk::resolve(path)))
                .collect(),
        };
        let personal = config.guard.mask.iter().copied();
        let (inspector, bases) = (Inspector::new(personal), [vec![cwd], given].concat());
        let (labeller, tried) = Default::default();
        Ok(Self { server: server.into(), inspector, bases, folders, labeller, tried })
    }

    /// For a host's own tools, which run here and have no operator of their own.
    pub(crate) fn of_host(name: &str, bases: Vec<PathBuf>) -> Self {
        let config = kordon_config::Server::built_in();
        let server = Server { name: name.into(), prefix: Prefix::new(name, &[]), config }.into();
        Self {
            server,
            inspector: Inspector::default(),
            bases,
            folders: Vec::new(),
            labeller: Labeller::default().into(),
            tried: Mutex::default(),
        }
    }

    pub(crate) fn config(&self) -> &kordon_config::Guard {
        &self.server.config.guard
    }

    pub(crate) fn study(&self, definition: &Json, digest: &str) -> Study {
        Study::new(self.labeller(), definition.to_value(), digest)
    }

    /// A replay tries the same few tools over and over.
    pub(crate) fn study_for_trials(&self, definition: &Json, with_schema: bool) -> Arc<Study> {
        let study = || {
            let study = self.study(definition, &definition.digest().to_string());
            Arc::new(if with_schema {
                study
            } else {
                Study { schema: serde_json::json!({}), ..study }
            })
        };
        let key = (blake3::hash(definition.as_bytes()), with_schema);
        self.tried.lock().entry(key).or_insert_with(study).clone()
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.server.config.judged_launch(), Launch::Command { .. })
    }

    /// A server that no pack describes may reach anywhere.
    pub(crate) fn is_networked(&self) -> bool {
        self.labeller().pack().is_none_or(Pack::is_networked)
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.server.config.is_trusted(self.labeller().pack())
    }

    pub(crate) fn forge(&self) -> Option<&'static str> {
        self.pack_name().filter(|name| name.starts_with("github")).map(|_| "github")
    }

    pub(crate) fn pack_name(&self) -> Option<&'static str> {
        self.labeller().pack().map(Pack::name)
    }

    fn labeller(&self) -> &Labeller {
        self.labeller
            .get_or_init(|| Labeller::new(self.server.config.pack(), self.config().labels.clone()))
    }
}

impl Study {
    pub(crate) fn new(labeller: &Labeller, mut definition: Value, digest: &str) -> Self {
        let label = labeller.label(&definition);
        let schema = definition.get_mut("inputSchema").map(Value::take).unwrap_or_default();
        Self { label, digest: digest.into(), schema, validator: OnceLock::new() }
    }

    /// For what is no server's tool: takes any arguments, with the roles given.
    pub(crate) fn with_roles(spec: Value) -> Self {
        let spec = serde_json::from_value(spec).unwrap_or_default();
        let definition = serde_json::json!({"name": "any", "inputSchema": {}});
        Self::new(&Labeller::new(None, [("any".into(), spec)].into()), definition, "")
    }

    /// `None` if the schema cannot be used offline. No message quotes a value.
    pub(crate) fn validate(&self, arguments: &Value) -> Option<Result<(), String>> {
        if let Some(name) = crate::schema::misspelt(&self.schema, [&self.schema], arguments) {
            return Some(Err(format!("{name:?} is given in other letter case")));
        }
        let build = || {
            jsonschema::options().offline().should_validate_formats(false).build(&self.schema).ok()
        };
        let validator = self.validator.get_or_init(build).as_ref()?;
        if validator.is_valid(arguments) {
            return Some(Ok(()));
        }
        // Models write null for an optional argument that they do not mean to give.
        let mut given = arguments.clone();
        let is_declared =
            |name: &str| self.schema.get("properties").and_then(|it| it.get(name)).is_some();
        if let Some(given) = given.as_object_mut() {
            given.retain(|name, value| !(value.is_null() && is_declared(name)));
        }
        if validator.is_valid(&given) {
            return Some(Ok(()));
        }
        let fault = |error: jsonschema::ValidationError<'_>| {
            format!("arguments{}: {}", error.instance_path(), error.masked())
        };
        Some(Err(validator
            .iter_errors(arguments)
            .take(5)
            .map(fault)
            .collect::<Vec<_>>()
            .join("; ")))
    }
}
