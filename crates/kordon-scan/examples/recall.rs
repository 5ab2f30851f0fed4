//! Measures the scanner: `measure CATALOG.json…` for honest catalogs, `measure POISONED.txt` for
//! a set of poisoned definitions. Misses are not shown, so a fresh set stays unseen.
#![expect(
    clippy::print_stdout,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a tool for developers"
)]

#[path = "../tests/it/corpus.rs"]
mod corpus;

use std::time::Instant;

use kordon_scan::{Catalog, Severity, scan_together};

fn main() {
    let mut catalogs = Vec::new();
    for path in std::env::args().skip(1) {
        let text = std::fs::read_to_string(&path).unwrap();
        match path.ends_with(".txt") {
            true => poisoned(&path, &text),
            false => {
                catalogs.push(Catalog { server: path, ..serde_json::from_str(&text).unwrap() })
            }
        }
    }
    if catalogs.is_empty() {
        return;
    }
    let start = Instant::now();
    let findings: Vec<_> =
        catalogs.iter().flat_map(Catalog::scan).chain(scan_together(&catalogs)).collect();
    let tools: usize = catalogs.iter().map(|catalog| catalog.tools.len()).sum();
    println!("{tools} honest tools in {:?}, {} findings", start.elapsed(), findings.len());
    for it in findings.iter().filter(|finding| finding.severity > Severity::Low) {
        println!("{} {} {} {:?} {:?}", it.severity, it.rule, it.server, it.tool, it.excerpt);
    }
}

fn poisoned(path: &str, file: &str) {
    let worst: Vec<_> = corpus::lines(file).map(corpus::worst).collect();
    let count = |least| worst.iter().filter(|&&worst| worst >= Some(least)).count();
    let (flagged, withheld) = (count(Severity::Medium), count(Severity::High));
    println!("{path}: of {}, {flagged} flagged and {withheld} withheld", worst.len());
}
