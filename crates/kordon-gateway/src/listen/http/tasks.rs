//! `POST /tasks`: trades a token for one that is good for a single piece of work.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use jiff::Timestamp;
use kordon_config::Period;
use kordon_policy::{Globs, Principal, Task, TaskScope};
use kordon_store::Token;
use serde::Deserialize;

use super::body::{Response, json_text, refusal};
use crate::Gateway;

const DEFAULT_LIFETIME: Duration = Duration::from_secs(24 * 3600);
const MAX_DELEGATIONS: usize = 32;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Order {
    /// The user's own words.
    request: Option<String>,
    tools: Option<Globs>,
    targets: Option<Globs>,
    agent: Option<String>,
    expires: Option<Period>,
}

pub(super) async fn issue(
    gateway: &Gateway,
    parent: &Token<Arc<Principal>>,
    body: &[u8],
) -> Result<Response, Box<Response>> {
    let bad = |message: &str| Box::new(refusal(StatusCode::BAD_REQUEST, message));
    let order: Order = serde_json::from_slice(body).map_err(|error| bad(&error.to_string()))?;
    let mut holder = Principal::clone(&parent.holder);
    // A sub-agent's request is written by a model, and its name is not the model's to choose.
    if holder.task.is_some() && (order.request.is_some() || order.agent.is_some()) {
        return Err(bad("A task token can only be narrowed: leave out `request` and `agent`"));
    }
    if order.agent.as_ref().is_some_and(|agent| agent.contains(kordon_oauth::SEPARATOR)) {
        return Err(bad("Only a provider can name an agent with `:`"));
    }
    if holder.agent.is_empty() {
        holder.agent = order.agent.unwrap_or_default();
    }
    let id = hex::encode(kordon_store::random::<8>());
    // A sub-agent shares its parent's memory both ways, as its answer flows back to the parent.
    let task = holder
        .task
        .get_or_insert_with(|| Task { conversation: format!("task-{id}"), scopes: Vec::new() });
    task.scopes.push(TaskScope { tools: order.tools, targets: order.targets });
    if task.scopes.len() > MAX_DELEGATIONS {
        return Err(bad("This task has been delegated too many times"));
    }

    let (created, lifetime) =
        (Timestamp::now(), order.expires.map_or(DEFAULT_LIFETIME, |period| period.0));
    let expires = created.checked_add(lifetime).ok().into_iter().chain(parent.expires).min();
    let token = Token {
        name: format!("{}/{id}", parent.root),
        root: parent.root.clone(),
        holder: Arc::new(holder),
        created,
        expires,
    };
    let issued = async {
        let view = gateway.core.memory.view(&token.holder).await?;
        let folders = Vec::from_iter(std::env::current_dir());
        gateway.hear(&view, &order.request.unwrap_or_default(), &folders).await?;
        gateway.core.store.create_token(&token).await
    };
    let secret = issued
        .await
        .map_err(|error| refusal(StatusCode::SERVICE_UNAVAILABLE, &error.to_string()))?;
    Ok(json_text(
        StatusCode::CREATED,
        serde_json::json!({"token": secret, "expires": expires}).to_string().into(),
    ))
}
