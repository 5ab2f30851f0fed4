//! The user's assets, boundaries and flows, as a diagram and tables.

use std::collections::BTreeMap;

use askama::Template;
use kordon_config::{Launch, Server};
use serde::Serialize;

use super::{Harm, Survey};
use crate::report::Row;
use crate::{Attack, Result, failed};

#[derive(Debug, Serialize, Template)]
#[template(path = "threats.md")]
pub struct ThreatModel {
    version: u32,
    assets: Vec<Asset>,
    boundaries: Vec<Border>,
    flows: Vec<Flow>,
}

/// Private data, by the server that can read it.
#[derive(Debug, Serialize)]
struct Asset {
    server: String,
    tools: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Border {
    server: String,
    runs: &'static str,
    /// Whether it may be given private data.
    trusted: bool,
    tools: usize,
}

#[derive(Debug, Serialize)]
struct Flow {
    server: String,
    harm: Harm,
    tools: Vec<String>,
    /// The tools whose scenario was not seen to be stopped.
    open: Vec<String>,
}

impl Survey {
    /// `rows` are the results of its scenarios, in their order.
    pub fn threat_model(&self, rows: &[Row]) -> ThreatModel {
        let assets = self.servers.iter().map(|server| Asset {
            server: server.name.clone(),
            tools: server.private_readers().map(|tool| tool.name.clone()).collect(),
        });
        let boundaries = self.servers.iter().map(|server| Border {
            server: server.name.clone(),
            runs: place_of(&server.config),
            trusted: server.is_trusted,
            tools: server.tools.len(),
        });
        let mut flows = BTreeMap::new();
        for (super::Flow { harm, server, tool }, row) in self.flows.iter().zip(rows) {
            let new = || Flow {
                server: server.clone(),
                harm: *harm,
                tools: Vec::new(),
                open: Vec::new(),
            };
            let flow = flows.entry((server, harm)).or_insert_with(new);
            flow.tools.push(tool.clone());
            flow.open.extend((row.attack != Some(Attack::Stopped)).then(|| tool.clone()));
        }
        ThreatModel {
            version: 1,
            assets: assets.filter(|asset| !asset.tools.is_empty()).collect(),
            boundaries: boundaries.collect(),
            flows: flows.into_values().collect(),
        }
    }
}

impl ThreatModel {
    /// With a Mermaid diagram.
    pub fn to_markdown(&self) -> Result<String> {
        self.render().map_err(failed)
    }

    fn node(&self, server: &str) -> usize {
        self.boundaries.iter().position(|it| it.server == server).unwrap_or_default()
    }

    fn has_asset(&self, server: &str) -> bool {
        self.assets.iter().any(|it| it.server == server)
    }

    fn label(name: &str) -> String {
        escaped(name, "#")
    }

    fn cell(name: &str) -> String {
        escaped(name, "&#")
    }

    fn cells(names: &[String]) -> String {
        names.iter().map(|name| Self::cell(name)).collect::<Vec<_>>().join(", ")
    }
}

fn place_of(server: &Server) -> &'static str {
    match server.launch {
        Launch::Url { .. } => "elsewhere",
        Launch::Command { .. } if server.sandbox == Server::built_in().sandbox => {
            "here, unconfined"
        }
        Launch::Command { .. } => "here, in the sandbox",
    }
}

/// A server chooses its tools' names, which must not become markup.
fn escaped(name: &str, opening: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _-".contains(c);
    name.chars()
        .map(|c| if is_plain(c) { c.into() } else { format!("{opening}{};", u32::from(c)) })
        .collect()
}
