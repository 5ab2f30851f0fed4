//! How one server is reached.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use kordon_config::{ConfigError, Launch, Source, Template, Transport};
use kordon_oauth::Site;
use kordon_sandbox::Program;
use kordon_upstream::{Credentials, Endpoint, Remote};
use kordon_wrap::Declaration;
use url::Url;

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
            && ours.oauth == theirs.oauth
    }

    /// The server as OAuth sees it, or why that does not apply.
    pub(crate) fn site(&self) -> Result<Site, String> {
        let Launch::Url { url, headers, .. } = &self.config.launch else {
            return Err("it is a local program".into());
        };
        if headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")) {
            return Err("it has an Authorization header in the configuration".into());
        }
        Ok(Site { url: parse_url(url)?, login: self.config.oauth.clone().unwrap_or_default() })
    }

    /// No error quotes a value, which may be a credential.
    pub(crate) async fn resolve(
        &self,
        credentials: Option<Arc<dyn Credentials>>,
    ) -> Result<Resolved, String> {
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
                let url = parse_url(url)?;
                let mut headers = HeaderMap::new();
                for (name, value) in configured {
                    let invalid = || format!("its header {name:?} is not valid");
                    let mut value = HeaderValue::try_from(value.resolve(fill).await?.trim())
                        .map_err(|_| invalid())?;
                    value.set_sensitive(true);
                    headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
                }
                let remote = Remote { url, headers, credentials };
                Ok(Resolved::Remote(match transport {
                    Transport::Http => Endpoint::Http(remote),
                    Transport::Sse => Endpoint::Sse(remote),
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

fn parse_url(url: &Template) -> Result<Url, String> {
    let url = Url::parse(&fill(url)?).map_err(|e| format!("its URL is not valid: {e}"))?;
    if !matches!(url.scheme(), "http" | "https") || url.password().is_some() {
        return Err("its URL must be http or https, with credentials in `headers`".into());
    }
    Ok(url)
}

fn fill(template: &Template) -> Result<String, String> {
    template.resolve().map_err(|error| error.to_string())
}
