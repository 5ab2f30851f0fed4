//! How one server is reached.

use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use kordon_config::{Launch, Template, Transport};
use kordon_sandbox::Program;
use kordon_upstream::{Endpoint, Remote};

use crate::catalog::names::Prefix;

#[derive(Debug)]
pub(crate) struct Server {
    pub name: Arc<str>,
    pub prefix: Prefix,
    pub config: kordon_config::Server,
}

impl Server {
    /// Whether a connection that was opened for `other` would do for this one.
    pub(crate) fn is_reached_like(&self, other: &Self) -> bool {
        (&self.name, &self.prefix, &self.config.launch, self.config.sampling)
            == (&other.name, &other.prefix, &other.config.launch, other.config.sampling)
    }
    /// Fills in the variables. No error quotes a value, which may be a credential.
    pub(crate) fn endpoint(&self) -> Result<Endpoint, String> {
        let fill = |template: &Template| template.resolve().map_err(|error| error.to_string());
        match &self.config.launch {
            Launch::Command { command, args, env, cwd } => Ok(Endpoint::Process(Program {
                command: fill(command)?,
                args: args.iter().map(fill).collect::<Result<_, _>>()?,
                env: env
                    .iter()
                    .map(|(name, value)| Ok((name.clone(), fill(value)?)))
                    .collect::<Result<_, String>>()?,
                cwd: cwd.as_ref().map(fill).transpose()?.map(Into::into),
            })),
            Launch::Url { url, headers, transport } => {
                let url = url::Url::parse(&fill(url)?)
                    .map_err(|e| format!("its URL is not valid: {e}"))?;
                if !matches!(url.scheme(), "http" | "https") || url.password().is_some() {
                    return Err(
                        "its URL must be http or https, with credentials in `headers`".into()
                    );
                }
                let header = |(name, value): (&String, &Template)| {
                    let invalid = || format!("its header {name:?} is not valid");
                    let mut value =
                        HeaderValue::try_from(fill(value)?.trim()).map_err(|_| invalid())?;
                    value.set_sensitive(true);
                    Ok((HeaderName::try_from(name).map_err(|_| invalid())?, value))
                };
                let headers = headers.iter().map(header).collect::<Result<HeaderMap, String>>()?;
                Ok(match transport {
                    Transport::Http => Endpoint::Http(Remote { url, headers }),
                    Transport::Sse => Endpoint::Sse(Remote { url, headers }),
                })
            }
        }
    }
}
