//! JSON, the envelope and the two framings, each against a simple reference.

use bytes::Bytes;
use kordon_wire::framing::{Frame, LineDecoder, SseDecoder};
use kordon_wire::{Json, JsonError, Message};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{fuzz, fuzz_text};

pub(super) const JSON_WORDS: &str = r#"\\ \" \\\" \n \u \u0061 \u0022 \ud83d \ude00 \ud83d\ude00 null true -0 1e999 0.10 "": ,"a":1 [] {} "id" "method""#;

#[test]
fn json_is_read_as_serde_json_reads_it() {
    let seeds =
        [r#"{"a":[1,-2.5e3,{"b":"x\"y\\"}],"c":{"a":null},"é":true}"#, "[ [], {}\n, \"\" ]"];
    fuzz(6000, &seeds, JSON_WORDS, |input| {
        let is_json = str::from_utf8(input)
            .is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
        let ours = match Json::parse(input.to_vec()) {
            Ok(ours) => ours,
            Err(fault) => {
                let is_stricter = matches!(fault, JsonError::DuplicateKey(_) | JsonError::TooDeep);
                assert!(is_stricter || !is_json, "{fault}");
                return false;
            }
        };
        assert!(is_json && !ours.text().contains(['\n', '\r']));
        let value = ours.to_value();
        assert_eq!(rebuilt(&ours), value);
        // It has no value for `1e999` or half a surrogate pair.
        serde_json::from_slice::<Value>(input).inspect(|theirs| assert_eq!(*theirs, value)).ok();
        let rewritten = ours.rewrite_strings(|_, text| Some(text.into())).unwrap_or(ours.clone());
        assert_eq!(Json::parse(rewritten.to_string()).unwrap().digest(), ours.digest());
        true
    });
}

/// By the accessors that skip over values, which `to_value` does not use.
fn rebuilt(json: &Json) -> Value {
    match json.to_object() {
        Some(object) => {
            object.iter().map(|(key, _)| (key, rebuilt(&json.get(key).unwrap()))).collect()
        }
        None if json.is_array() => json.items().map(|item| rebuilt(&item)).collect(),
        None => json.to_value(),
    }
}

#[test]
fn a_string_is_read_as_if_one_character_at_a_time() {
    let seeds = [r#"\\\\\"\u00e9\ud83d\ude00\/\b\f\n\r\t"#, &"a".repeat(62), &r"\\".repeat(70)];
    fuzz_text(20_000, &seeds, JSON_WORDS, |content| {
        let expected = unescaped(content);
        let list = Json::parse(format!(r#"["{content}",1]"#)).ok();
        let items = Vec::from_iter(list.iter().flat_map(Json::items));
        // A quote and a comma make a longer list of it.
        let ours = items
            .first()
            .filter(|_| items.len() == 2)
            .filter(|it| it.text().len() == content.len() + 2);
        assert_eq!(ours.map(|item| item.as_str().unwrap().into_owned()), expected);
        let encoded = Json::from(content);
        assert_eq!(serde_json::from_str::<String>(encoded.text()).unwrap(), content);
        expected.is_some()
    });
}

fn unescaped(content: &str) -> Option<String> {
    let (mut units, mut rest) = (Vec::new(), content.chars());
    while let Some(character) = rest.next() {
        match character {
            '"' | ..' ' => return None,
            '\\' => units.push(match rest.next()? {
                'u' => (0..4)
                    .try_fold(0, |unit, _| Some(unit * 16 + rest.next()?.to_digit(16)? as u16))?,
                letter => b"\"\\/\x08\x0c\n\r\t"["\"\\/bfnrt".find(letter)?].into(),
            }),
            _ => units.extend(&*character.encode_utf16(&mut [0; 2])),
        }
    }
    Some(String::from_utf16_lossy(&units))
}

#[test]
fn a_message_means_the_same_when_it_is_passed_on() {
    let seeds = [
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":"b"}}}"#,
        r#"{"method":"notifications/progress","params":{"progress":0.5},"jsonrpc":"2.0"}"#,
        r#"{"result":{"content":[{"text":"}\""}]},"jsonrpc":"2.0","id":"x"}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-1,"message":"no","data":[]}}"#,
    ];
    fuzz(6000, &seeds, JSON_WORDS, |input| match Message::parse(input.to_vec().into()) {
        Ok(message) => {
            let passed_on = message.encode("", "");
            assert!(!passed_on.contains(&b'\n') && !passed_on.contains(&b'\r'));
            let [before, after] =
                [input, &passed_on].map(|text| Json::parse(text.to_vec()).unwrap());
            // The name of an unknown method is cut short, and never relayed.
            let is_short = before.get("method").is_none_or(|name| name.text().len() < 100);
            for key in
                ["id", "params", "result", "error"].into_iter().chain(is_short.then_some("method"))
            {
                let given = |json: &Json| {
                    json.get(key).filter(|value| !value.is_null()).map(|it| it.to_value())
                };
                let is_empty =
                    |value: &Value| key == "params" && value.as_object().unwrap().is_empty();
                assert_eq!(given(&before).filter(|it| !is_empty(it)), given(&after), "{key}");
            }
            assert!(Message::parse(passed_on.into()).is_ok());
            true
        }
        Err(refusal) => {
            assert!(Message::parse(refusal.into_response().encode("", "").into()).is_ok());
            false
        }
    });
}

fn in_pieces<T>(
    input: &[u8],
    size: usize,
    mut decode: impl FnMut(&mut Bytes) -> Option<T>,
) -> Vec<T> {
    let mut found = Vec::new();
    for mut piece in input.chunks(size).map(Bytes::copy_from_slice) {
        found.extend(std::iter::from_fn(|| decode(&mut piece)));
    }
    found
}

fn trimmed(frame: &Frame) -> Vec<u8> {
    frame.text().trim_ascii().to_vec()
}

#[test]
fn lines_are_found_however_the_stream_is_cut() {
    fuzz(2000, &["{}\n\n[1]\r\n", "a\n \n"], "\r\n", |input| {
        let lines = input.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let expected = Vec::from_iter(lines.filter(|line| !line.is_empty()));
        for size in [1, 7, 4096] {
            let mut decoder = LineDecoder::default();
            let mut found = in_pieces(input, size, |piece| decoder.decode(piece));
            found.extend(decoder.finish());
            assert_eq!(Vec::from_iter(found.iter().map(trimmed)), expected);
        }
        input.ends_with(b"\n")
    });
}

#[test]
fn events_are_found_as_the_standard_says_however_the_stream_is_cut() {
    let seeds = [
        ": hi\nid: 4\nretry: 5\ndata: {\ndata:}\n\n",
        "event: endpoint\r\ndata: /m\r\n\r\ndata:1\r\r",
    ];
    fuzz_text(4000, &seeds, "data data: event: id: \r\n \n\n", |input| {
        // Kordon skips a byte order mark on any line, and cuts off long names.
        if input.contains('\u{feff}') || input.len() > 1024 {
            return false;
        }
        let expected = events_in(input);
        for size in [1, 7, 4096] {
            let mut decoder = SseDecoder::default();
            let mut found = in_pieces(input.as_bytes(), size, |piece| decoder.decode(piece));
            found.extend(decoder.finish());
            let found = found.iter().map(|event| (event.name.clone(), trimmed(&event.data)));
            assert_eq!(Vec::from_iter(found), expected);
        }
        !expected.is_empty()
    });
}

/// The name and data of each event, and of the one that is unfinished at the end.
fn events_in(stream: &str) -> Vec<(String, Vec<u8>)> {
    let (mut events, mut name, mut data) = (Vec::new(), "", String::new());
    let stream = stream.replace("\r\n", "\n") + "\n\n";
    for line in stream.split(['\r', '\n']) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => name = value,
            // An empty line would add only white space.
            "data" if line.len() > "data:".len() => data.extend([value, "\n"]),
            _ if line.is_empty() => {
                events.push((name.into(), data.as_bytes().trim_ascii().to_vec()));
                (name, data) = ("", String::new());
            }
            _ => {}
        }
    }
    events.retain(|(_, data)| !data.is_empty());
    events
}
