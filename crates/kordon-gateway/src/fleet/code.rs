//! Holds a local server to its pinned code and its signature, before anything starts.

use std::path::Path;

use kordon_inspect::{inert, redact};
use kordon_sandbox::Program;
use kordon_store::{Offer, PinKind};
use kordon_supply::{Code, Launch, SupplyError};
use kordon_wire::{Json, Object};

use super::{Link, Unavailable};
use crate::settings::Resolved;

/// The starts of the names of a server's variables that choose where its code comes from.
const SOURCE_VARIABLES: [&str; 5] = ["npm_config_", "uv_", "pip_", "docker_", "container_"];

impl Link {
    /// The program with its pinned version named in it.
    pub(super) async fn hold_to_code(&self, program: Program) -> Result<Program, Unavailable> {
        let mut launch = launch_of(&program);
        if let Some(name) = pin_name(&launch) {
            launch = self.hold(launch, &name).await?;
        }
        if let Some(signature) = self.server.config.signature.clone() {
            blocking(&launch, move |launch| signature.verify(launch, Path::new("cosign"))).await?;
        }
        Ok(Program { args: launch.args, ..program })
    }

    /// Queues a review if the registry would now hand out other code than the pinned.
    pub(crate) async fn look_for_update(&self) -> Result<(), Unavailable> {
        let resolved = self.server.resolve(None).await.map_err(Unavailable::new)?;
        let Resolved::Local(program) = resolved else { return Ok(()) };
        let launch = launch_of(&program);
        let Some(name) = pin_name(&launch) else { return Ok(()) };
        // Otherwise it is pinned when it starts.
        if !self.approved_code(&name).await?.is_empty() {
            self.offer_code(&name, &blocking(&launch, Launch::resolve).await?).await?;
        }
        Ok(())
    }

    async fn hold(&self, launch: Launch, name: &str) -> Result<Launch, Unavailable> {
        let mut approved = self.approved_code(name).await?;
        if approved.is_empty() {
            match blocking(&launch, Launch::resolve).await {
                Ok(code) => {
                    let named = [(name.into(), json_of(&code))];
                    self.hub.core.store.pin(&self.server.name, PinKind::Code, &named).await?;
                    approved.push(code);
                }
                Err(error) if self.server.config.signature.is_some() => return Err(error.into()),
                // Starting it says so better.
                Err(SupplyError::NotInstalled(_)) => return Ok(launch),
                Err(error) => {
                    let (server, cause) = (inert(&self.server.name), error.to_string());
                    tracing::warn!("{server}: its code is not pinned: {}", inert(&redact(&cause)));
                    return Ok(launch);
                }
            }
        }
        let offered = self.offered_code(name).await?.filter(|code| !approved.contains(code));
        let had_review = offered.is_some();
        let hold = move |launch: &Launch| launch.hold_to_any(approved, offered.as_ref());
        match blocking(&launch, hold).await {
            Ok((held, code)) => {
                // Files that are as they were need no review any more; a newer package still does.
                if had_review && code.package.is_none() {
                    self.offer_code(name, &code).await?;
                }
                *self.code.lock() = Some(code);
                Ok(held)
            }
            Err(error) => {
                if let Ok(now) = blocking(&launch, Launch::resolve).await {
                    self.offer_code(name, &now).await?;
                }
                Err(error.into())
            }
        }
    }

    /// The newest first.
    async fn approved_code(&self, name: &str) -> Result<Vec<Code>, Unavailable> {
        let pins =
            self.hub.core.store.approved(Some(&self.server.name), Some(PinKind::Code)).await?;
        pins.iter().filter(|pin| pin.name == name).map(|pin| code_of(&pin.definition)).collect()
    }

    async fn offered_code(&self, name: &str) -> Result<Option<Code>, Unavailable> {
        let offers =
            self.hub.core.store.offers(Some(&self.server.name), Some(PinKind::Code)).await?;
        let offered = offers.iter().flat_map(|offer| &offer.definitions).find(|(it, _)| it == name);
        offered.map(|(_, code)| code_of(code)).transpose()
    }

    async fn offer_code(&self, name: &str, code: &Code) -> Result<(), Unavailable> {
        let offer = self.offer(PinKind::Code, vec![(name.into(), json_of(code))], Object::new());
        let offer = Offer { origin: name.into(), audience: String::new(), ..offer };
        Ok(self.hub.core.store.save_offer(&offer).await?)
    }
}

/// Kordon's own executable serves wrapped commands, and must survive an upgrade.
fn pin_name(launch: &Launch) -> Option<String> {
    let is_own = std::env::current_exe().is_ok_and(|own| launch.is_program(&own));
    launch.pin_name().filter(|_| !is_own)
}

/// The helpers run unconfined, so they get none of the server's variables that could load code.
fn launch_of(program: &Program) -> Launch {
    let own = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let chosen = program.env.clone().into_iter().filter(|(name, _)| {
        name == "PATH" || SOURCE_VARIABLES.iter().any(|it| name.to_lowercase().starts_with(it))
    });
    let here = std::env::current_dir().unwrap_or_default();
    Launch {
        command: program.command.clone(),
        args: program.args.clone(),
        env: own.chain(chosen).collect(),
        cwd: program.cwd.as_ref().map_or_else(|| here.clone(), |cwd| here.join(cwd)),
    }
}

async fn blocking<T: Send + 'static>(
    launch: &Launch,
    work: impl FnOnce(&Launch) -> kordon_supply::Result<T> + Send + 'static,
) -> kordon_supply::Result<T> {
    let launch = launch.clone();
    let outcome = tokio::task::spawn_blocking(move || work(&launch)).await;
    outcome.map_err(|error| SupplyError::Unusable(error.to_string()))?
}

fn json_of(code: &Code) -> Json {
    serde_json::json!(code).into()
}

fn code_of(json: &Json) -> Result<Code, Unavailable> {
    json.decode().map_err(|error| Unavailable::new(format!("its code's pin is damaged: {error}")))
}
