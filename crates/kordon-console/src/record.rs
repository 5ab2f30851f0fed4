//! A call as the audit log has it.

use jiff::Timestamp;
use kordon_wire::{Json, Object};
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub id: String,
    pub time: Timestamp,
    pub identity: String,
    pub client: String,
    pub session: String,
    pub method: String,
    pub server: String,
    pub tool: String,
    pub verdict: String,
    pub rule: String,
    pub reason: String,
    pub effect: String,
    pub targets: Vec<String>,
    pub vouched: Vec<String>,
    pub origins: Vec<Origin>,
    pub outcome: String,
    pub duration_us: Option<i64>,
    pub result_bytes: i64,
    pub detail: String,
    #[serde(skip)]
    whole: Object,
}

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Origin {
    pub value: String,
    pub first_seen: String,
}

impl Record {
    pub(crate) fn all(calls: Vec<Object>) -> Vec<Self> {
        calls.into_iter().map(Self::from).collect()
    }

    pub(crate) fn whole(&self) -> Json {
        self.whole.to_json()
    }

    pub(crate) fn arguments(&self) -> Json {
        self.whole.get("arguments").cloned().unwrap_or(Json::EMPTY_OBJECT)
    }

    /// `IDENTITY/CLIENT`, which is what can be suspended.
    pub(crate) fn caller(&self) -> String {
        format!("{}/{}", self.identity, self.client)
    }

    /// Whether it records what a person or a detection rule did to Kordon, and no call.
    pub(crate) fn is_by_operator(&self) -> bool {
        self.client == "operator" && self.method != "hook" && !self.method.contains('/')
    }

    /// The reason, less what its origins say too.
    pub(crate) fn why(&self) -> String {
        self.origins.iter().fold(self.reason.clone(), |reason, Origin { value, first_seen }| {
            reason.replace(&format!("; {value} first appeared in the result of {first_seen}"), "")
        })
    }

    /// The tool, or what else was asked for.
    pub(crate) fn action(&self) -> String {
        match self.method.as_str() {
            "tools/call" | "hook" => self.tool.clone(),
            method => format!("{method} {}", self.tool).trim_end().into(),
        }
    }

    /// One line on what it was aimed at.
    pub(crate) fn gist(&self) -> String {
        if !self.targets.is_empty() {
            return self.targets.join(", ");
        }
        if self.is_by_operator() {
            return self.reason.clone();
        }
        let members = self.whole.object("arguments");
        let member = |(key, value): (&str, &Json)| {
            format!("{key} {:.120}", value.as_str().unwrap_or(value.text().into()))
        };
        members.iter().take(4).map(member).collect::<Vec<_>>().join(", ")
    }

    /// What came of it, unless all went well.
    pub(crate) fn mishap(&self) -> Option<String> {
        (!matches!(&*self.outcome, "" | "ok" | "left_to_host"))
            .then(|| self.outcome.replace('_', " "))
    }

    pub(crate) fn duration(&self) -> String {
        match self.duration_us {
            None => String::new(),
            Some(..1000) => "<1 ms".into(),
            Some(micros @ ..1_000_000) => format!("{} ms", micros / 1000),
            Some(micros) => format!("{:.1} s", micros as f64 / 1e6),
        }
    }
}

impl From<Object> for Record {
    fn from(whole: Object) -> Self {
        Self { whole: whole.clone(), ..whole.to_json().decode().unwrap_or_default() }
    }
}
