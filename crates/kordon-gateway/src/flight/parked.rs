//! What links the rounds of a modern client's call: a sealed `requestState` that holds either the
//! server's own state, or the number of a legacy server's call that is waiting here.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Timestamp;
use kordon_store::audit::Ending;
use kordon_wire::{Json, Method, Object, RpcError};
use parking_lot::Mutex;

use super::Flight;
use crate::fleet::Fleet;
use crate::road::Call;
use crate::session::Requester;

/// How long a person has to answer.
const LIFETIME: Duration = Duration::from_secs(30 * 60);
const APPROVAL_KEY: &str = "kordon/approval";
const MAX_PARKED_PER_FLEET: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Parked(Mutex<HashMap<i64, Spot>>);

#[derive(Debug)]
struct Spot {
    flight: Box<Flight>,
    /// Keeps the server running.
    fleet: Arc<Fleet>,
    since: Instant,
}

/// What a retry brings with it.
#[derive(Debug, Default)]
pub(crate) struct Continuation {
    pub(super) responses: Option<Json>,
    pub(super) state: Option<Json>,
    pub(super) parked: Option<Box<Flight>>,
    /// The id of Kordon's own question, and the client's answer to it.
    pub approval: Option<(String, Object)>,
}

impl Continuation {
    pub(crate) fn is_resumed(&self) -> bool {
        self.parked.is_some()
    }
}

impl Parked {
    pub(crate) fn expire(&self) {
        self.0.lock().retain(|_, spot| spot.since.elapsed() < LIFETIME);
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }

    fn insert(&self, number: i64, flight: Flight, fleet: &Arc<Fleet>) {
        let mut parked = self.0.lock();
        let peers = || parked.iter().filter(|(_, spot)| Arc::ptr_eq(&spot.fleet, fleet));
        let oldest = peers().min_by_key(|(_, spot)| spot.since).map(|(&number, _)| number);
        if let Some(oldest) = oldest.filter(|_| peers().count() >= MAX_PARKED_PER_FLEET) {
            parked.remove(&oldest);
        }
        parked.insert(
            number,
            Spot { flight: flight.into(), fleet: fleet.clone(), since: Instant::now() },
        );
    }
}

impl Flight {
    /// Leaves the legacy server waiting, and returns its questions as a modern result.
    pub(super) fn park(mut self, requester: &Requester) -> Object {
        self.cleared.receipt.ended(Ending::InputRequired, "");
        let number = i64::from_le_bytes(kordon_store::random());
        let sealed =
            requester.seal_state(self.cleared.call(), Object::new().with("parked", number));
        let result = Object::new()
            .with("resultType", "input_required")
            .with("inputRequests", self.open_requests())
            .with("requestState", requester.core().addressed(sealed));
        requester.session.gateway.parked.insert(number, self, &requester.fleet);
        result
    }
}

impl Requester {
    /// Kordon's own question, for a modern client. Only this state makes an answer count.
    pub(crate) fn ask_for_approval(&self, call: &Call, id: &str, form: Object) -> Object {
        let request = Object::new().with("method", Method::Elicit.name()).with("params", form);
        Object::new()
            .with("resultType", "input_required")
            .with("inputRequests", Object::new().with(APPROVAL_KEY, request))
            .with("requestState", self.seal_state(call, Object::new().with("approval", id)))
    }
    pub(super) fn seal_server_state(&self, call: &Call, state: Json) -> String {
        self.seal_state(call, Object::new().with("server", state))
    }

    /// Takes the members that belong to a retry out of `call`, and checks them.
    pub(crate) fn continuation(&self, call: &mut Call) -> Result<Continuation, RpcError> {
        let params = &mut call.request.params;
        let (responses, sealed) = (params.remove("inputResponses"), params.remove("requestState"));
        if responses.as_ref().is_some_and(|responses| !responses.is_object()) {
            return Err(RpcError::invalid_params("inputResponses must be an object"));
        }
        let Some(sealed) = sealed.filter(|sealed| !sealed.is_null()) else {
            return Ok(Continuation { responses, ..Continuation::default() });
        };
        let stale = || {
            RpcError::invalid_params("requestState is not valid for this request, or has expired")
        };
        let mut state = self.open_state(call, &sealed).ok_or_else(stale)?;
        if let Some(id) = state.str("approval") {
            let answer = responses.and_then(|responses| responses.get(APPROVAL_KEY)?.to_object());
            return Ok(Continuation {
                approval: Some((id.into(), answer.unwrap_or_default())),
                ..Continuation::default()
            });
        }
        let unpark =
            |number| self.session.gateway.parked.0.lock().remove(&number).ok_or_else(stale);
        let parked = state.get("parked").and_then(Json::as_i64).map(unpark).transpose()?;
        Ok(Continuation {
            responses,
            state: state.remove("server"),
            parked: parked.map(|spot| spot.flight),
            approval: None,
        })
    }

    fn seal_state(&self, call: &Call, state: Object) -> String {
        let expiry = Timestamp::now().as_second() + LIFETIME.as_secs().cast_signed();
        let payload = BASE64.encode(state.with("expiry", expiry).to_json().as_bytes());
        self.core().sealer.seal(&self.session.principal, &[&fingerprint(call)], &payload)
    }

    fn open_state(&self, call: &Call, sealed: &Json) -> Option<Object> {
        let sealed = sealed.as_str()?;
        let payload =
            self.core().sealer.open(&self.session.principal, &[&fingerprint(call)], &sealed)?;
        let state = Json::parse(BASE64.decode(payload).ok()?).ok()?.to_object()?;
        (state.get("expiry")?.as_i64()? > Timestamp::now().as_second()).then_some(state)
    }
}

/// Equal for a call and its retries, and for nothing else.
fn fingerprint(call: &Call) -> String {
    let names = [call.request.method.name(), &call.link.server.name, &call.name].map(Json::from);
    Json::from_iter(names.into_iter().chain([call.sent_arguments.clone()])).digest().to_string()
}
