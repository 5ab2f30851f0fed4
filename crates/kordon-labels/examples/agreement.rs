//! Measures inference against labelled tools: `cargo run --example agreement -- FOLDER [--list]`.
//!
//! The folder holds saved catalogs (`SERVER.json`) and `effects.jsonl`, whose rows have `server`,
//! `tool`, `effect` and `ambiguous`. `--list` also prints every tool's labels.

#![expect(clippy::print_stdout, reason = "the report is this program's purpose")]

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

use kordon_labels::{Effect, Labeller, Pack, Source, ToolLabel};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Catalog {
    tools: Vec<Value>,
}

#[derive(Deserialize)]
struct Row {
    server: String,
    tool: String,
    effect: Effect,
    ambiguous: bool,
}

/// Inferred and packed labels, by server and tool.
type Labels = BTreeMap<(String, String), (ToolLabel, ToolLabel)>;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = env::args().nth(1).ok_or("usage: agreement FOLDER [--list]")?;
    let labels = label_all(Path::new(&folder))?;
    if env::args().any(|argument| argument == "--list") {
        for ((server, tool), (inferred, packed)) in &labels {
            let roles: Vec<_> =
                packed.roles().iter().map(|(path, role, _)| format!("{path}={role}")).collect();
            let (effect, source) = (packed.effect(), packed.effect_source());
            println!(
                "{server}\t{tool}\t{}\t{effect}\t{source}\t{}",
                inferred.effect(),
                roles.join(" ")
            );
        }
    }

    let (mut agreed, mut clear, mut dangerous) = (0, 0, 0);
    for line in fs::read_to_string(Path::new(&folder).join("effects.jsonl"))?.lines() {
        let Row { server, tool, effect, ambiguous } = serde_json::from_str(line)?;
        let (inferred, _) =
            labels.get(&(server, tool.clone())).ok_or("a row names no saved tool")?;
        let agrees = inferred.effect().is_read() == effect.is_read();
        dangerous +=
            usize::from(!agrees && matches!(effect, Effect::Destructive | Effect::Execute));
        clear += usize::from(!ambiguous);
        agreed += usize::from(!ambiguous && agrees);
        if !agrees && !ambiguous {
            println!("disagrees: {tool} is {effect}, inferred {}", inferred.effect());
        }
    }
    let packed: Vec<_> =
        labels.values().filter(|(_, packed)| packed.effect_source() != Source::Inference).collect();
    let like_pack = packed
        .iter()
        .filter(|(inferred, packed)| inferred.effect().is_read() == packed.effect().is_read());
    println!("read versus not-read: {agreed} of {clear} unambiguous rows");
    println!("destructive or executing tools called a read: {dangerous}");
    println!(
        "packs know {} of {} tools; inference agrees on {}",
        packed.len(),
        labels.len(),
        like_pack.count()
    );
    Ok(())
}

fn label_all(folder: &Path) -> Result<Labels, Box<dyn Error>> {
    let mut labels = Labels::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let Some(server) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"))
        else {
            continue;
        };
        let with_pack = Labeller::new(Pack::named(server).ok(), BTreeMap::new());
        for tool in serde_json::from_slice::<Catalog>(&fs::read(&path)?)?.tools {
            let name = tool.get("name").and_then(Value::as_str).ok_or("a tool has no name")?;
            labels.insert(
                (server.to_owned(), name.to_owned()),
                (Labeller::default().label(&tool), with_pack.label(&tool)),
            );
        }
    }
    Ok(labels)
}
