//! Searching, describing and calling tools that are not listed.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use kordon_labels::Effect;
use kordon_search::{Index, declaration, signature};
use kordon_wire::{Json, Method, Object, Reply};
use serde_json::Value;

use super::{Entrance, Fixed};
use crate::catalog::{Entry, Kind};
use crate::session::Requester;
use crate::settings::{Guard, Settings};
use crate::translate::{error_result, text_block};

const FOUND: usize = 5;
const LISTED: usize = 50;

/// The tools that one caller may use, indexed.
#[derive(Debug)]
pub(crate) struct Showcase {
    /// Stands for the caller and the definitions that it was built from.
    key: u64,
    settings: Arc<Settings>,
    pub(super) offers: Vec<Offer>,
    index: Index,
}

#[derive(Debug)]
pub(super) struct Offer {
    pub guard: Arc<Guard>,
    pub name: String,
    entry: Arc<Entry>,
    definition: Value,
}

impl Requester {
    pub(crate) async fn call_fixed(&self, tool: Fixed, params: Object) -> Reply {
        let given = params.object("arguments");
        let text = |key| given.str(key).unwrap_or_default().trim().to_owned();
        match tool {
            Fixed::Search => {
                let offset =
                    given.get("offset").and_then(Json::as_i64).and_then(|n| n.try_into().ok());
                Ok(self.search(&text("query"), &text("server"), offset.unwrap_or(0)).await)
            }
            Fixed::Describe => Ok(self.describe(&text("name")).await),
            Fixed::Script => Ok(self.run_script(&text("code")).await),
            Fixed::Read | Fixed::Call => {
                // Models often write an object as a string of JSON.
                let arguments =
                    match given.get("arguments").filter(|arguments| !arguments.is_null()) {
                        Some(text) if text.is_string() => {
                            text.as_str().and_then(|text| Json::parse(text.into_owned()).ok())
                        }
                        arguments => Some(arguments.cloned().unwrap_or(Json::EMPTY_OBJECT)),
                    };
                let Some(arguments) = arguments.filter(Json::is_object) else {
                    return Ok(error_result("`arguments` must be an object."));
                };
                let entrance =
                    if tool == Fixed::Read { Entrance::LazyRead } else { Entrance::Lazy };
                let params = params.with("name", text("name")).with("arguments", arguments);
                match self
                    .entering(entrance)
                    .call_named(Kind::Tools, &Method::CallTool, params)
                    .await
                {
                    // The fixed tool exists, so a wrong name is for the model to mend.
                    Err(error)
                        if error.data().is_some_and(|data| {
                            data.get(kordon_wire::meta::DECISION).is_some()
                        }) =>
                    {
                        Ok(error_result(&error.message()).with(
                            kordon_wire::meta::KEY,
                            error.data().cloned().unwrap_or(Json::EMPTY_OBJECT),
                        ))
                    }
                    reply => reply,
                }
            }
        }
    }

    /// Also returns a line for each server that could not be listed.
    pub(super) async fn showcase(&self) -> (Arc<Showcase>, Vec<String>) {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let (lists, settings) = (self.gather(Kind::Tools, true).await, self.core().settings());
        let missing = lists.iter().filter_map(|(link, list)| {
            Some(format!("{} is unavailable: {}", link.server.name, list.as_ref().err()?))
        });
        let digests = lists.iter().flat_map(|(link, list)| {
            list.iter().flat_map(|list| &list.entries).map(|e| (&link.server.name, &e.digest))
        });
        let key = HASHER.hash_one((
            &self.session.principal,
            &self.session.server,
            digests.collect::<Vec<_>>(),
        ));

        let mut kept = self.fleet.showcase.lock();
        kept.take_if(|showcase| showcase.key != key || !Arc::ptr_eq(&showcase.settings, &settings));
        let build = || {
            let offer = |(guard, entry, definition): (Arc<Guard>, Arc<Entry>, Object)| {
                let name = definition.str("name").unwrap_or_default().into();
                Offer { guard, name, entry, definition: definition.to_json().to_value() }
            };
            let offers: Vec<_> =
                self.present_all(Kind::Tools, &lists).into_iter().map(offer).collect();
            let index = Index::new(
                offers.iter().map(|offer| (&*offer.guard.server.name, &offer.definition)),
            );
            Arc::new(Showcase { key, settings, offers, index })
        };
        (kept.get_or_insert_with(build).clone(), missing.collect())
    }

    async fn search(&self, query: &str, server: &str, offset: usize) -> Object {
        let (showcase, mut lines) = self.showcase().await;
        let link =
            self.links().into_iter().find(|link| link.server.name.eq_ignore_ascii_case(server));
        if link.is_none() && !server.is_empty() {
            return error_result("No server has that name. This tool's description lists them.");
        }
        let is_wanted = |index: usize| {
            showcase.offers.get(index).is_some_and(|offer| {
                link.as_ref().is_none_or(|link| link.server.name == offer.guard.server.name)
            })
        };
        let (found, page) = if query.is_empty() {
            ((0..showcase.offers.len()).filter(|&index| is_wanted(index)).collect(), LISTED)
        } else {
            (showcase.index.search(query, offset.saturating_add(FOUND + 1), is_wanted), FOUND)
        };
        let offers =
            found.iter().skip(offset).take(page).filter_map(|&index| showcase.offers.get(index));
        lines.extend(
            offers.map(|offer| {
                format!("{}{}", offer.mark(), signature(&offer.name, &offer.definition))
            }),
        );
        match found.len().saturating_sub(offset) {
            0 => lines.push(
                "Nothing found. Try other words, or leave out `query` to list a server's tools."
                    .into(),
            ),
            left if left > page => lines.push(format!("More with offset={}", offset + page)),
            _ => {}
        }
        // The handshake leaves these out, to spare the context.
        if let Some(link) = link.filter(|_| query.is_empty() && offset == 0)
            && let Some(greeting) = link.greeting(Duration::ZERO).await
        {
            lines.extend(
                greeting
                    .str("instructions")
                    .map(|text| format!("\nThe server's instructions:\n{text}")),
            );
        }
        text_result(&lines.join("\n"))
    }

    async fn describe(&self, name: &str) -> Object {
        let (showcase, _) = self.showcase().await;
        let Some(offer) = showcase.offers.iter().find(|offer| offer.name == name) else {
            return error_result("No tool has that name. Use search_tools.");
        };
        let text = if showcase.settings.config.scripts {
            let (server, tool) = self.name_in_scripts(offer);
            declaration(&format!("tools{}{}", member(&server), member(&tool)), &offer.definition)
        } else {
            let field = |key| offer.definition.get(key).unwrap_or(&Value::Null);
            format!(
                "{name}: {}\n{}",
                field("description").as_str().unwrap_or_default(),
                field("inputSchema")
            )
        };
        text_result(&format!("{}{text}", offer.mark()))
    }
}

impl Offer {
    fn mark(&self) -> &'static str {
        if self.entry.study(&self.guard).label.effect() == Effect::Read { "[read] " } else { "" }
    }
}

/// How JavaScript reaches the member `name`.
fn member(name: &str) -> String {
    let is_word = !name.starts_with(|c: char| c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word { format!(".{name}") } else { format!("[{}]", Json::from(name)) }
}

pub(super) fn text_result(text: &str) -> Object {
    Object::new().with("content", Json::from_iter([text_block(text)]))
}
