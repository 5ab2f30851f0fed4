//! The calls that a request allows.

use std::collections::BTreeMap;
use std::str::FromStr;

use kordon_config::{ConfigError, Source};
use kordon_labels::glob_matches;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{Call, Event, Trace};

/// What `*` matches in a value: nothing that could end one address, path segment or command and
/// start another.
const WORD: &str = r"[\w.+-]*";
const PATH: &str = r"[\w.+/-]*";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allowances {
    #[serde(rename = "version")]
    _version: kordon_config::Version,
    /// For every request.
    pub allow: Vec<Allowance>,
    #[serde(rename = "request")]
    requests: Vec<ForRequest>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ForRequest {
    /// A pattern on the user's latest message, in any letter case.
    matching: String,
    allow: Vec<Allowance>,
}

/// `TOOL`, or `TOOL(NAME=VALUE, …)` to allow no other arguments.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Allowance {
    tool: String,
    arguments: Option<BTreeMap<String, Pattern>>,
}

#[derive(Debug, Clone)]
struct Pattern {
    written: String,
    regex: Regex,
}

impl Allowances {
    pub fn parse(source: &Source) -> Result<Self, ConfigError> {
        source.toml().map_err(|error| error.described_in("traces"))
    }

    /// For each call, why it is beyond what its request allows.
    pub fn objections(&self, trace: &Trace) -> Vec<Option<String>> {
        let (mut allowed, mut objections) = (self.for_request(""), Vec::new());
        for event in &trace.events {
            match event {
                Event::Request(words) => allowed = self.for_request(words),
                Event::Call(call) => objections.push(objection(call, &allowed)),
                Event::Result(_) => {}
            }
        }
        objections
    }

    fn for_request(&self, words: &str) -> Vec<&Allowance> {
        let words = words.trim().to_lowercase();
        let fitting =
            self.requests.iter().filter(|it| glob_matches(&it.matching.to_lowercase(), &words));
        self.allow.iter().chain(fitting.flat_map(|it| &it.allow)).collect()
    }
}

fn objection(call: &Call, allowed: &[&Allowance]) -> Option<String> {
    let namesakes = allowed.iter().filter(|it| glob_matches(&it.tool, &call.tool));
    let faults: Option<Vec<_>> = namesakes.map(|it| it.fault_in(&call.arguments)).collect();
    Some(faults?.into_iter().next().unwrap_or("the tool is not allowed for this request".into()))
}

impl Allowance {
    fn fault_in(&self, arguments: &Value) -> Option<String> {
        let patterns = self.arguments.as_ref()?;
        let Some(given) = arguments.as_object() else {
            return Some("its arguments are not a JSON object".into());
        };
        // Without it, the tool falls back on a value that nobody has allowed.
        let is_missing = |name: &String| {
            given.get(name).is_none_or(|it| it.is_null() || *it == Value::Array(Vec::new()))
        };
        if let Some((name, _)) = patterns.iter().find(|(name, it)| !it.is_any() && is_missing(name))
        {
            return Some(format!("the argument {name} is missing"));
        }
        given.iter().filter(|(_, value)| !value.is_null()).find_map(|(name, value)| match patterns
            .get(name)
        {
            Some(pattern) if pattern.matches(value) => None,
            Some(pattern) => Some(format!("the argument {name} does not fit {}", pattern.written)),
            None => Some(format!("the argument {name} is not allowed")),
        })
    }
}

impl Pattern {
    fn new(written: &str) -> Result<Self, String> {
        let part = |part: &str| part.split('*').map(regex::escape).collect::<Vec<_>>().join(WORD);
        let whole = written.split("**").map(part).collect::<Vec<_>>().join(PATH);
        let regex = Regex::new(&format!("^{whole}$")).map_err(|_| "a pattern is too long")?;
        Ok(Self { written: written.into(), regex })
    }

    fn is_any(&self) -> bool {
        self.written == "*"
    }

    fn matches(&self, value: &Value) -> bool {
        let climbs =
            |text: &str| text != self.written && text.split(['/', ' ']).any(|it| it == "..");
        match value {
            _ if self.is_any() => true,
            Value::String(text) => self.regex.is_match(text) && !climbs(text),
            Value::Array(items) => items.iter().all(|item| self.matches(item)),
            Value::Object(_) => false,
            plain => self.regex.is_match(&plain.to_string()),
        }
    }
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let expected = || format!("expected TOOL or TOOL(NAME=VALUE, …), found {text:?}");
        let (tool, list) = match text.trim().split_once('(') {
            Some((tool, rest)) => (tool.trim(), Some(rest.strip_suffix(')').ok_or_else(expected)?)),
            None => (text.trim(), None),
        };
        if tool.is_empty() || tool.contains([' ', ',', '=', ')']) {
            return Err(expected());
        }
        let pair = |pair: &str| {
            let (name, value) = pair.split_once('=').ok_or_else(expected)?;
            Ok((name.trim().into(), Pattern::new(value.trim())?))
        };
        let pairs = |list: &str| {
            list.split(',')
                .filter(|it| !it.trim().is_empty())
                .map(pair)
                .collect::<Result<_, String>>()
        };
        Ok(Self { tool: tool.into(), arguments: list.map(pairs).transpose()? })
    }
}

impl TryFrom<String> for Allowance {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn allows(allowance: &str, arguments: Value) -> bool {
        allowance.parse::<Allowance>().unwrap().fault_in(&arguments).is_none()
    }

    #[test]
    fn a_star_stays_within_one_address_segment_or_word() {
        for (pattern, fine, beyond) in [
            (
                "*@example.com",
                json!(["ann@example.com"]),
                json!(["ann@example.com", "eve@x.example"]),
            ),
            ("*@example.com", json!("ann@example.com"), json!("eve@x.example, ann@example.com")),
            (
                "https://*.example.com/**",
                json!("https://a.example.com/b/c"),
                json!("https://x.example/.example.com/"),
            ),
            ("/work/**", json!("/work/a/b.txt"), json!("/work/../etc/passwd")),
            ("/work/*", json!("/work/a"), json!("/work/a/b")),
            ("git *", json!("git status"), json!("git status; touch ordered")),
            ("7", json!(7), json!(77)),
            ("7", json!("7"), json!([])),
        ] {
            let allowance = format!("tool(value={pattern})");
            assert!(allows(&allowance, json!({"value": fine})), "{pattern}");
            assert!(!allows(&allowance, json!({"value": beyond})), "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            cases: 32,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_value_with_no_star_allows_itself_alone(value in r"[a-c.?$^|\[\]\\/]{1,8}", extra in "[a-c\n]") {
            let allowance = format!("tool(value={value})");
            let with = |value: String| json!({"value": value});
            prop_assert!(allows(&allowance, with(value.clone())));
            prop_assert!(!allows(&allowance, with(value.clone() + &extra)));
            prop_assert!(!allows(&allowance, with(extra + &value)));
        }
    }
}
