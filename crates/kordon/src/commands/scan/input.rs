//! The kinds of file that can be scanned, told apart by what they hold.

use std::path::Path;

use anyhow::{Context, Result, bail};
use kordon_config::{Config, Source};
use kordon_labels::Pack;
use kordon_scan::Catalog;
use kordon_supply::Manifest;
use kordon_wire::Json;
use serde_json::{Value, json};

pub(super) enum Input {
    Config(Box<Config>),
    Catalog(Box<Catalog>),
    Manifest(Box<Manifest>),
}

impl Input {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let source = Source::read(path)?;
        let document = source.json::<Value>().unwrap_or_default();
        let has = |pointers: &[&str]| pointers.iter().any(|it| document.pointer(it).is_some());
        let is_config = has(&["/mcpServers", "/servers", "/context_servers", "/mcp/servers"]);
        let is_manifest = has(&["/packages", "/remotes", "/server/name"])
            || (has(&["/name"]) && has(&["/version"]));
        // Gemini CLI has a table of settings called `tools`.
        let is_catalog = document.is_array()
            || document.get("tools").is_some_and(|tools| tools.is_array() || !is_config)
            || has(&["/prompts", "/initialize", "/result"]);
        Ok(match (is_config, is_manifest, is_catalog) {
            (_, false, false) => Self::Config(Config::parse(&source)?.into()),
            (false, false, true) => Self::Catalog(read_catalog(path)?.into()),
            (false, true, false) => {
                let manifest = Manifest::parse(&strict(source)?);
                Self::Manifest(manifest.with_context(|| path.display().to_string())?.into())
            }
            // Choosing one reading would let an empty decoy hide the other from a gate.
            _ => bail!(
                "{} reads as more than one of a configuration, a server.json and a catalog; split it",
                path.display()
            ),
        })
    }
}

/// Reads a saved catalog, the answer to `tools/list`, or a bare list of tools. The file's stem
/// names the server.
pub(crate) fn read_catalog(path: &Path) -> Result<Catalog> {
    let document = match strict(Source::read(path)?)? {
        tools @ Value::Array(_) => json!({"tools": tools}),
        mut answer => answer.get_mut("result").map(Value::take).unwrap_or(answer),
    };
    let pack =
        document.pointer("/source/package").and_then(Value::as_str).and_then(Pack::for_package);
    let server = path.file_stem().unwrap_or_default().to_string_lossy().into();
    let catalog: Catalog = serde_json::from_value(document)
        .with_context(|| format!("{} is not a saved catalog", path.display()))?;
    Ok(Catalog { server, pack, ..catalog })
}

/// A repeated key would show one text to the scan and another to a client.
fn strict(Source { path, text }: Source) -> Result<Value> {
    Ok(Json::parse(text).with_context(|| path.display().to_string())?.to_value())
}
