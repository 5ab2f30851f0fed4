//! A tool as a TypeScript function, which costs a fraction of the tokens of its schema.

use serde_json::Value;

use crate::types::{Detail, Writer, braces, comment, shorten};
use crate::words::first_sentence;

const BRIEF: Detail = Detail { depth: 1, choices: 6, comment: 0 };
const FULL: Detail = Detail { depth: 5, choices: 40, comment: 200 };

const MAX_ARGUMENTS: usize = 300;
const MAX_SUMMARY: usize = 140;
const MAX_DESCRIPTION: usize = 2000;

/// One line, such as `read({path: string, head?: number}) // Reads a file.`
///
/// Required arguments come first, and `…` stands for those that do not fit. Besides `name`, the
/// line has at most 460 characters.
pub fn signature(name: &str, definition: &Value) -> String {
    let mut members = Writer::new(&definition["inputSchema"], BRIEF).arguments();
    members.sort_by_key(|member| !member.is_required);
    let mut length = 0;
    let fitting = members.iter().take_while(|member| {
        length += member.text.len() + ", ".len();
        length <= MAX_ARGUMENTS
    });
    let mut shown: Vec<_> = fitting.map(|member| member.text.as_str()).collect();
    if shown.len() < members.len() {
        shown.push("…");
    }
    let arguments = if shown.is_empty() { String::new() } else { braces(shown.into_iter()) };
    match first_sentence(description(definition)) {
        "" => format!("{name}({arguments})"),
        summary => format!("{name}({arguments}) // {}", shorten(summary, MAX_SUMMARY)),
    }
}

/// The form for writing a script: nested types, descriptions, and the type of the result.
pub fn declaration(name: &str, definition: &Value) -> String {
    let about = comment(description(definition), MAX_DESCRIPTION);
    let input = Writer::new(&definition["inputSchema"], FULL).whole();
    let output = Writer::new(&definition["outputSchema"], FULL).whole();
    format!("{about}{name}(args: {input}): Promise<{output}>")
}

fn description(definition: &Value) -> &str {
    definition["description"].as_str().unwrap_or_default()
}
