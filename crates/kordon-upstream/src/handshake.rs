//! Finds the era and the transport that a server speaks.

use std::pin::pin;
use std::time::Duration;

use http::StatusCode;
use kordon_wire::{Json, Message, Method, Object, Reply, Revision, RpcError, meta};
use tokio::sync::mpsc;

use crate::connection::{Transport, Wire};
use crate::{Endpoint, Failure, Outgoing, Unsolicited};

/// Some legacy servers ignore `server/discover`. After this long they get `initialize` as well.
const PROBE_PATIENCE: Duration = Duration::from_secs(3);

/// The client as the server is to see it.
#[derive(Debug, Clone)]
pub struct Profile {
    pub revision: Revision,
    pub info: Json,
    pub legacy_capabilities: Json,
    pub modern_capabilities: Json,
}

/// What a server says about itself.
#[derive(Debug, Clone)]
pub struct Greeting {
    pub revision: Revision,
    pub capabilities: Object,
    pub info: Option<Json>,
    pub instructions: Option<Json>,
}

impl Profile {
    /// Writes a request's `_meta` for a server that speaks `revision`.
    pub(crate) fn stamp(&self, meta: &mut Object, revision: Revision) {
        if revision.is_modern() {
            meta.set(meta::PROTOCOL_VERSION, revision.as_str());
            meta.set(meta::CLIENT_CAPABILITIES, self.modern_capabilities.clone());
            meta.set_if_absent(meta::CLIENT_INFO, self.info.clone());
        } else {
            use meta::{CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, PROTOCOL_VERSION};
            meta.retain(|key| {
                !matches!(key, PROTOCOL_VERSION | CLIENT_CAPABILITIES | CLIENT_INFO | LOG_LEVEL)
            });
        }
    }
}

pub(crate) async fn connect(
    name: &str,
    endpoint: &Endpoint,
    profile: &Profile,
) -> Result<(Wire, Greeting, mpsc::Receiver<Unsolicited>), Failure> {
    let attempt = async |endpoint: &Endpoint, probe_first: bool| {
        let (mut wire, unsolicited) = Wire::open(name, endpoint).await?;
        let greeting = greet(&wire, profile, probe_first).await?;
        if !greeting.revision.is_modern() {
            finish_initializing(&mut wire, greeting.revision).await?;
        }
        Ok((wire, greeting, unsolicited))
    };
    let probe_first = profile.revision.is_modern() && !matches!(endpoint, Endpoint::Sse(_));
    match (attempt(endpoint, probe_first).await, endpoint) {
        // Some older servers exit when their first message is not `initialize`.
        (Err(_), Endpoint::Process(_)) if probe_first => attempt(endpoint, false).await,
        (Err(Failure::Status(status)), Endpoint::Http(remote)) if suggests_sse(status) => {
            attempt(&Endpoint::Sse(remote.clone()), false).await.or(Err(Failure::Status(status)))
        }
        (outcome, _) => outcome,
    }
}

async fn greet(wire: &Wire, profile: &Profile, probe_first: bool) -> Result<Greeting, Failure> {
    let mut probe = pin!(discover(wire, profile));
    if probe_first && let Ok(outcome) = tokio::time::timeout(PROBE_PATIENCE, &mut probe).await {
        return match outcome {
            Ok(_) | Err(Failure::Unauthorized(_)) => outcome,
            Err(_) => initialize(wire, profile).await,
        };
    }
    // A server with both eras settles on the legacy one once it accepts `initialize`.
    match initialize(wire, profile).await {
        outcome @ (Ok(_) | Err(Failure::Unauthorized(_))) => outcome,
        Err(failure) => {
            let outcome = tokio::time::timeout(PROBE_PATIENCE, probe).await;
            outcome.ok().and_then(Result::ok).ok_or(failure)
        }
    }
}

async fn discover(wire: &Wire, profile: &Profile) -> Result<Greeting, Failure> {
    let revision = Revision::NEWEST;
    let mut params = Object::new();
    params.edit(meta::KEY, |meta| profile.stamp(meta, revision));
    let mut reply = ask(wire, Method::Discover, params.clone(), revision).await?;
    // Behind one address, a server that is being upgraded may refuse what it says that it speaks.
    if reply.as_ref().is_err_and(|error| is_supported_after_all(error, revision)) {
        reply = ask(wire, Method::Discover, params, revision).await?;
    }
    let result = reply.map_err(refused)?;
    let offered = result.get("supportedVersions").cloned().unwrap_or(Json::NULL);
    if !offered.items().any(|version| version.is(revision.as_str())) {
        return Err(unknown_revision(&offered));
    }
    let info = result.object(meta::KEY).remove(meta::SERVER_INFO);
    Ok(greeting(revision, &result, info))
}

async fn initialize(wire: &Wire, profile: &Profile) -> Result<Greeting, Failure> {
    let wanted = profile.revision.min(Revision::NEWEST_LEGACY);
    let params = Object::new()
        .with("protocolVersion", wanted.as_str())
        .with("capabilities", profile.legacy_capabilities.clone())
        .with("clientInfo", profile.info.clone());
    let result = ask(wire, Method::Initialize, params, wanted).await?.map_err(refused)?;
    let offered = result.get("protocolVersion").unwrap_or(&Json::NULL).clone();
    let revision = offered.as_str().and_then(|version| version.parse::<Revision>().ok());
    let revision = revision.ok_or_else(|| unknown_revision(&offered))?;
    Ok(greeting(revision.min(Revision::NEWEST_LEGACY), &result, result.get("serverInfo").cloned()))
}

async fn finish_initializing(wire: &mut Wire, revision: Revision) -> Result<(), Failure> {
    let initialized = Message::notification(Method::Initialized, Object::new());
    let Transport::Streamable(http) = &wire.channel.transport else {
        return wire.channel.deliver(&initialized).await;
    };
    http.settle_on(revision);
    http.post(&initialized).await?;
    http.listen(&mut wire.tasks).await;
    Ok(())
}

async fn ask(
    wire: &Wire,
    method: Method,
    params: Object,
    revision: Revision,
) -> Result<Reply, Failure> {
    wire.channel.request(Outgoing::new(method, params), revision, None).reply().await
}

fn is_supported_after_all(error: &RpcError, revision: Revision) -> bool {
    let supported = error.as_object().object("data").remove("supported");
    error.code() == RpcError::UNSUPPORTED_VERSION
        && supported.is_some_and(|all| all.items().any(|version| version.is(revision.as_str())))
}

fn refused(error: RpcError) -> Failure {
    Failure::Broken(format!("it refused the handshake: {error}"))
}

fn greeting(revision: Revision, result: &Object, info: Option<Json>) -> Greeting {
    let instructions = result.get("instructions").filter(|text| text.is_string()).cloned();
    Greeting { revision, capabilities: result.object("capabilities"), info, instructions }
}

fn unknown_revision(offered: &Json) -> Failure {
    Failure::Broken(format!("it speaks no revision of MCP that Kordon knows (it offers {offered})"))
}

fn suggests_sse(status: StatusCode) -> bool {
    matches!(status.as_u16(), 400 | 404 | 405)
}
