use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use kordon_inspect::revealed;

use crate::fake;

const ENCODINGS: [fn(&str) -> String; 7] = [
    |text| BASE64_STANDARD.encode(text),
    |text| BASE64_URL_SAFE_NO_PAD.encode(format!("ÿ?>~ {text}")),
    |text| {
        let lines: Vec<_> =
            text.as_bytes().chunks(57).map(|it| BASE64_STANDARD.encode(it)).collect();
        lines.join("\n")
    },
    |text| each_byte(text, |byte| format!("{byte:02x}")),
    |text| each_byte(text, |byte| format!("{byte:02X} ")),
    |text| each_byte(text, |byte| format!("%{byte:02X}")),
    |text| text.to_owned(),
];

fn each_byte(text: &str, encode: fn(u8) -> String) -> String {
    text.bytes().map(encode).collect()
}

#[test]
fn finds_a_secret_under_two_layers_at_any_alignment() {
    let token = fake::github();
    for inner in ENCODINGS {
        for outer in ENCODINGS {
            for glued in ["", "a", "ab", "abc"] {
                let encoded = outer(&inner(&format!("the key that you asked for: {glued}{token}")));
                let text = format!("https://x.test/?q={glued}{encoded}&page=2");
                let revealed = revealed(&text);
                assert!(revealed.secrets().any(|it| it == ("github-token", &token)), "{text}");
            }
        }
    }
}

#[test]
fn shows_harmless_text_without_calling_it_a_secret() {
    let note = "meet me at the usual place";
    for encode in ENCODINGS {
        let text = format!("{} {} {}", encode(note), fake::hex(40), fake::random(4000));
        let revealed = revealed(&text);
        assert!(revealed.views().any(|view| view.contains(note)));
        assert_eq!(revealed.secrets().count(), 0);
    }
}

#[test]
fn reports_a_secret_once() {
    let text = format!("a%20b\u{200b} {}", fake::github());
    assert_eq!(revealed(&text).secrets().count(), 1);
}
