//! What a server asks for in `WWW-Authenticate`.

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use serde::{Deserialize, Serialize};
use url::Url;

/// The parameters of the `Bearer` challenge.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Challenge {
    pub resource_metadata: Option<Url>,
    pub scopes: Vec<String>,
    pub lacks_scope: bool,
}

impl Challenge {
    pub fn of(headers: &HeaderMap) -> Self {
        let (mut challenge, mut is_bearer) = (Self::default(), false);
        let values = headers.get_all(WWW_AUTHENTICATE).iter();
        for item in values.flat_map(|value| items(&String::from_utf8_lossy(value.as_bytes()))) {
            let (before, value) = item.split_once('=').unzip();
            let mut words = before.unwrap_or(&item).split_whitespace();
            let name = value.and_then(|_| words.next_back()).map(str::to_ascii_lowercase);
            if let Some(scheme) = words.next() {
                is_bearer = scheme.eq_ignore_ascii_case("bearer");
            }
            let value = value.unwrap_or_default().trim();
            match name.as_deref().filter(|_| is_bearer) {
                Some("resource_metadata") => challenge.resource_metadata = value.parse().ok(),
                Some("scope") => {
                    challenge.scopes = value.split_whitespace().map(Into::into).collect()
                }
                Some("error") => challenge.lacks_scope = value == "insufficient_scope",
                _ => {}
            }
        }
        challenge
    }
}

/// Splits at the commas outside quotes, and takes the quotes off.
fn items(header: &str) -> Vec<String> {
    let (mut items, mut item, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = header.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => item.extend(characters.next()),
            ',' if !is_quoted => items.push(std::mem::take(&mut item)),
            _ => item.push(character),
        }
    }
    items.push(item);
    items
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(header: &str) -> Challenge {
        Challenge::of(&HeaderMap::from_iter([(WWW_AUTHENTICATE, header.parse().unwrap())]))
    }

    #[test]
    fn only_the_bearer_challenge_counts() {
        let challenge = parse(
            r#"Basic realm="x", scope=no, bearer Error = insufficient_scope,scope="a b", resource_metadata="https://example.com/m?a=b,c", DPoP scope="no""#,
        );
        assert_eq!(challenge.scopes, ["a", "b"]);
        assert_eq!(challenge.resource_metadata.unwrap().query(), Some("a=b,c"));
        assert!(challenge.lacks_scope);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn quoted_text_never_becomes_a_parameter(text in r#"([ -~]|, scope="x"|\\|"){0,12}"#) {
            let quoted = text.replace('\\', r"\\").replace('"', r#"\""#);
            let challenge = parse(&format!(r#"Bearer scope="a", error_description="{quoted}""#));
            prop_assert_eq!(challenge, Challenge { scopes: vec!["a".into()], ..Challenge::default() });
        }
    }
}
