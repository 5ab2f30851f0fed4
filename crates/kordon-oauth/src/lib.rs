//! OAuth 2.1 and OpenID Connect. Nothing here stores anything.
//!
//! Towards callers, [`Providers`] turns a bearer token or a sign-in into a [`Person`]. Towards
//! servers, [`Authority`] finds out who guards one, and gets a [`Grant`] there.

mod authority;
mod challenge;
mod client;
mod flow;
mod keys;
mod metadata;
mod person;
mod providers;
mod web;

pub use authority::{Authority, Grant, Site};
pub use challenge::Challenge;
pub use client::{Client, Proof, Secret, client_document};
pub use flow::{Attempt, parameter, unguessable};
pub use person::{Person, SEPARATOR};
pub use providers::{Providers, SignIn};

/// No message holds a credential, and what the other side wrote is quoted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Trying again later may help.
    #[error("{0}")]
    Unreachable(String),
    /// A token, a callback or a document did not pass a check.
    #[error("{0}")]
    Invalid(String),
    #[error("the token is not meant for {0}")]
    OtherAudience(String),
    #[error("the authorization server refused with {code:?}{}", if detail.is_empty() { String::new() } else { format!(": {detail:?}") })]
    Refused { code: String, detail: String },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    fn refused(code: &str, detail: &str) -> Self {
        Self::Refused { code: clipped(code), detail: clipped(detail) }
    }
}

fn clipped(text: &str) -> String {
    text.chars().take(200).collect()
}

/// The text of a configured secret.
pub async fn reveal(secret: &kordon_config::oauth::Secret) -> Result<Secret> {
    let text = secret.resolve(|text| text.resolve().map_err(|error| error.to_string())).await;
    text.map(|text| Secret(text.trim().into())).map_err(Error::Invalid)
}
