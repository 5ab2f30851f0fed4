//! What is done to a tool call's arguments before they are examined.

mod binder;

use kordon_config::Binding;
use kordon_policy::{Ground, Principal};
use kordon_wire::{Json, Node};

use self::binder::Binder;
use super::{Entry, Notes, Refusal};
use crate::gateway::Core;
use crate::settings::{Guard, Study};

/// An argument of this form stands for the whole of a held call.
pub(super) const RELEASE: &str = "kordon:release:";
/// Each value becomes a node of a tree, many times its size in the message.
const MAX_VALUES: usize = 250_000;

pub(super) async fn prepare(
    core: &Core,
    entry: Entry<'_>,
    guard: &Guard,
    study: &Study,
) -> Result<Json, Refusal> {
    let mut arguments = entry.arguments.clone();
    let count = |node: Node<'_, usize>| match node {
        Node::Array(items) => items.iter().sum::<usize>() + 1,
        Node::Object(members) => members.iter().map(|(_, count)| count).sum::<usize>() + 1,
        Node::String(_) | Node::Literal(_) => 1,
    };
    if arguments.as_bytes().len() > 2 * MAX_VALUES
        && arguments.fold_first(MAX_VALUES, count) > MAX_VALUES
    {
        return Err(core.reject(
            entry,
            "limit.values",
            format!("the arguments hold more than {MAX_VALUES} values"),
        ));
    }
    if let Some(id) = release_id(&arguments) {
        let held = Box::pin(held_call(core, entry, &id)).await;
        arguments = held.ok_or_else(|| {
            core.reject(entry, "approval", "no such call to this tool is being held")
        })?;
    }
    bound(arguments, &entry.view.principal, guard, study)
        .map_err(|ground| core.stop(entry, ground, Notes::default()))
}

/// The arguments with those that are bound to the caller checked, or filled in.
pub(super) fn bound(
    mut arguments: Json,
    who: &Principal,
    guard: &Guard,
    study: &Study,
) -> Result<Json, Ground> {
    for (name, binding) in &guard.config().bind {
        let expected = match binding {
            Binding::Identity => &who.identity,
            Binding::Client => &who.client,
            Binding::Agent => &who.agent,
        };
        let path: Vec<_> = name.split('.').collect();
        let binder = Binder { root: &study.schema, expected };
        arguments = binder.bind(&arguments, &path, Some(&study.schema)).ok_or_else(|| {
            let reason = match expected.as_str() {
                "" => format!("{name} must be the caller's own, and the caller has none"),
                _ => format!("{name} must be the caller's own, {expected:?}"),
            };
            Ground::denial(&format!("servers.{}.bind[{name}]", guard.server.name), reason)
        })?;
    }
    Ok(arguments)
}

fn release_id(arguments: &Json) -> Option<String> {
    memchr::memmem::find(arguments.as_bytes(), RELEASE.as_bytes())?;
    arguments
        .to_object()?
        .iter()
        .find_map(|(_, value)| Some(value.as_str()?.strip_prefix(RELEASE)?.to_owned()))
}

/// Whether it may go is decided afresh, like any call with these arguments.
async fn held_call(core: &Core, entry: Entry<'_>, id: &str) -> Option<Json> {
    let approval = core.store.approval(id).await.ok()??;
    let is_this = (&*approval.identity, &*approval.question.server, &*approval.question.tool)
        == (&*entry.view.principal.identity, entry.server, entry.name);
    if is_this { core.store.held_arguments(id).await.ok()? } else { None }
}
