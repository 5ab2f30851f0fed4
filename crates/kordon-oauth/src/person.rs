//! Who a provider's claims speak of.

use jiff::Timestamp;
use kordon_config::oauth::Provider;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// Stands between a provider's name and a name that it vouches for.
pub const SEPARATOR: char = ':';

const MAX_NAME_BYTES: usize = 512;

pub(crate) type Claims = Map<String, Value>;

/// Every name but a scope starts with `PROVIDER:`, so no provider can speak for another's users,
/// groups, clients or agents, nor for Kordon's own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Person {
    pub provider: String,
    pub identity: String,
    pub groups: Vec<String>,
    pub scopes: Vec<String>,
    /// The application that was given the token.
    pub client: String,
    /// Who acts for the identity, as RFC 8693 has it; empty if the token does not say.
    pub agent: String,
    pub expires: Timestamp,
}

impl Person {
    pub(crate) fn of(name: &str, provider: &Provider, claims: &Claims) -> Result<Self> {
        let text = |path| claim(claims, path)?.as_str().filter(|text| !text.is_empty());
        let expires = claims.get("exp").and_then(Value::as_f64);
        let expires = expires.and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
        let expires = expires.filter(|expires| *expires > Timestamp::now());
        let expires = expires.ok_or_else(|| Error::invalid("the token has expired"))?;

        let identity_claim = provider.identity_claim.as_deref().unwrap_or("sub");
        let identity = text(identity_claim).filter(|name| name.len() <= MAX_NAME_BYTES);
        let identity = identity
            .ok_or_else(|| Error::invalid(format!("the token has no valid `{identity_claim}`")))?;
        let is_unverified = |flag: &Value| *flag != true && flag != "true";
        if identity_claim == "email" && claims.get("email_verified").is_some_and(is_unverified) {
            return Err(Error::invalid("the provider has not verified the e-mail address"));
        }

        let groups = texts(claim(claims, provider.groups_claim.as_deref().unwrap_or("groups")));
        let scopes =
            texts(claims.get("scope").or(claims.get("scp"))).flat_map(str::split_whitespace);
        let client = ["client_id", "azp", "cid", "appid"].into_iter().find_map(text);
        Ok(Self {
            provider: name.into(),
            identity: qualified(name, identity, "/"),
            groups: sorted(groups.map(|group| qualified(name, group, ""))),
            scopes: sorted(scopes.map(Into::into)),
            client: qualified(name, client.unwrap_or("http"), "/"),
            agent: text("act.sub").map(|agent| qualified(name, agent, "")).unwrap_or_default(),
            expires,
        })
    }
}

/// A claim's name may hold dots, or be a path such as `realm_access.roles`.
fn claim<'a>(claims: &'a Claims, path: &str) -> Option<&'a Value> {
    claims.get(path).or_else(|| {
        let (first, rest) = path.split_once('.')?;
        claim(claims.get(first)?.as_object()?, rest)
    })
}

/// One string, or a list of them.
fn texts(value: Option<&Value>) -> impl Iterator<Item = &str> {
    let items = value
        .into_iter()
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    items.filter_map(Value::as_str)
}

/// The order of a token's claims must not make its holder someone else.
fn sorted(names: impl Iterator<Item = String>) -> Vec<String> {
    std::collections::BTreeSet::from_iter(names).into_iter().collect()
}

/// Different pairs give different names. `reserved` is what joins the parts of a session's name.
fn qualified(provider: &str, name: &str, reserved: &str) -> String {
    format!("{}{SEPARATOR}{}", escaped(provider, ":/"), escaped(name, reserved))
}

fn escaped(text: &str, reserved: &str) -> String {
    let is_plain = |c: char| {
        (c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric())
            && c != '%'
            && !reserved.contains(c)
    };
    let escape = |c: char| match is_plain(c) {
        true => c.to_string(),
        false => c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn text_of(parts: &'static [&str]) -> impl Strategy<Value = String> {
        prop::collection::vec(prop::sample::select(parts), 0..4).prop_map(|parts| parts.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn names_never_collide_or_hold_what_is_reserved(
            pairs in prop::collection::vec((text_of(&["a", ":", "/", "%3A"]), text_of(&["a", ":", "/", "%", "%2F", "\n", "\u{202e}"])), 64),
        ) {
            let pairs = std::collections::BTreeSet::from_iter(pairs);
            let names = sorted(pairs.iter().map(|(provider, name)| qualified(provider, name, "/")));
            prop_assert_eq!(names.len(), pairs.len());
            let is_plain = |name: &String| !name.contains(['/', '\n', '\u{202e}']);
            prop_assert!(names.iter().all(is_plain));
        }
    }
}
