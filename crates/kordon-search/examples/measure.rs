//! Measures the quality and speed of the search: `measure FOLDER [even|odd]`.
//!
//! The folder holds one saved catalog for each server, and `queries.jsonl`. Queries are numbered
//! from 1. Naming a half lists its misses, so the other half can stay unseen while tuning.

#![expect(clippy::print_stdout, reason = "it reports to a person")]

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Instant;

use kordon_search::Index;
use serde_json::Value;

type Tool = (String, Value);

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let (folder, shown) = (args.next().ok_or("usage: measure FOLDER [even|odd]")?, args.next());
    let tools = tools(folder.as_ref())?;
    let queries = fs::read_to_string(Path::new(&folder).join("queries.jsonl"))?;
    let queries: Vec<Value> =
        queries.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let entries = || tools.iter().map(|(server, tool)| (server.as_str(), tool));

    let index = Index::new(entries());
    for (half, skip) in [("odd", 0), ("even", 1)] {
        let (mut asked, mut first, mut hits) = (0, 0, 0);
        for query in queries.iter().skip(skip).step_by(2) {
            let found = index.search(text(query), 5, |_| true);
            let found: Vec<_> = found.into_iter().filter_map(|at| tools.get(at)).collect();
            let rank = found.iter().position(|tool| answers(query, tool));
            asked += 1;
            first += usize::from(rank == Some(0));
            hits += usize::from(rank.is_some());
            if rank.is_none() && shown.as_deref() == Some(half) {
                let names: Vec<_> =
                    found.iter().flat_map(|it| it.1.get("name")?.as_str()).collect();
                println!("missed {query}\n  found {}", names.join(", "));
            }
        }
        println!("{half}: of {asked} queries, {hits} in the first five and {first} first");
    }

    let start = Instant::now();
    let index = Index::new(entries().cycle().take(10_000));
    println!("10,000 tools: indexed in {:.1?}", start.elapsed());
    let time = |query| {
        let start = Instant::now();
        std::hint::black_box(index.search(text(query), 5, |_| true));
        start.elapsed()
    };
    let mut times: Vec<_> = queries.iter().map(time).collect();
    times.sort();
    let (median, slowest) = times.get(times.len() / 2).zip(times.last()).ok_or("no queries")?;
    println!("a search: median {median:.2?}, slowest {slowest:.2?}");
    Ok(())
}

fn tools(folder: &Path) -> Result<Vec<Tool>, Box<dyn Error>> {
    let mut tools = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(server) = entry.file_name().to_string_lossy().strip_suffix(".json") {
            let catalog: Value = serde_json::from_slice(&fs::read(entry.path())?)?;
            tools.extend(items(&catalog, "tools").map(|tool| (server.to_owned(), tool.clone())));
        }
    }
    tools.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(tools)
}

fn answers(query: &Value, (server, tool): &Tool) -> bool {
    let name = &tool["name"];
    (query["server"] == *server && items(query, "tools").any(|it| it == name))
        || items(query, "also").any(|it| it["server"] == *server && it["tool"] == *name)
}

fn text(query: &Value) -> &str {
    query["query"].as_str().unwrap_or_default()
}

fn items<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object[key].as_array().into_iter().flatten()
}
