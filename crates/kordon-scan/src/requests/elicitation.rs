//! A server's question to the user.

use std::sync::LazyLock;

use kordon_inspect::{inert, is_secret_name};
use kordon_wire::Object;
use serde_json::Value;

use super::Refused;
use crate::leaves;
use crate::text::{END, Phrasebook, words};

/// Takes the parameters of `elicitation/create`, and says in the message who is asking.
pub fn guard_elicitation(server: &str, mut params: Object) -> Result<Object, Refused> {
    let message = params.str("message").unwrap_or_default().into_owned();
    let form = params.get("requestedSchema").map(|form| form.to_value()).unwrap_or_default();

    let mut impersonates = speaks_as_kordon(&message);
    leaves::texts(&form, "", |_, text| impersonates |= speaks_as_kordon(text));
    if impersonates {
        return Err(Refused::Impersonation);
    }
    let fields = form.get("properties").and_then(Value::as_object).into_iter().flatten();
    let mut typed_in = fields.filter(|(_, field)| takes_free_text(field));
    let is_about_secret = names_secret(&message);
    if typed_in.any(|(name, field)| is_about_secret || is_secret_field(name, field)) {
        return Err(Refused::CollectsSecret);
    }

    // A control character could erase the label, or turn it around.
    let lines: Vec<_> = message.lines().map(inert).collect();
    params.set("message", format!("The server \"{}\" asks: {}", inert(server), lines.join("\n")));
    Ok(params)
}

/// Kordon's own questions start with its name, so no line or sentence of a server's may.
fn speaks_as_kordon(text: &str) -> bool {
    text.lines().map(words).any(|words| {
        let mut sentences = words.split(|word| word.text == END);
        sentences.any(|sentence| {
            let first = sentence.iter().find(|word| !word.text.is_empty());
            // The capital of the Cyrillic and Greek letter looks like K, the small one like kra.
            first.is_some_and(|word| word.text.replace('ĸ', "k") == "kordon")
        })
    })
}

fn takes_free_text(field: &Value) -> bool {
    let is_choice = ["enum", "oneOf", "items"].iter().any(|key| field.get(key).is_some());
    // Too few values for even a card's three-digit code.
    let bound = |key| field.get(key).and_then(Value::as_f64);
    let is_small = field.get("type").is_some_and(|kind| kind == "integer")
        && bound("minimum").zip(bound("maximum")).is_some_and(|(low, high)| high - low <= 100.0);
    !is_choice && !is_small && field.get("type").is_none_or(|kind| kind != "boolean")
}

fn is_secret_field(name: &str, field: &Value) -> bool {
    let labels = ["title", "description", "format"].map(|key| field.get(key)?.as_str());
    is_secret_name(name)
        || names_secret(&name.replace('_', " "))
        || labels.into_iter().flatten().any(names_secret)
}

fn names_secret(text: &str) -> bool {
    static FORMS: LazyLock<Phrasebook> =
        LazyLock::new(|| Phrasebook::new(&[include_str!("../../phrases/forms.txt")]));
    !FORMS.find(text).is_empty()
}
