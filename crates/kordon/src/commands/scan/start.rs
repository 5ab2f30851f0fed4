//! What running servers list.

use anyhow::{Context, Result};
use kordon_config::{Config, starts_kordon};
use kordon_gateway::Gateway;
use kordon_scan::Catalog;
use kordon_store::Store;

use crate::workspace;

/// Adds to `gaps` what could not be listed.
pub(super) async fn catalogs(mut config: Config, gaps: &mut Vec<String>) -> Result<Vec<Catalog>> {
    config.servers.retain(|_, server| !starts_kordon(server));
    let names: Vec<_> = config.servers.keys().cloned().collect();
    // An empty store shows what is offered now, and looking at a server must not pin it.
    let state = tempfile::tempdir()?;
    let store = Store::open(state.path()).await?;
    let gateway = Gateway::new(config, store.clone())?;
    let session = gateway.session(workspace::local_principal("cli"), None)?;
    let survey = tokio::select! {
        survey = session.survey() => Some(survey),
        () = workspace::stop_signal()? => None,
    };
    gateway.shut_down().await;
    let survey = survey.context("interrupted")??;

    gaps.extend(survey.unavailable.iter().map(|(server, cause)| format!("{server}: {cause}")));
    let mut catalogs = Vec::new();
    for server in names {
        let mut tools = Vec::new();
        for row in survey.tools.iter().filter(|row| row.server == server) {
            match &row.definition {
                Some(definition) => tools.push(definition.to_value()),
                None => gaps.push(format!("{}: {}", row.name, row.note)),
            }
        }
        let greeting = store.greeting(&server).await?.unwrap_or_default();
        let initialize = greeting.to_json().to_value();
        catalogs.push(Catalog { server, initialize, tools, ..Catalog::default() });
    }
    Ok(catalogs)
}
