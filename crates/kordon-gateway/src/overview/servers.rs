//! Each server as any of the processes that share the store last saw it.

use jiff::Timestamp;
use kordon_config::{Launch, Template};
use kordon_inspect::redact;
use kordon_sandbox::{Grants, Setting};
use kordon_store::{Offer, Pin, PinKind};
use kordon_wire::{Object, RpcError};

use crate::Session;
use crate::fleet::Link;
use crate::settings::Guard;

#[derive(Debug)]
pub struct ServerOverview {
    pub name: String,
    /// Its command or address as configured, with no variable filled in.
    pub launch: String,
    /// The name and version that it gave itself.
    pub product: String,
    pub pack: Option<&'static str>,
    pub health: Health,
    pub confined: Confined,
    /// The newest pin of each thing that it still offers.
    pub pins: Vec<Pin>,
    /// What it offered last, approved or not: one offer of each kind.
    pub offers: Vec<Offer>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    NeverSeen,
    /// It has not failed to start since. The time is renewed hourly.
    Answered(Timestamp),
    FailedToStart,
}

#[derive(Debug)]
pub enum Confined {
    Remote,
    Off,
    /// To its folders, and to what the user granted on top.
    To {
        folders: Vec<String>,
        grants: Grants,
    },
}

impl Session {
    pub async fn overview(&self) -> Result<Vec<ServerOverview>, RpcError> {
        let (settings, mut servers) = (self.gateway.core.settings(), Vec::new());
        for link in self.own_fleet()?.links(self.server.as_deref()) {
            let Some(guard) = settings.guard(&link.server.name) else { continue };
            let overview = overview_of(&link, guard).await;
            servers.push(overview.map_err(|error| RpcError::new(RpcError::INTERNAL, error))?);
        }
        Ok(servers)
    }
}

impl ServerOverview {
    pub fn pins_of(&self, kind: PinKind) -> impl Iterator<Item = &Pin> {
        self.pins.iter().filter(move |pin| pin.kind == kind)
    }
}

async fn overview_of(link: &Link, guard: &Guard) -> kordon_store::Result<ServerOverview> {
    let (store, name) = (&link.core().store, &*link.server.name);
    let origin = link.offer(PinKind::Tool, Vec::new(), Object::new()).origin;
    let mut offers = store.offers(Some(name), None).await?;
    offers.retain(|offer| offer.origin == origin);
    let health = match offers.first().map(|offer| offer.seen) {
        None => Health::NeverSeen,
        // A failed start halves the time.
        Some(seen) if seen.as_second() <= Timestamp::now().as_second() / 2 => Health::FailedToStart,
        Some(seen) => Health::Answered(seen),
    };
    offers.sort_by_key(|offer| <&str>::from(offer.kind));
    offers.dedup_by_key(|offer| offer.kind);

    let mut pins = store.pins(Some(name)).await?;
    let offered =
        offers.iter().flat_map(|it| it.definitions.iter().map(|(name, _)| (it.kind, name)));
    let offered: std::collections::HashSet<_> = offered.collect();
    pins.retain(|pin| pin.kind == PinKind::Code || offered.contains(&(pin.kind, &pin.name)));

    let info = offers.iter().find(|offer| offer.kind == PinKind::Instructions);
    let info = info.map(|offer| offer.rest.object("serverInfo")).unwrap_or_default();
    let product: Vec<_> = ["name", "version"].iter().filter_map(|key| info.str(key)).collect();
    let config = &link.server.config;
    let confined = match (&config.launch, &config.sandbox) {
        (Launch::Url { .. }, _) => Confined::Remote,
        (_, Setting::Off) => Confined::Off,
        (_, Setting::On(grants)) => {
            let folders = guard.folders.iter().map(|folder| folder.as_path().display().to_string());
            Confined::To { folders: folders.collect(), grants: grants.clone() }
        }
    };
    let (product, pack, launch) = (product.join(" "), guard.pack_name(), launch_of(config));
    Ok(ServerOverview { name: name.into(), launch, product, pack, health, confined, pins, offers })
}

/// Without an address's path or a command's options, either of which may hold a credential.
fn launch_of(server: &kordon_config::Server) -> String {
    match (&server.wrap, &server.launch) {
        (Some(declaration), _) => declaration.as_str().into(),
        (None, Launch::Url { url, .. }) => {
            let url = url.resolve().ok().and_then(|url| url::Url::parse(&url).ok());
            url.map(|url| url.origin().ascii_serialization()).unwrap_or_default()
        }
        (None, Launch::Command { command, args, .. }) => {
            let program = command.as_str().rsplit('/').next().unwrap_or_default();
            let args = args.iter().map(Template::as_str).filter(|arg| *arg != "-y");
            let operands = args.take_while(|arg| !arg.starts_with('-')).take(2);
            redact(&std::iter::once(program).chain(operands).collect::<Vec<_>>().join(" ")).into()
        }
    }
}
