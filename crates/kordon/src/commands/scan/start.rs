//! What running servers list.

use anyhow::{Context, Result};
use kordon_config::{Config, starts_kordon};
use kordon_gateway::Gateway;
use kordon_scan::Catalog;
use kordon_store::{PinKind, Store};
use tempfile::TempDir;

use crate::workspace;

/// `own` is the user's store, and `state` a scratch folder. Adds to `gaps` what could not be listed.
pub(crate) async fn catalogs(
    mut config: Config,
    own: &Store,
    state: TempDir,
    gaps: &mut Vec<String>,
) -> Result<Vec<Catalog>> {
    config.servers.retain(|_, server| !starts_kordon(server));
    let names: Vec<_> = config.servers.keys().cloned().collect();
    // An empty store shows what is offered now, and looking at a server must not pin it.
    let store = Store::open(state.path()).await?;
    // A look is no reason to run code that the user has not accepted.
    for pin in own.pins(None).await? {
        if pin.kind == PinKind::Code {
            store.pin(&pin.server, pin.kind, &[(pin.name, pin.definition)]).await?;
        }
    }
    let gateway = Gateway::new(config, store.clone())?;
    let session = gateway.session(workspace::local_principal("cli"), None)?;
    let survey = tokio::select! {
        survey = async { session.lock().await.and(session.survey().await) } => Some(survey),
        () = workspace::stop_signal()? => None,
    };
    gateway.shut_down().await;
    let survey = survey.context("interrupted")??;

    gaps.extend(survey.unavailable.iter().map(|(server, cause)| format!("{server}: {cause}")));
    let mut catalogs = Vec::new();
    for server in names {
        // The offers, since the gateway withholds just what a scan is looking for.
        let offers = store.offers(Some(&server), None).await?;
        let offered = |kind| {
            offers.iter().filter(move |offer| offer.kind == kind).flat_map(|it| &it.definitions)
        };
        let values = |kind| offered(kind).map(|(_, it)| it.to_value()).collect::<Vec<_>>();
        let rows = survey.tools.iter().filter(|row| row.server == server);
        let faulty = rows.filter(|row| offered(PinKind::Tool).all(|(name, _)| *name != row.tool));
        gaps.extend(faulty.map(|row| format!("{}: {}", row.name, row.note)));

        let greeting = offers.iter().find(|offer| offer.kind == PinKind::Instructions);
        let mut initialize = greeting.map(|offer| offer.rest.clone()).unwrap_or_default();
        let texts = offered(PinKind::Instructions).filter_map(|(_, it)| it.get("instructions"));
        texts.for_each(|text| initialize.set("instructions", text));
        let (tools, prompts) = (values(PinKind::Tool), values(PinKind::Prompt));
        let initialize = initialize.to_json().to_value();
        catalogs.push(Catalog { server, initialize, tools, prompts, ..Catalog::default() });
    }
    Ok(catalogs)
}
