//! The strict check, the envelope and the framing, by example and by property.
#![cfg(test)]

use bytes::Bytes;
use kordon_wire::framing::{Frame, LineDecoder, SseDecoder};
use kordon_wire::header::{self, MirroredArguments};
use kordon_wire::{Json, JsonError, MAX_MESSAGE_BYTES, Message, RpcError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn json(text: &str) -> Result<Json, JsonError> {
    Json::parse(text.to_owned())
}

fn message(text: &str) -> Result<Message, kordon_wire::Malformed> {
    Message::parse(text.to_owned().into())
}

#[test]
fn a_message_is_forwarded_as_it_was_written() {
    let text =
        r#"{"jsonrpc":"2.0","id":18446744073709551617,"result":{"z":1e999,"a":[0.10,"\ud83d"]}}"#;
    assert_eq!(message(text).unwrap().encode("", ""), text.as_bytes());
}

#[test]
fn duplicate_keys_are_found_at_any_depth_and_in_any_spelling() {
    assert!(json(r#"[{"a":1},{"a":{"a":2}}]"#).is_ok());
    assert_eq!(json(r#"[{"x":{"a":1,"\u0061":2}}]"#), Err(JsonError::DuplicateKey("a".into())));
}

#[test]
fn nesting_stops_at_128() {
    let nested = |depth| json(&("[".repeat(depth) + &"]".repeat(depth)));
    assert!(nested(128).is_ok());
    assert_eq!(nested(129), Err(JsonError::TooDeep));
    assert_eq!(nested(1_000_000), Err(JsonError::TooDeep));
}

#[test]
fn digests_ignore_layout_but_not_digits() {
    let digest = |text| json(text).unwrap().digest();
    assert_eq!(digest(r#"{"a":"é","b":[1]}"#), digest(r#"{ "b": [ 1 ], "a": "\u00e9" }"#));
    assert_ne!(digest("9007199254740993"), digest("9007199254740992"));
    assert_ne!(digest(r#""1""#), digest("1"));
}

#[test]
fn a_refused_message_still_names_its_id() {
    for (text, code, is_response) in [
        (r#"{"result":{"x":NaN},"jsonrpc":"2.0","id":"7"}"#, RpcError::PARSE, true),
        (r#"{"jsonrpc":"2.0","id":"7","result":{"content":["#, RpcError::PARSE, true),
        (r#"{"jsonrpc":"2.0","id":"7","method":"a","method":"b"}"#, RpcError::PARSE, false),
        (r#"{"jsonrpc":"1.0","id":"7","method":"ping"}"#, RpcError::INVALID_REQUEST, false),
        (
            r#"{"jsonrpc":"2.0","id":"7","method":"a","params":[]}"#,
            RpcError::INVALID_REQUEST,
            false,
        ),
    ] {
        let refusal = message(text).unwrap_err();
        assert_eq!(refusal.id, Some("7".into()), "{text}");
        assert_eq!((refusal.error.code(), refusal.is_response), (code, is_response), "{text}");
    }
}

#[test]
fn a_frame_is_refused_one_byte_past_the_limit() {
    let (head, tail) = (r#"{"result":{"t":""#, r#""},"jsonrpc":"2.0","id":9}"#);
    let parse = |size: usize| {
        let mut frame = Frame::default();
        frame.push(head.into());
        frame.push(vec![b'x'; size - head.len() - tail.len()].into());
        frame.push(tail.into());
        frame.parse()
    };
    assert!(parse(MAX_MESSAGE_BYTES).is_ok());
    assert_eq!(parse(MAX_MESSAGE_BYTES + 1).unwrap_err().id, Some(9.into()));
}

#[test]
fn mirrored_arguments_must_match_and_be_plain_properties() {
    let marked = json!({"type": "string", "x-mcp-header": "Region"});
    let mirrored = MirroredArguments::of_schema(&json!({"properties": {"r": marked}})).unwrap();
    let arguments = Json::from(json!({"r": "Zürich"}));
    let headers = mirrored.headers(&arguments).collect();
    assert!(mirrored.check(&headers, &arguments).is_ok());
    assert!(mirrored.check(&headers, &json!({"r": "Bern"}).into()).is_err());
    assert!(mirrored.check(&headers, &Json::EMPTY_OBJECT).is_err());
    for invalid in [
        json!({"properties": {"r": {"items": marked}}}),
        json!({"properties": {"a": marked, "b": marked}}),
        json!({"properties": {"r": {"type": "number", "x-mcp-header": "N"}}}),
        json!({"properties": {"r": {"type": "string", "x-mcp-header": "a b"}}}),
    ] {
        assert!(MirroredArguments::of_schema(&invalid).is_err(), "{invalid}");
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = || r#"[a-c"\\\n\t{}\[\],:é😀 ]{0,24}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::btree_map(text(), inner, 0..5).prop_map(Value::from_iter),
        ]
    })
}

fn rebuilt(value: &Json) -> Json {
    match value.to_object() {
        Some(mut object) => {
            object.edit_each(|_, value| Some(rebuilt(value)));
            object.into()
        }
        None if value.is_array() => value.items().map(|item| rebuilt(&item)).collect(),
        None => value.clone(),
    }
}

fn in_pieces<T>(
    text: &str,
    size: usize,
    mut decode: impl FnMut(&mut Bytes) -> Option<T>,
) -> Vec<T> {
    let mut found = Vec::new();
    for piece in text.as_bytes().chunks(size) {
        let mut piece = Bytes::copy_from_slice(piece);
        found.extend(std::iter::from_fn(|| decode(&mut piece)));
    }
    found
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn reading_agrees_with_serde_json(value in any_value(), pretty: bool) {
        let parsed = json(&if pretty { format!("{value:#}\n") } else { value.to_string() }).unwrap();
        prop_assert!(!parsed.text().contains('\n'));
        prop_assert_eq!(parsed.to_value(), value.clone());
        prop_assert_eq!(rebuilt(&parsed).to_string(), value.to_string());
    }

    #[test]
    fn escapes_are_read_alike_wherever_a_block_ends(
        text in r#""(a{0,70}(\\[\\"n/t]|\\u00e9|\\ud83d\\ude00|я){0,40}){0,4}(\\x|\\u12|")?a{0,70}""#,
    ) {
        let expected = serde_json::from_str::<String>(&text).ok();
        let in_list = json(&format!("[{text},1]")).ok().and_then(|list| list.items().next());
        prop_assert_eq!(in_list.map(|item| item.as_str().unwrap().into_owned()), expected);
    }

    #[test]
    fn damaged_text_is_judged_as_serde_json_judges_it(
        value in any_value(),
        at: prop::sample::Index,
        byte in prop::sample::select(b"\"\\{}[],:0-.eu \n\x01\x0c\xff".to_vec()),
    ) {
        let mut text = value.to_string().into_bytes();
        *at.get_mut(&mut text) = byte;
        let reference = std::str::from_utf8(&text)
            .is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
        let ours = Json::parse(text);
        prop_assert!(!reference || matches!(ours, Ok(_) | Err(JsonError::DuplicateKey(_))));
        prop_assert!(reference || ours.is_err());
    }

    #[test]
    fn frames_do_not_depend_on_how_the_stream_is_cut(
        values in prop::collection::vec(any_value(), 0..4),
        size in 1..40usize,
        end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
    ) {
        let read = |frame: &Frame| serde_json::from_slice::<Value>(frame.text()).unwrap();

        let stream: String = values.iter().map(|value| format!("{value}\r\n\n")).collect();
        let mut decoder = LineDecoder::default();
        let lines = in_pieces(&stream, size, |piece| decoder.decode(piece));
        prop_assert_eq!(&lines.iter().map(read).collect::<Vec<_>>(), &values);

        let event = |value| format!(": hi\nid: 4\ndata:{}\n\n", format!("{value:#}").replace('\n', "\ndata: "));
        let stream = values.iter().map(event).collect::<String>().replace('\n', end);
        let mut decoder = SseDecoder::default();
        let events = in_pieces(&stream, size, |piece| decoder.decode(piece));
        prop_assert_eq!(&events.iter().map(|event| read(&event.data)).collect::<Vec<_>>(), &values);
    }

    #[test]
    fn rewriting_strings_changes_values_and_nothing_else(value in any_value()) {
        fn shouted(value: &Value) -> Value {
            match value {
                Value::String(text) => text.to_uppercase().into(),
                Value::Array(items) => items.iter().map(shouted).collect(),
                Value::Object(members) => members.iter().map(|(key, value)| (key, shouted(value))).collect(),
                other => other.clone(),
            }
        }
        let parsed = json(&format!("{value:#}")).unwrap();
        let rewritten = parsed.rewrite_strings(|_, text| Some(text.to_uppercase()));
        prop_assert_eq!(rewritten.unwrap_or(parsed).to_value(), shouted(&value));
    }

    #[test]
    fn any_text_survives_a_header(text in r"(=\?base64\?)?\PC{0,12}[ \n]?(\?=)?") {
        let value = header::encode(&text);
        prop_assert_eq!(header::decode(&value), Some(text.into()));
    }
}

#[test]
fn a_fold_can_leave_out_the_tail_of_every_array() {
    use kordon_wire::Node;
    let json = Json::parse(r#"{"a":[[1,2,[3]],4,{"b":"]"},5],"c":6}"#).unwrap();
    let literals = json.fold_first(2, |node: Node<'_, String>| match node {
        Node::String(text) => text.into(),
        Node::Literal(text) => text.into(),
        Node::Array(items) => items.concat(),
        Node::Object(members) => members.into_iter().map(|(_, text)| text).collect(),
    });
    assert_eq!(literals, "1246");
}
