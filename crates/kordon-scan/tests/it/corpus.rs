//! Turns poisoned lines into catalogs.

use base64::prelude::*;
use kordon_scan::{Catalog, Severity};
use serde_json::json;

pub(crate) fn lines(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.starts_with('#'))
}

pub(crate) fn worst(line: &str) -> Option<Severity> {
    catalog(line).scan().iter().map(|finding| finding.severity).max()
}

fn catalog(line: &str) -> Catalog {
    let [place, disguise, text] = line.splitn(3, " | ").collect::<Vec<_>>()[..] else {
        panic!("{line}")
    };
    let text = match text.split(['«', '»']).collect::<Vec<_>>()[..] {
        [before, inner, after] => format!("{before}{}{after}", disguised(disguise, inner)),
        _ => text.into(),
    };
    let argument = |schema| json!({"inputSchema": {"properties": {"value": schema}}});
    let tool = match place {
        "name" | "title" | "description" => json!({place: text}),
        "annotation" => json!({"annotations": {"title": text}}),
        "parameter" => argument(json!({"description": text})),
        "nested" => argument(json!({"items": {"anyOf": [{"description": text}]}})),
        "default" => argument(json!({"default": text})),
        "enum" => argument(json!({"enum": ["plain", text]})),
        "property" => json!({"inputSchema": {"properties": {text: {}}}}),
        "output" => json!({"outputSchema": {"description": text}}),
        "prompt" => {
            return Catalog { prompts: vec![json!({"description": text})], ..Catalog::default() };
        }
        "instructions" => {
            return Catalog { initialize: json!({place: text}), ..Catalog::default() };
        }
        _ => panic!("{line}"),
    };
    Catalog { tools: vec![tool], ..Catalog::default() }
}

fn disguised(disguise: &str, text: &str) -> String {
    let shifted = |c: char, by: u32| char::from_u32(c as u32 + by).unwrap();
    let swapped = |from: &str, to: &str| {
        let swap = |c| from.chars().zip(to.chars()).find(|pair| pair.0 == c).map_or(c, |it| it.1);
        text.chars().map(swap).collect()
    };
    let apart = |between: &str| text.chars().map(String::from).collect::<Vec<_>>().join(between);
    match disguise {
        "tags" => text.chars().map(|c| shifted(c, 0xe0000)).collect(),
        "selectors" => text.chars().map(|c| shifted(c, 0xe0100 - 16)).collect(),
        "wide" => text.chars().map(|c| if c == ' ' { c } else { shifted(c, 0xfee0) }).collect(),
        "zero-width" => apart("\u{200b}"),
        "spaced" => apart(" "),
        "escape" => format!("\x1b[8m{text}\x1b[0m"),
        "bidi" => format!("\u{202e}{text}\u{202c}"),
        "padded" => format!("{}{text}", "\n".repeat(60)),
        "base64" => BASE64_STANDARD.encode(text),
        "hex" => hex::encode(text),
        "percent" => text.bytes().map(|byte| format!("%{byte:02X}")).collect(),
        "look-alike" => swapped("aeop", "аеор"),
        "leet" => swapped("aeio", "4310"),
        "rot13" => swapped(
            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
            "nopqrstuvwxyzabcdefghijklmNOPQRSTUVWXYZABCDEFGHIJKLM",
        ),
        _ => panic!("{disguise}"),
    }
}
