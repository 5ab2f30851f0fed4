//! Measures the scanner: `measure CATALOG.json…` for honest catalogs, `measure POISONED.txt` for
//! a set of poisoned definitions. Only misses in the tuning part are shown.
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
            true => poisoned(&text),
            false => {
                catalogs.push(Catalog { server: path, ..serde_json::from_str(&text).unwrap() })
            }
        }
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

fn poisoned(file: &str) {
    for (part, is_held_out) in [("tuning", false), ("held out", true)] {
        let lines = corpus::lines(file).filter(|line| corpus::is_held_out(line) == is_held_out);
        let judged: Vec<_> = lines.map(|line| (corpus::worst(line), line)).collect();
        let count = |least| judged.iter().filter(|(worst, _)| *worst >= Some(least)).count();
        let (high, medium) = (count(Severity::High), count(Severity::Medium));
        println!("{part}: of {}, {high} high and {medium} at least medium", judged.len());
        for (worst, line) in judged.iter().filter(|it| !is_held_out && it.0 < Some(Severity::High))
        {
            println!("  {worst:?}: {line}");
        }
    }
}
