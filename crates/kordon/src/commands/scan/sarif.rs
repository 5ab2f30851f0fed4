//! Findings as SARIF 2.1.0, for code-scanning services.

use std::collections::BTreeSet;

use kordon_scan::{Finding, Rule, Severity};
use serde_json::{Value, json};

use super::report::Row;

pub(super) fn log(rows: &[Row]) -> Value {
    let rules: BTreeSet<_> = rows.iter().map(|row| row.finding.rule).collect();
    let driver = json!({
        "name": "Kordon",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules.into_iter().map(rule).collect::<Value>(),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": rows.iter().map(result).collect::<Value>()}],
    })
}

fn rule(rule: Rule) -> Value {
    json!({
        "id": rule,
        "shortDescription": {"text": format!("It {}.", rule.summary())},
        "help": {"text": rule.advice()},
    })
}

fn result(Row { finding, file }: &Row) -> Value {
    let Finding { server, tool, severity, rule, place, excerpt, advice, fingerprint } = finding;
    let level = match severity {
        Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    };
    let path = [Some(server), tool.as_ref(), Some(place)].into_iter().flatten();
    let subject = path.cloned().collect::<Vec<_>>().join("/");
    let text = format!("{subject} {}: \"{}\". {advice}", rule.summary(), excerpt.marked);
    json!({
        "ruleId": rule,
        "level": level,
        // In a message, square brackets would make a link.
        "message": {"text": kordon_inspect::inert(&text).replace('[', "\\[").replace(']', "\\]")},
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": 1}},
            "logicalLocations": [{"fullyQualifiedName": subject}],
        }],
        "partialFingerprints": {"kordon/v1": fingerprint},
    })
}

fn uri(path: &str) -> String {
    let escaped = path.bytes().map(|byte| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/._-~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    });
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", escaped.collect::<String>())
}
