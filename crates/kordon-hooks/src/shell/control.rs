//! Commands that could change what Kordon allows.

use super::run::{Run, has, is_composed, mentions};

/// These move Kordon's configuration and state, and with them its rules and memory.
const HOMES: &str = "HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME";

/// `text` is the whole command, anywhere in which the environment may be changed.
pub(super) fn controls_kordon(run: &Run, text: &str) -> bool {
    let arguments = run.parse("--config --client");
    let name = run.name();
    if is_composed(name) {
        return matches!(
            arguments.operands[..],
            ["approvals", "approve", ..] | ["pins", "accept", ..] | ["sessions", "readmit", ..]
        );
    }
    if name.eq_ignore_ascii_case("kordon") {
        // Under another client's name a call would escape what this one has read.
        return arguments.has("--config --client")
            || moves_home(text)
            || !is_harmless(&arguments.operands);
    }
    false
}

/// Lists what only reports or is itself decided, so that a new command starts out guarded.
fn is_harmless(operands: &[&str]) -> bool {
    match operands {
        [] | ["sessions"] => true,
        ["audit", "prune", ..] => false,
        [command, ..] if has("call tools scan audit policy trace doctor help", command) => true,
        [group, verb, ..] => {
            has("approvals pins sessions token", group) && has("list show diff alerts holds", verb)
        }
        [_] => false,
    }
}

fn moves_home(text: &str) -> bool {
    let text = text.replace(['\'', '"', '\\'], "");
    let mut words = text.split(|c: char| c.is_whitespace() || ";&|(".contains(c));
    mentions(&text, "KORDON_HOME")
        || text.contains("env -")
        || words.any(|word| has(HOMES, word.split('=').next().unwrap_or(word)))
}
