//! What the servers offer, and the names under which clients see it.

mod declared;
mod lock;
pub(crate) mod names;
pub(crate) mod pinning;
pub(crate) mod survey;
pub(crate) mod uris;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use kordon_policy::{Action, Subject};
use kordon_store::{Offer, PinKind};
use kordon_wire::header::MirroredArguments;
use kordon_wire::{Json, Method, Object};

use parking_lot::Mutex;

use self::pinning::{Standing, judge};
use crate::fleet::Link;
use crate::settings::{Guard, Server, Study};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Tools,
    Prompts,
    Resources,
    Templates,
}

/// One server's tools, prompts, resources or templates.
#[derive(Debug, Default)]
pub(crate) struct List {
    pub entries: Vec<Arc<Entry>>,
    /// Names of what is not offered, each with the reason.
    pub withheld: Vec<(String, String)>,
    /// The other fields of the server's first page.
    pub rest: Object,
    /// While something awaits a review, the number of pins that it was held against.
    pub awaits_review: Option<usize>,
    by_name: HashMap<Arc<str>, usize>,
    by_combined_name: HashMap<String, usize>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    /// The server's own name for it, or its URI.
    pub name: Arc<str>,
    /// The name among all servers' tools or prompts.
    pub combined_name: String,
    /// As pinned, for tools and prompts.
    pub definition: Object,
    pub digest: Option<String>,
    pub has_changed: bool,
    pub subject: Subject,
    pub mirrored: MirroredArguments,
    /// A legacy tool that can only be run as a task.
    pub needs_task: bool,
    /// What the server offers in place of the approved definition.
    offered: Option<Json>,
    /// With the settings that it was made under.
    study: Mutex<Option<(Weak<Guard>, Arc<Study>)>>,
}

impl Kind {
    pub(crate) const ALL: [Self; 4] =
        [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub(crate) fn method(self) -> Method {
        match self {
            Self::Tools => Method::ListTools,
            Self::Prompts => Method::ListPrompts,
            Self::Resources => Method::ListResources,
            Self::Templates => Method::ListTemplates,
        }
    }

    pub(crate) fn change_notice(self) -> Method {
        match self {
            Self::Tools => Method::ToolsChanged,
            Self::Prompts => Method::PromptsChanged,
            Self::Resources | Self::Templates => Method::ResourcesChanged,
        }
    }

    /// The member of a list result that holds the entries.
    pub(crate) fn field(self) -> &'static str {
        match self {
            Self::Templates => "resourceTemplates",
            other => other.capability(),
        }
    }

    pub(crate) fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources | Self::Templates => "resources",
        }
    }

    /// The member of an entry that identifies it.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources => "uri",
            Self::Templates => "uriTemplate",
        }
    }

    pub(crate) fn pin_kind(self) -> Option<PinKind> {
        match self {
            Self::Tools => Some(PinKind::Tool),
            Self::Prompts => Some(PinKind::Prompt),
            Self::Resources | Self::Templates => None,
        }
    }
}

impl List {
    /// Checks and pins what a server listed. One bad entry costs only itself.
    pub(crate) async fn admit(
        kind: Kind,
        link: &Link,
        listed: Vec<Json>,
        rest: Object,
        sends_headers: bool,
    ) -> kordon_store::Result<Self> {
        let (mut seen, mut faulty) = (Vec::new(), Vec::new());
        let mut names = std::collections::HashSet::new();
        for definition in listed {
            let name =
                definition.get(kind.key()).and_then(|name| Some(name.as_str()?.into_owned()));
            let fault = match &name {
                None => Some("it has no name"),
                Some(name) if !names.insert(name.clone()) => Some("it is listed twice"),
                Some(name) if kind.pin_kind().is_some() && name.len() > 256 => {
                    Some("its name is too long")
                }
                Some(_) if kind == Kind::Tools => tool_fault(&definition, sends_headers),
                Some(_) => None,
            };
            match fault {
                Some(fault) => faulty.push((name.unwrap_or_default(), fault.into())),
                None => seen.push((name.unwrap_or_default(), definition)),
            }
        }
        let mut list = match kind.pin_kind() {
            Some(pin_kind) => Self::of_offer(kind, link, link.offer(pin_kind, seen, rest)).await?,
            None => {
                let mut list = Self { rest, ..Self::default() };
                seen.iter()
                    .for_each(|(name, it)| list.push(Entry::new(kind, &link.server, name, it)));
                list
            }
        };
        list.withheld.extend(faulty);
        Ok(list)
    }

    /// What of an offer is in service.
    pub(crate) async fn of_offer(
        kind: Kind,
        link: &Link,
        offer: Offer,
    ) -> kordon_store::Result<Self> {
        let (standings, pins) = judge(&link.core().store, &offer, link.leniency().await?).await?;
        let mut list = Self { rest: offer.rest, ..Self::default() };
        for ((name, offered), standing) in offer.definitions.into_iter().zip(standings) {
            let (approved, offered) = match standing {
                Standing::Approved | Standing::Welcome => (offered, None),
                Standing::Drifted(approved) => (approved, Some(offered)),
                Standing::Withheld(why) => {
                    list.withheld.push((name, why));
                    continue;
                }
            };
            let (digest, has_changed) = (Some(approved.digest().to_string()), offered.is_some());
            let entry = Entry::new(kind, &link.server, &name, &approved);
            list.push(Entry { digest, has_changed, offered, ..entry });
        }
        let is_settled = list.withheld.is_empty() && list.entries.iter().all(|it| !it.has_changed);
        Ok(Self { awaits_review: (!is_settled).then_some(pins), ..list })
    }

    /// Whether a client would be shown the same tools or prompts.
    pub(crate) fn looks_like(&self, other: &Self) -> bool {
        self.entries.iter().map(|it| &it.digest).eq(other.entries.iter().map(|it| &it.digest))
    }

    pub(crate) fn get(&self, name: &str, is_combined: bool) -> Option<&Arc<Entry>> {
        let index =
            if is_combined { self.by_combined_name.get(name) } else { self.by_name.get(name) };
        self.entries.get(*index?)
    }

    fn push(&mut self, entry: Entry) {
        self.by_name.insert(entry.name.clone(), self.entries.len());
        self.by_combined_name.entry(entry.combined_name.clone()).or_insert(self.entries.len());
        self.entries.push(entry.into());
    }
}

impl Entry {
    pub(crate) fn study(&self, guard: &Arc<Guard>) -> Arc<Study> {
        let mut slot = self.study.lock();
        slot.take_if(|(under, _)| !std::ptr::eq(under.as_ptr(), Arc::as_ptr(guard)));
        let study =
            || guard.study(&self.definition.to_json(), self.digest.as_deref().unwrap_or_default());
        slot.get_or_insert_with(|| (Arc::downgrade(guard), study().into())).1.clone()
    }
    fn new(kind: Kind, server: &Server, name: &str, definition: &Json) -> Self {
        let subject = match kind {
            Kind::Tools => {
                Subject { action: Action::Call, server: server.name.clone(), tool: name.into() }
            }
            Kind::Prompts => server.subject(Action::GetPrompt),
            Kind::Resources | Kind::Templates => server.subject(Action::ReadResource),
        };
        Self {
            name: name.into(),
            combined_name: server.prefix.combine(name),
            definition: definition.to_object().unwrap_or_default(),
            digest: None,
            has_changed: false,
            offered: None,
            study: Mutex::default(),
            subject,
            mirrored: mirrored_arguments(definition).unwrap_or_default(),
            needs_task: definition
                .at(&["execution", "taskSupport"])
                .is_some_and(|s| s.is("required")),
        }
    }
}

impl Server {
    /// An action on the server as a whole.
    pub(crate) fn subject(&self, action: Action) -> Subject {
        Subject { action, server: self.name.clone(), tool: Arc::default() }
    }
}

/// What would make a client, or the model's API, reject the whole list.
fn tool_fault(definition: &Json, sends_headers: bool) -> Option<&'static str> {
    let schema = definition.get("inputSchema").and_then(|schema| schema.to_object());
    let Some(schema) = schema.filter(|schema| schema.get("type").is_some_and(|t| t.is("object")))
    else {
        return Some(r#"its inputSchema is not a schema of "type": "object""#);
    };
    if schema.get("properties").is_some_and(|properties| !properties.is_object())
        || schema.get("required").is_some_and(|required| !required.is_array())
    {
        return Some("its inputSchema is not valid JSON Schema");
    }
    sends_headers.then(|| mirrored_arguments(definition).err())?
}

fn mirrored_arguments(definition: &Json) -> Result<MirroredArguments, &'static str> {
    let schema =
        definition.get("inputSchema").filter(|schema| schema.text().contains("x-mcp-header"));
    schema.map_or(Ok(MirroredArguments::default()), |schema| {
        MirroredArguments::of_schema(&schema.to_value())
    })
}
