//! What a server offered in earlier runs, which stands in for it until it is needed.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kordon_config::Launch;
use kordon_inspect::inert;
use kordon_store::{Offer, PinKind};
use kordon_wire::{Json, Object, meta};
use tokio::time::timeout;

use super::{Link, Ready, Unavailable};
use crate::catalog::pinning::{Leniency, Standing, judge};

/// The capabilities by which a server may shape its lists. Each earns it one more first use, so a
/// client must not be able to make up others.
const CAPABILITIES: [&[&str]; 5] = [
    &["sampling"],
    &["elicitation"],
    &["elicitation", "url"],
    &["roots"],
    &["extensions", meta::UI_EXTENSION],
];

impl Link {
    /// What the server says in its handshake, or said the last time, with the approved instructions.
    pub(crate) async fn greeting(self: &Arc<Self>, patience: Duration) -> Option<Object> {
        let stored = match self.if_ready() {
            None => self.last_offer(PinKind::Instructions).await,
            Some(_) => None,
        };
        let offer = match stored {
            Some(offer) => offer,
            None => self.greeting_offer(&timeout(patience, self.ready()).await.ok()?.ok()?),
        };
        let approved = self.instructions(&offer).await.ok().flatten();
        let mut greeting = offer.rest;
        if let Some(text) = approved.and_then(|approved| approved.get("instructions")) {
            greeting.set("instructions", text);
        }
        Some(greeting)
    }

    pub(crate) fn greeting_offer(&self, ready: &Ready) -> Offer {
        let greeting = ready.greeting();
        let mut rest = Object::new().with("capabilities", greeting.capabilities.clone());
        greeting.info.iter().for_each(|info| rest.set("serverInfo", info.clone()));
        let named = |text: &Json| {
            ("instructions".into(), Object::new().with("instructions", text.clone()).into())
        };
        self.offer(PinKind::Instructions, greeting.instructions.iter().map(named).collect(), rest)
    }

    /// The definition of the instructions that is in service, if any is.
    pub(crate) async fn instructions(&self, offer: &Offer) -> Result<Option<Json>, Unavailable> {
        let (mut standings, _) = judge(&self.hub.core.store, offer, self.leniency().await?).await?;
        Ok(standings.pop().zip(offer.definitions.first()).and_then(|(standing, (_, offered))| {
            match standing {
                Standing::Approved | Standing::Welcome => Some(offered.clone()),
                Standing::Drifted(approved) => Some(approved),
                Standing::Withheld(why) => {
                    tracing::warn!(
                        "{}: its instructions are withheld: {why}",
                        inert(&offer.server)
                    );
                    None
                }
            }
        }))
    }

    pub(crate) fn offer(
        &self,
        kind: PinKind,
        definitions: Vec<(String, Json)>,
        rest: Object,
    ) -> Offer {
        let (server, origin, audience) =
            (self.server.name.to_string(), self.origin(), self.audience());
        Offer { server, kind, origin, audience, definitions, rest, seen: Timestamp::now() }
    }

    pub(crate) async fn leniency(&self) -> kordon_store::Result<Leniency> {
        let settings = self.hub.core.settings();
        let guard = settings.guard(&self.server.name);
        Ok(Leniency {
            findings: settings.config.scan.accept.clone(),
            new_definitions: guard.is_some_and(|guard| guard.server.config.accept_new),
            drift: !self.is_personal().await?,
        })
    }

    /// To a client like this one if there was any, or else to any client.
    pub(super) async fn last_offer(&self, kind: PinKind) -> Option<Offer> {
        if self.is_personal().await.ok()? {
            return None;
        }
        let offers = self.hub.core.store.offers(Some(&self.server.name), Some(kind)).await.ok()?;
        let (origin, audience) = (self.origin(), self.audience());
        offers.into_iter().filter(|it| it.origin == origin).min_by_key(|it| it.audience != audience)
    }

    /// The next run is to find out at once whether the server starts.
    pub(super) async fn outdate_offers(&self) {
        let store = &self.hub.core.store;
        if let Err(error) = store.outdate_offers(&self.server.name, &self.origin()).await {
            tracing::warn!("{error}");
        }
    }

    pub(super) fn audience(&self) -> String {
        let shown = self.hub.audience.profile(&self.server, Json::NULL).legacy_capabilities;
        let names = CAPABILITIES.iter().filter(|path| shown.at(path).is_some());
        names.map(|path| path.join(".")).collect::<Vec<_>>().join(" ")
    }

    /// Whether what was pinned or remembered may have been meant for another user's eyes.
    async fn is_personal(&self) -> kordon_store::Result<bool> {
        match &self.bearer {
            Some(bearer) => bearer.account.is_personal().await,
            None => Ok(false),
        }
    }

    /// Keyed, since a command line or an address may hold a credential.
    fn origin(&self) -> String {
        let words: Json = match &self.server.config.launch {
            Launch::Url { url, .. } => url.as_str().into(),
            Launch::Command { command, args, cwd, .. } => {
                [command].into_iter().chain(args).chain(cwd).map(|word| word.as_str()).collect()
            }
        };
        let key = self.hub.core.store.keys().derive("server origin");
        blake3::keyed_hash(&key, words.as_bytes()).to_string()
    }
}
