//! What the journal keeps of a call: keys in order, no credentials, and long content as its start
//! and a digest.

use std::borrow::Cow;

use kordon_inspect::{is_secret_name, redact};
use kordon_wire::{Json, Node, Object};

const MAX_TEXT: usize = 400;
/// Secrets are looked for this far in, so that none is cut in two and then missed.
const SEARCHED: usize = 8 << 10;
const MAX_ENTRIES: usize = 50;
const MAX_VALUE: usize = 16 << 10;

pub(super) fn of_text(text: &str) -> Cow<'_, str> {
    of_length(text, MAX_TEXT)
}

pub(super) fn of_length(text: &str, most: usize) -> Cow<'_, str> {
    let start = |text: &'_ str, length| text.floor_char_boundary(length);
    let safe = redact(text.get(..start(text, SEARCHED)).unwrap_or_default());
    if safe.len() <= most && text.len() <= SEARCHED {
        return safe;
    }
    let kept = safe.get(..start(&safe, most)).unwrap_or_default();
    let digest = blake3::hash(text.as_bytes()).to_hex();
    format!("{kept}… [{} bytes, blake3 {:.32}]", text.len(), digest.as_str()).into()
}

pub(super) fn of_arguments(arguments: &Json) -> Json {
    with_texts_up_to(arguments, MAX_TEXT)
}

/// A person cannot judge code or a message from its first lines.
pub(super) fn for_question(arguments: &Json) -> Json {
    with_texts_up_to(arguments, SEARCHED / 2)
}

fn with_texts_up_to(arguments: &Json, most: usize) -> Json {
    arguments.fold_first(MAX_ENTRIES + 1, |node: Node<'_, Json>| {
        let value = match node {
            Node::String(text) => return of_length(&text, most).as_ref().into(),
            Node::Literal(text) => {
                let short = (text.len() <= MAX_TEXT).then(|| Json::parse(text.to_owned()).ok());
                return short.flatten().unwrap_or_else(|| of_text(text).as_ref().into());
            }
            Node::Array(items) => {
                let more = (items.len() > MAX_ENTRIES).then_some("… [more]");
                items.into_iter().take(MAX_ENTRIES).chain(more.map(Json::from)).collect()
            }
            Node::Object(members) => of_members(members).to_json(),
        };
        if value.as_bytes().len() > MAX_VALUE {
            of_text(value.text()).as_ref().into()
        } else {
            value
        }
    })
}

fn of_members(mut members: Vec<(Cow<'_, str>, Json)>) -> Object {
    members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    // Lists of headers and variables spell a credential as {"name": "API_KEY", "value": …}.
    let names_secret = members.iter().any(|(key, value)| {
        matches!(&**key, "name" | "key") && value.as_str().is_some_and(|name| is_secret_name(&name))
    });
    let more = members.len().saturating_sub(MAX_ENTRIES);
    let mut object = Object::new();
    for (key, value) in members.into_iter().take(MAX_ENTRIES) {
        let is_secret = is_secret_name(&key) || (names_secret && key == "value");
        object.set(of_text(&key).into_owned(), if is_secret { "[masked]".into() } else { value });
    }
    if more > 0 { object.with("…", format!("[{more} more]")) } else { object }
}
