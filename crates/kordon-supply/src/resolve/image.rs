//! Asks the container engine, which knows the user's mirrors and logins.

use serde::Deserialize;

use crate::{Launch, Reference, Result, SupplyError, helper};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Image {
    id: String,
    repo_digests: Option<Vec<String>>,
}

/// `NAME@sha256:…`, or the bare id of an image that was built on this machine.
pub(super) fn by_digest(reference: &Reference, launch: &Launch) -> Result<String> {
    let image = match (reference.name.as_str(), reference.wanted.as_str()) {
        (name, digest) if digest.starts_with("sha256:") => return Ok(format!("{name}@{digest}")),
        (name, "") => name.to_owned(),
        (name, tag) => format!("{name}:{tag}"),
    };
    let engine = launch.find(&launch.command)?;
    let run =
        |args: &[&str]| helper::output(helper::beside(launch, &engine).args(args).arg(&image));
    let inspect = || run(&["image", "inspect"]);
    // As `run` does, use the local copy if there is one.
    let report = inspect().or_else(|_| run(&["pull", "--quiet"]).and_then(|_| inspect()))?;
    let [Image { id, repo_digests }] = serde_json::from_slice::<[Image; 1]>(&report)
        .map_err(|_| SupplyError::Unknown(reference.to_string()))?;
    let digest = repo_digests.iter().flatten().find_map(|pulled| {
        let (name, digest) = pulled.split_once('@')?;
        (short(name) == short(&reference.name)).then_some(digest)
    });
    Ok(digest.map_or(id, |digest| format!("{}@{digest}", reference.name)))
}

fn short(name: &str) -> &str {
    name.trim_start_matches("docker.io/").trim_start_matches("library/")
}
