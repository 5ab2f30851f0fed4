//! Holds what a server offers against its pins and the scanner.

use std::collections::{HashMap, HashSet};

use jiff::SignedDuration;
use kordon_scan::{Change, Finding, Severity, scan_part, scan_tool};
use kordon_store::{Offer, Pin, PinKind, Store, StoreError};
use kordon_wire::Json;

/// An unchanged offer is written again only this often.
const RENEWAL: SignedDuration = SignedDuration::from_hours(1);
const SEE_DIFF: &str = "see `kordon pins diff`";

/// What the user lets pass without a review.
#[derive(Debug, Default)]
pub(crate) struct Leniency {
    /// Fingerprints.
    pub findings: Vec<String>,
    pub new_definitions: bool,
    /// Whether a pin stays in service for a definition that is harmlessly unlike it.
    pub drift: bool,
}

#[derive(Debug)]
pub(crate) enum Standing {
    Approved,
    /// Clean and on its first use, so it is pinned now.
    Welcome,
    /// Harmlessly unlike this approved definition, which stays in service.
    Drifted(Json),
    Withheld(String),
}

/// Notes the offer, and pins what is on its first use. Returns the standing of each definition, and
/// the number of pins that it rests on.
pub(crate) async fn judge(
    store: &Store,
    offer: &Offer,
    leniency: Leniency,
) -> kordon_store::Result<(Vec<Standing>, usize)> {
    // Read in the opposite order to the writes, so that a process that sees another's first offer
    // also sees its pins.
    let (server, kind) = (offer.server.clone(), offer.kind);
    let earlier = store.offers(Some(&server), Some(kind)).await?;
    let pins = store.approved(Some(&server), Some(kind)).await?;
    let is_first_use = is_first_use(offer, &earlier, &pins);
    // What has been withheld from one client is not on its first use with the next.
    let known: HashSet<_> =
        earlier.iter().flat_map(|it| &it.definitions).map(|(name, _)| name.clone()).collect();

    let (definitions, count) = (offer.definitions.clone(), pins.len());
    let standings = tokio::task::spawn_blocking(move || {
        let mut versions = HashMap::<_, Vec<_>>::new();
        pins.iter().for_each(|pin| versions.entry(&pin.name).or_default().push(&pin.definition));
        let stand = |(name, offered): &(String, Json)| {
            let approved = versions.get(name).map_or([].as_slice(), Vec::as_slice);
            let may_be_new = leniency.new_definitions || (is_first_use && !known.contains(name));
            standing(offered, approved, may_be_new, &leniency, || {
                findings_in(&server, kind, offered)
            })
        };
        definitions.iter().map(stand).collect::<Vec<_>>()
    });
    let standings = standings.await.map_err(|error| StoreError::Database(error.to_string()))?;

    let welcome = offer.definitions.iter().zip(&standings);
    let welcome = welcome.filter(|(_, standing)| matches!(standing, Standing::Welcome));
    let welcome: Vec<_> = welcome.map(|(named, _)| named.clone()).collect();
    if !welcome.is_empty() {
        store.pin(&offer.server, kind, &welcome).await?;
    }
    if !earlier.iter().any(|earlier| is_repeated(earlier, offer)) {
        store.save_offer(offer).await?;
    }
    Ok((standings, count + welcome.len()))
}

/// With the fingerprints that `kordon scan` gives them.
pub fn findings_in(server: &str, kind: PinKind, definition: &Json) -> Vec<Finding> {
    let definition = definition.to_value();
    match kind {
        PinKind::Tool => scan_tool(server, &definition),
        PinKind::Prompt => scan_part(server, "prompts", &definition),
        PinKind::Instructions => scan_part(server, "initialize", &definition),
        PinKind::Code => Vec::new(),
    }
}

/// A server may have more for a client with a capability that it has never been shown. Another
/// launch with no name in common is another server.
fn is_first_use(offer: &Offer, earlier: &[Offer], pins: &[Pin]) -> bool {
    let was_shown = |name| earlier.iter().any(|it| it.audience.split(' ').any(|it| it == name));
    let has_pinned_name = || {
        let pinned: HashSet<_> = pins.iter().map(|pin| &pin.name).collect();
        offer.definitions.iter().any(|(name, _)| pinned.contains(name))
    };
    let is_stranger = earlier.iter().all(|it| it.origin != offer.origin) && !has_pinned_name();
    is_stranger || !offer.audience.split_whitespace().all(was_shown)
}

fn is_repeated(earlier: &Offer, offer: &Offer) -> bool {
    (&earlier.origin, &earlier.audience) == (&offer.origin, &offer.audience)
        && earlier.definitions == offer.definitions
        && earlier.rest.to_json() == offer.rest.to_json()
        && offer.seen.duration_since(earlier.seen) < RENEWAL
}

fn standing(
    offered: &Json,
    approved: &[&Json],
    may_be_new: bool,
    leniency: &Leniency,
    scan: impl FnOnce() -> Vec<Finding>,
) -> Standing {
    if approved.iter().any(|pinned| *pinned == offered || pinned.digest() == offered.digest()) {
        return Standing::Approved;
    }
    let change = |pinned: &Json| Change::between(&in_any_era(pinned), &in_any_era(offered));
    match approved.iter().map(|pinned| (change(pinned), *pinned)).min_by_key(|(change, _)| *change)
    {
        Some((Change::Same, _)) => return Standing::Welcome,
        Some((change, pinned)) if change.is_harmless() && leniency.drift => {
            return Standing::Drifted(pinned.clone());
        }
        _ => {}
    }
    let findings = scan();
    // To accept a finding in a definition that never had a pin is to ask for that definition.
    let is_asked_for = findings.iter().any(|finding| finding.severity == Severity::High);
    Standing::Withheld(match findings.iter().find(|finding| finding.blocks(&leniency.findings)) {
        Some(finding) => format!("{finding}; {SEE_DIFF}"),
        None if !approved.is_empty() => format!("it has changed since it was pinned; {SEE_DIFF}"),
        None if may_be_new || is_asked_for => return Standing::Welcome,
        None => format!("it is new since the server was pinned; {SEE_DIFF}"),
    })
}

/// Without the member that only one revision has, unless that holds more than the revision defines.
fn in_any_era(definition: &Json) -> Json {
    let mut definition = definition.to_object().unwrap_or_default();
    let execution = definition.object("execution");
    let is_defined = |(key, value): (&str, &Json)| {
        key == "taskSupport" && ["forbidden", "optional", "required"].iter().any(|it| value.is(it))
    };
    if definition.get("execution").is_some_and(Json::is_object) && execution.iter().all(is_defined)
    {
        definition.remove("execution");
    }
    definition.into()
}
