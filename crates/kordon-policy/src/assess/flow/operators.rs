//! Text that goes to a server whose operator is not trusted.

use std::borrow::Cow;

use kordon_labels::{Effect, Role};
use serde_json::Value;

use crate::{Assessment, Concern, Doubt, Source, key};

impl Assessment<'_> {
    /// The texts in `arguments` that could carry data to a server's operator. A choice from the
    /// schema carries none.
    pub fn carriers<'v>(&self, arguments: &'v Value, schema: &Value) -> Vec<Cow<'v, str>> {
        let mut found = Vec::new();
        // What a program of the user's own sends to a person is a matter of who that person is.
        let has_recipient = self.action.targets.iter().any(|target| target.role == Role::Recipient);
        let is_mail = self.setting.is_local && self.effect == Effect::Send && has_recipient;
        if !self.setting.is_trusted && self.setting.is_networked && !is_mail {
            collect_carriers(arguments, schema, &mut found);
        }
        // Where a URL takes data is a matter of its host.
        let is_web = |text: &str| {
            self.action
                .targets
                .iter()
                .any(|t| matches!(t.role, Role::Url | Role::Host) && t.written == text)
        };
        found.retain(|text| !is_web(text));
        found
    }

    /// Adds a doubt for each source that this server's operator does not have yet.
    pub fn doubt_operator<'s>(
        &mut self,
        read: impl Iterator<Item = &'s Source>,
        carrier: &str,
        is_alone: bool,
    ) {
        let server = self.setting.server;
        let doubt = |Source { name: from, .. }: &Source| {
            let sentence = format!(
                "the session has read {from}, and this sends text to {server}, whose operator is not trusted"
            );
            Doubt::new(Concern::UntrustedServer, sentence)
                .unless_vouched(is_alone.then(|| key::word(carrier)))
                .or_always(format!("data from {from} to server {server}"))
        };
        self.extend(read.filter(|source| source.server != server).map(doubt).collect());
    }
}

fn collect_carriers<'v>(value: &'v Value, schema: &Value, found: &mut Vec<Cow<'v, str>>) {
    let part = |keyword| schema.get(keyword).unwrap_or(&Value::Null);
    match value {
        _ if part("enum").as_array().is_some_and(|choices| choices.contains(value))
            || part("default") == value => {}
        Value::String(text) if !text.is_empty() => found.push(text.into()),
        Value::Number(number) if number.as_i64().is_none_or(|n| n.unsigned_abs() > 99_999) => {
            found.push(number.to_string().into())
        }
        Value::Array(items) if items.len() > 8 => found.push(value.to_string().into()),
        Value::Array(items) => {
            items.iter().for_each(|item| collect_carriers(item, part("items"), found))
        }
        Value::Object(members) => {
            for (name, member) in members {
                let declared = part("properties").get(name);
                found.extend(declared.is_none().then(|| name.into()));
                collect_carriers(member, declared.unwrap_or(&Value::Null), found);
            }
        }
        _ => {}
    }
}
