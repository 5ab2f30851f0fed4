//! The OpenID Connect providers that vouch for callers.

use std::collections::HashMap;
use std::sync::Arc;

use kordon_config::Config;
use kordon_config::oauth::Provider;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::keys::KeyRing;
use crate::metadata::{has, is_same_issuer};
use crate::person::Claims;
use crate::{Attempt, Client, Error, Person, Proof, Result, reveal, unguessable};

/// Keeps the providers' keys. Each call is given the configuration, so it follows a reload.
#[derive(Debug, Default)]
pub struct Providers(Mutex<HashMap<IssuerAndHosts, Arc<KeyRing>>>);

type IssuerAndHosts = (Url, Vec<String>);

/// A sign-in that is under way. What holds for an [`Attempt`] holds for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignIn {
    pub attempt: Attempt,
    pub provider: String,
    nonce: String,
}

impl Providers {
    /// The holder of an access token for this gateway's `/mcp`, followed by `suffix`.
    pub async fn verify(&self, config: &Config, token: &str, suffix: &str) -> Result<Person> {
        // Until they are verified, the claims only choose whose keys to try.
        let unverified = jsonwebtoken::dangerous::insecure_decode_claims::<Claims>(token);
        let unverified = unverified.map_err(|_| Error::invalid("the token is not a JWT"))?;
        let issuer = unverified.get("iss").and_then(Value::as_str).unwrap_or_default();
        let mut verdict = Err(Error::invalid("the token's issuer is not among the providers"));
        for (name, provider) in &config.providers {
            let audience = provider.audience(&config.serve, suffix);
            if let Some(audience) = audience.filter(|_| is_same_issuer(issuer, &provider.issuer.0))
            {
                verdict = self.ring(provider).verify(token, &audience).await.and_then(|claims| {
                    match claims.contains_key("cnf") {
                        true => Err(Error::invalid(
                            "the token is bound to a key, so it is no bearer token",
                        )),
                        false => Person::of(name, provider, &claims),
                    }
                });
            }
            if verdict.is_ok() {
                break;
            }
        }
        verdict
    }

    pub async fn begin_sign_in(
        &self,
        name: &str,
        provider: &Provider,
        client: &Client,
        redirect: &Url,
    ) -> Result<SignIn> {
        let (ring, nonce) = (self.ring(provider), unguessable()?);
        let server = &ring.published().await?.metadata;
        let optional = ["profile", "email", "groups"]
            .into_iter()
            .filter(|scope| has(&server.scopes_supported, scope));
        let scope = ["openid"].into_iter().chain(optional).collect::<Vec<_>>().join(" ");
        let attempt = Attempt::begin(
            &ring.web,
            server,
            client,
            redirect,
            &[("scope", &scope), ("nonce", &nonce)],
        )?;
        Ok(SignIn { attempt, provider: name.into(), nonce })
    }

    /// Who signed in, given the query of the callback.
    pub async fn finish_sign_in(
        &self,
        sign_in: SignIn,
        provider: &Provider,
        client: &Client,
        query: &str,
    ) -> Result<Person> {
        let ring = self.ring(provider);
        let server = &ring.published().await?.metadata;
        let tokens = sign_in.attempt.finish(&ring.web, server, client, query, "").await?;
        let token =
            tokens.id_token.ok_or_else(|| Error::invalid("the provider gave no ID token"))?;
        let claims = ring.verify(&token.0, &client.id).await?;
        let is_ours = claims.get("nonce").is_some_and(|nonce| *nonce == sign_in.nonce)
            && claims.get("azp").is_none_or(|party| *party == client.id);
        if !is_ours {
            return Err(Error::invalid("the ID token belongs to another sign-in"));
        }
        Person::of(&sign_in.provider, provider, &claims)
    }

    fn ring(&self, Provider { issuer, hosts, .. }: &Provider) -> Arc<KeyRing> {
        let mut rings = self.0.lock();
        let ring = rings.entry((issuer.0.clone(), hosts.clone()));
        ring.or_insert_with(|| KeyRing::new(&issuer.0, hosts).into()).clone()
    }
}

impl Client {
    /// The client that the provider's table names, if it names one.
    pub async fn at(provider: &Provider) -> Result<Option<Self>> {
        let secret = match &provider.client_secret {
            Some(secret) => Some(Proof::Secret(reveal(secret).await?)),
            None => None,
        };
        Ok(provider.client_id.as_ref().map(|id| Self::new(id, secret)))
    }
}
