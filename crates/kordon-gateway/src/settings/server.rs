//! How one server is reached.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use kordon_config::{ConfigError, Launch, Source, Template, Transport};
use kordon_sandbox::Program;
use kordon_upstream::{Endpoint, Remote};
use kordon_wrap::Declaration;

use crate::catalog::names::Prefix;

/// The hidden subcommand that serves a wrapped command.
pub const WRAPPED: &str = "wrapped-command";

#[derive(Debug)]
pub(crate) struct Server {
    pub name: Arc<str>,
    pub prefix: Prefix,
    pub config: kordon_config::Server,
}

/// A launch with its variables and secrets filled in.
#[derive(Debug)]
pub(crate) enum Resolved {
    Local(Program),
    Remote(Endpoint),
}

impl Server {
    /// Whether a connection that was opened for `other` would do for this one.
    pub(crate) fn is_reached_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.config, &other.config);
        (
            &self.name,
            &self.prefix,
            &ours.launch,
            &ours.sandbox,
            &ours.guard.scope.paths,
            &ours.signature,
        ) == (
            &other.name,
            &other.prefix,
            &theirs.launch,
            &theirs.sandbox,
            &theirs.guard.scope.paths,
            &theirs.signature,
        ) && ours.sampling.is_granted() == theirs.sampling.is_granted()
    }

    /// No error quotes a value, which may be a credential.
    pub(crate) async fn resolve(&self) -> Result<Resolved, String> {
        match &self.config.launch {
            Launch::Command { command, args, env, cwd } => {
                let mut variables = std::collections::BTreeMap::new();
                for (name, value) in env {
                    variables.insert(
                        name.clone(),
                        value.resolve(fill).await.map_err(|cause| format!("{name}: {cause}"))?,
                    );
                }
                Ok(Resolved::Local(Program {
                    command: fill(command)?,
                    args: args.iter().map(fill).collect::<Result<_, _>>()?,
                    env: variables,
                    cwd: cwd.as_ref().map(fill).transpose()?.map(Into::into),
                }))
            }
            Launch::Url { url, headers: configured, transport } => {
                let url = url::Url::parse(&fill(url)?)
                    .map_err(|e| format!("its URL is not valid: {e}"))?;
                if !matches!(url.scheme(), "http" | "https") || url.password().is_some() {
                    return Err(
                        "its URL must be http or https, with credentials in `headers`".into()
                    );
                }
                let mut headers = HeaderMap::new();
                for (name, value) in configured {
                    let invalid = || format!("its header {name:?} is not valid");
                    let mut value = HeaderValue::try_from(value.resolve(fill).await?.trim())
                        .map_err(|_| invalid())?;
                    value.set_sensitive(true);
                    headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
                }
                Ok(Resolved::Remote(match transport {
                    Transport::Http => Endpoint::Http(Remote { url, headers }),
                    Transport::Sse => Endpoint::Sse(Remote { url, headers }),
                }))
            }
        }
    }

    /// The files from which it is given secrets.
    pub(super) fn secret_files(&self) -> impl Iterator<Item = PathBuf> {
        let (Launch::Command { env: values, .. } | Launch::Url { headers: values, .. }) =
            &self.config.launch;
        values.values().filter_map(|value| value.file()?.resolve().ok()).map(PathBuf::from)
    }
}

/// Turns a server with `wrap` into one that runs this binary on the declaration, and returns the
/// declaration's file. What the user configured stands over what that declares.
pub(super) fn unwrap_declaration(
    server: &mut kordon_config::Server,
    config_file: &Path,
) -> Result<Option<PathBuf>, ConfigError> {
    let (Some(file), Launch::Command { command, args, env, .. }) =
        (&server.wrap, &mut server.launch)
    else {
        return Ok(None);
    };
    let failed = |cause: &dyn std::fmt::Display| ConfigError::new(config_file, cause);
    let file = config_file.with_file_name("").join(file.resolve().map_err(|error| failed(&error))?);
    let declaration = Declaration::parse(&Source::read(&file)?)?;
    let program = declaration.program(&[WRAPPED]).map_err(|error| failed(&error))?;
    *command = Template::literal(&program.command);
    *args = program.args.iter().map(|arg| Template::literal(arg)).collect();
    env.extend(
        program.env.into_iter().map(|(name, value)| (name, Template::literal(&value).into())),
    );
    for (tool, label) in declaration.labels() {
        server.guard.labels.entry(tool).or_insert(label);
    }
    if !server.guard.is_mask_set {
        server.guard.mask = declaration.mask();
    }
    server.sandbox = server.sandbox.clone().widened(&declaration.sandbox());
    Ok(Some(file))
}

fn fill(template: &Template) -> Result<String, String> {
    template.resolve().map_err(|error| error.to_string())
}
