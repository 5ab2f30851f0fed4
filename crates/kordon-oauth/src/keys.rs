//! A provider's signing keys, kept up to date.

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use crate::metadata::Metadata;
use crate::person::Claims;
use crate::web::Web;
use crate::{Error, Result};

/// Older keys are fetched again, while they stay in use.
const FRESH: Duration = Duration::from_secs(5 * 60);
/// How long keys outlast a provider that is down.
const USABLE: Duration = Duration::from_secs(60 * 60);
/// Anyone can send a token with an unknown key, so fetches keep this far apart.
const PACE: Duration = Duration::from_secs(1);
/// How far ahead a provider's clock may be. An expiry gets no such leeway.
const CLOCK_SKEW_SECONDS: u64 = 60;

#[derive(Debug)]
pub(crate) struct KeyRing {
    pub web: Web,
    issuer: Url,
    current: Mutex<Option<Arc<Published>>>,
    /// When the last fetch began, and what came of it.
    turn: tokio::sync::Mutex<Option<(Instant, Result<Arc<Published>>)>>,
}

#[derive(Debug)]
pub(crate) struct Published {
    pub metadata: Metadata,
    keys: Vec<Key>,
    fetched: Instant,
}

#[derive(Debug)]
struct Key {
    id: Option<String>,
    key: DecodingKey,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl KeyRing {
    pub(crate) fn new(issuer: &Url, hosts: &[String]) -> Self {
        let (web, (current, turn)) = (Web::new([issuer.clone()], hosts), Default::default());
        Self { web, issuer: issuer.clone(), current, turn }
    }

    pub(crate) async fn published(self: &Arc<Self>) -> Result<Arc<Published>> {
        let current = self.current.lock().clone();
        let Some(current) = current.filter(|it| it.fetched.elapsed() < USABLE) else {
            return self.fetch_since(Instant::now()).await;
        };
        if current.fetched.elapsed() > FRESH && self.turn.try_lock().is_ok() {
            let (ring, stale) = (self.clone(), Instant::now());
            tokio::spawn(async move { ring.fetch_since(stale).await });
        }
        Ok(current)
    }

    /// The claims of a token that this provider signed for `audience`, and that is in date.
    pub(crate) async fn verify(self: &Arc<Self>, token: &str, audience: &str) -> Result<Claims> {
        let header = jsonwebtoken::decode_header(token).ok();
        let header = header
            .filter(|header| header.alg.family() != AlgorithmFamily::Hmac && header.crit.is_none())
            .ok_or_else(|| {
                Error::invalid("the token is not signed in a way that Kordon accepts")
            })?;
        let arrived = Instant::now();
        if let Some(verdict) = self.published().await?.verify(token, &header, audience) {
            return verdict;
        }
        let verdict = self.fetch_since(arrived).await?.verify(token, &header, audience);
        verdict
            .unwrap_or_else(|| Err(Error::invalid("none of the provider's keys signed the token")))
    }

    /// A crowd causes one fetch.
    async fn fetch_since(&self, wanted: Instant) -> Result<Arc<Published>> {
        let mut turn = self.turn.lock().await;
        match &*turn {
            Some((began, outcome)) if *began >= wanted => return outcome.clone(),
            Some((began, _)) => tokio::time::sleep_until(*began + PACE).await,
            None => {}
        }
        let began = Instant::now();
        // The pace holds even if this caller hangs up.
        *turn = Some((began, Err(Error::Unreachable("the provider has not answered yet".into()))));
        // A fault in what the provider publishes is no fault of the token's.
        let outcome = self.fetch().await.map_err(|error| Error::Unreachable(error.to_string()));
        if let Ok(published) = &outcome {
            *self.current.lock() = Some(published.clone());
        }
        *turn = Some((began, outcome.clone()));
        outcome
    }

    async fn fetch(&self) -> Result<Arc<Published>> {
        let metadata = Metadata::discover(&self.web, &self.issuer).await?;
        let set =
            self.web.document::<KeySet>(metadata.endpoint(&metadata.jwks_uri, "keys")?).await?;
        let set =
            set.ok_or_else(|| Error::invalid(format!("{} publishes no keys", self.issuer)))?;
        // One key of an unknown kind must not cost the others.
        let keys = set.keys.iter().filter_map(Key::read).collect();
        Ok(Arc::new(Published { metadata, keys, fetched: Instant::now() }))
    }
}

impl Published {
    /// `None` if none of the keys signed it.
    fn verify(&self, token: &str, header: &Header, audience: &str) -> Option<Result<Claims>> {
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["iss", "aud", "exp"]);
        rules.set_issuer(&[&self.metadata.issuer]);
        rules.set_audience(&[audience]);
        (rules.validate_nbf, rules.leeway) = (true, CLOCK_SKEW_SECONDS);
        let fits = |key: &&Key| {
            key.key.family() == header.alg.family()
                && (header.kid.is_none() || key.id == header.kid)
        };
        self.keys.iter().filter(fits).find_map(|key| {
            let error = match jsonwebtoken::decode(token, &key.key, &rules) {
                Ok(verified) => return Some(Ok(verified.claims)),
                Err(error) => error,
            };
            Some(Err(Error::invalid(match error.kind() {
                ErrorKind::ExpiredSignature => "the token has expired".into(),
                ErrorKind::ImmatureSignature => "the token is not valid yet".into(),
                ErrorKind::InvalidAudience => {
                    return Some(Err(Error::OtherAudience(audience.into())));
                }
                ErrorKind::InvalidIssuer => "the token is from another issuer".into(),
                ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim) => {
                    format!("the token has no valid `{claim}`")
                }
                _ => return None,
            })))
        })
    }
}

impl Key {
    fn read(jwk: &Value) -> Option<Self> {
        let text = |name| jwk.get(name).and_then(Value::as_str);
        let key = DecodingKey::from_jwk(&Deserialize::deserialize(jwk).ok()?).ok()?;
        text("use")
            .is_none_or(|it| it == "sig")
            .then(|| Self { id: text("kid").map(Into::into), key })
    }
}
