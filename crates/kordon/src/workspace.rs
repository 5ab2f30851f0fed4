//! What most commands start from.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kordon_config::{Config, Home};
use kordon_gateway::{Gateway, Principal, Session};
use kordon_store::Store;
use tokio::signal::unix::{SignalKind, signal};

use crate::{Options, progress};

pub(crate) fn config(options: &Options) -> Result<Config> {
    Ok(Config::load(options.config.as_deref(), &Home::locate()?)?)
}

pub(crate) async fn store(options: &Options) -> Result<Store> {
    store_of(&config(options)?).await
}

pub(crate) async fn store_of(config: &Config) -> Result<Store> {
    Ok(Store::connect(Home::locate()?.state(), config.database_url()?.as_deref()).await?)
}

/// Runs `work` on a gateway that may have no servers, and closes its journal afterwards.
pub(crate) async fn with_gateway<T>(
    options: &Options,
    work: impl AsyncFnOnce(&Arc<Gateway>) -> Result<T>,
) -> Result<T> {
    let gateway = gateway_of(config(options)?).await?;
    let outcome = work(&gateway).await;
    gateway.shut_down().await;
    outcome
}

pub(crate) async fn gateway(options: &Options) -> Result<Arc<Gateway>> {
    let config = config(options)?;
    ensure!(
        !config.servers.is_empty(),
        "{} lists no servers; add one as [servers.NAME], or use --config",
        config.path.display()
    );
    gateway_of(config).await
}

pub(crate) async fn gateway_of(config: Config) -> Result<Arc<Gateway>> {
    let store = store_of(&config).await?;
    Ok(Gateway::new(config, store)?)
}

/// A configuration that cannot be read accepts nothing.
pub(crate) fn accepted_findings(options: &Options) -> Vec<String> {
    config(options).map(|config| config.scan.accept).unwrap_or_default()
}

/// The user who launched this process, behind `client`.
pub(crate) fn local_principal(client: &str) -> Arc<Principal> {
    Arc::new(Principal { identity: user_name(), client: client.into(), ..Principal::default() })
}

pub(crate) fn user_name() -> String {
    whoami::username().unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string())
}

/// Runs `work` in a session of the command line's own, and ends the servers afterwards.
pub(crate) async fn in_session<T>(
    options: &Options,
    server: Option<&str>,
    work: impl AsyncFnOnce(Arc<Session>) -> Result<T>,
) -> Result<T> {
    let gateway = gateway(options).await?;
    let (session, stop) = (gateway.session(local_principal("cli"), server)?, stop_signal()?);
    let outcome = tokio::select! {
        outcome = progress::during("Waiting for the servers", work(session)) => Some(outcome),
        () = stop => None,
    };
    gateway.shut_down().await;
    outcome.context("interrupted")?
}

pub(crate) fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    // With a handler, a file that reaches its size limit fails the write and not the process.
    let _ = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
