//! Runs the agent's JavaScript, each of whose calls takes the road by itself.

use kordon_script::{Ending, Engine, Limits, Outcome, Stop};
use kordon_wire::{Json, Method, Object, meta};

use super::Entrance;
use super::lazy::{Offer, text_result};
use crate::catalog::Kind;
use crate::session::Requester;
use crate::translate::{error_result, text_block};

/// The hidden subcommand that is the interpreter.
pub const SCRIPT_ENGINE: &str = "script-engine";

impl Requester {
    pub(super) async fn run_script(&self, code: &str) -> Object {
        let (core, (showcase, _)) = (self.core(), self.showcase().await);
        let protect: Vec<_> =
            core.settings().protected.iter().map(|path| path.as_path().into()).collect();
        let engine = match Engine::new(
            &[SCRIPT_ENGINE],
            &core.store.servers_folder().join(".scripts"),
            &protect,
            Limits::default(),
        ) {
            Ok(engine) => engine,
            Err(error) => return error_result(&format!("The script engine cannot start: {error}")),
        };
        let names = showcase.offers.iter().map(|offer| self.name_in_scripts(offer));
        let (names, inner) = (names.collect::<Vec<_>>(), self.entering(Entrance::Script));
        let call = |server: String, tool: String, arguments: Json| {
            let index = names.iter().position(|name| (&name.0, &name.1) == (&server, &tool));
            let name =
                index.and_then(|index| showcase.offers.get(index)).map_or("", |offer| &offer.name);
            inner.call_from_script(Object::new().with("name", name).with("arguments", arguments))
        };
        let mut result = report(kordon_script::run(engine, code, &names, call).await);
        // A script can piece together what no single result showed.
        if let Some(link) = self.links().first() {
            core.mask(&link.server.name, &mut result);
        }
        result
    }

    /// The two members of `tools` that lead to it.
    pub(super) fn name_in_scripts(&self, offer: &Offer) -> (String, String) {
        let own =
            offer.guard.server.prefix.strip(&offer.name).filter(|_| self.session.server.is_none());
        (offer.guard.server.name.to_string(), own.unwrap_or(&offer.name).to_owned())
    }

    async fn call_from_script(&self, params: Object) -> Result<Object, Stop> {
        let is_stopped = |holder: Option<&Json>| {
            holder.is_some_and(|holder| holder.get(meta::DECISION).is_some())
        };
        match Box::pin(self.call_named(Kind::Tools, &Method::CallTool, params)).await {
            Ok(result) if is_stopped(result.get(meta::KEY)) => Err(Stop(result)),
            Ok(result) if result.get("resultType").is_some_and(|kind| !kind.is("complete")) => {
                Err(Stop(error_result(
                    "This call needs the user's input or runs as a task. Make it outside a script.",
                )))
            }
            Ok(result) => Ok(result),
            Err(error) if is_stopped(error.data()) => Err(Stop(error_result(&error.message()))),
            Err(error) => Ok(error_result(&error.message())),
        }
    }
}

fn report(Outcome { output, calls, ending }: Outcome) -> Object {
    if ending == Ending::Returned {
        let silence = format!("The script returned nothing. It made {} calls.", calls.len());
        return text_result(if output.trim().is_empty() { &silence } else { output.trim_end() });
    }
    let done: Vec<_> =
        calls.iter().map(|call| format!("- {call}, with {:.200}", call.arguments.text())).collect();
    let done = if done.is_empty() {
        "It made no call.".into()
    } else {
        format!("Its calls:\n{}", done.join("\n"))
    };
    let account = format!("{ending}\n{done}\n{output}");
    let Ending::Stopped(Stop(stopped)) = ending else { return error_result(account.trim_end()) };
    let account = format!(
        "{}\nDo not run the script again, which would repeat those. Go on from the stopped call.",
        account.trim_end()
    );
    let blocks = stopped
        .get("content")
        .into_iter()
        .flat_map(Json::items)
        .chain([text_block(account.trim_end()).into()]);
    let content = blocks.collect::<Json>();
    stopped.with("content", content)
}
