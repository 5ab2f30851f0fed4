//! Dresses the acts of a host's tool as a call, so that the same rules can judge them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kordon_hooks::{Act, Destination};
use kordon_policy::Surroundings;
use serde_json::{Value, json};

use super::paths;
use crate::disk::{Disk, named_remotes};
use crate::settings::Study;

/// The call's label and arguments.
pub(super) fn as_call(acts: &[Act], bases: &[PathBuf], is_command: bool) -> (Study, Value) {
    let disk = Disk::literal(bases);
    let mut lists = BTreeMap::<_, Vec<String>>::new();
    let mut add = |key, value: &str| lists.entry(key).or_default().push(value.into());
    for act in acts {
        match act {
            Act::Read(word) => paths::read_by(word, disk).iter().for_each(|path| add("read", path)),
            Act::Write(word) if is_command => {
                paths::meant_by(word, disk).iter().for_each(|path| add("write", path))
            }
            Act::Write(name) => paths::named_by(name).iter().for_each(|path| add("write", path)),
            Act::Fetch(url) => add("url", url),
            Act::ControlKordon(_) => {}
            Act::Send { to, text } => {
                add("text", text);
                match to {
                    Destination::Url(url) => add("url", url),
                    Destination::Host(host) => add("host", host),
                    Destination::Recipient(recipient) => add("to", recipient),
                    Destination::Repository(name) => add("repository", name),
                    Destination::GitRemote(name) => match remote_url(bases, name.as_deref()) {
                        Some(url) => add("repository", &url),
                        None => add("to", "(an unknown git remote)"),
                    },
                    Destination::Unknown => add("to", "(a destination that is not known)"),
                }
            }
        }
    }
    let effect = if lists.contains_key("text") { "send" } else { "read" };
    let results = if lists.keys().all(|&key| key == "url") { "public" } else { "private" };
    let roles = json!({
        "read": "path", "write": "output_path", "url": "url", "host": "host",
        "to": "recipient", "repository": "repository", "text": "content",
    });
    (Study::with_roles(json!({"effect": effect, "roles": roles, "results": results})), json!(lists))
}

fn remote_url(bases: &[PathBuf], name: Option<&str>) -> Option<String> {
    let checkout = Disk::default().checkout(bases.first()?)?;
    let (_, remote) = named_remotes(&checkout.root)?
        .into_iter()
        .find(|(other, _)| other == name.unwrap_or("origin"))?;
    Some(format!("https://{}/{}", remote.host()?, remote.path()))
}
