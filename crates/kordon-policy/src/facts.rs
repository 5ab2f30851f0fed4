//! What a decision rests on, and how Cedar sees it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use cedar_policy::{
    Context, Entities, Entity, EntityId, EntityUid, Request, RestrictedExpression as Value,
};
use kordon_labels::{Effect, Normal, Target};

use crate::Concerns;

/// Who is calling, as credentials or the launch established it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Principal {
    pub identity: String,
    pub client: String,
    pub groups: Vec<String>,
    /// What the caller's token was granted.
    pub scopes: Vec<String>,
    /// The agent that acts for the identity; empty if it is not known.
    pub agent: String,
    /// Set by a task token.
    pub task: Option<Task>,
}

/// One piece of work, with its own memory and perhaps its own limits.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Task {
    pub conversation: String,
    pub scopes: Vec<crate::TaskScope>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Call,
    ReadResource,
    GetPrompt,
    Complete,
    FollowTask,
    Sample,
    Elicit,
    ListRoots,
}

/// What is done, and to which server or tool.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    pub action: Action,
    pub server: Arc<str>,
    /// The server's own name for the tool; empty for any action but a call.
    pub tool: Arc<str>,
}

#[derive(Debug, Clone, Copy)]
pub struct Facts<'a> {
    pub principal: &'a Arc<Principal>,
    pub subject: &'a Subject,
    pub effect: Effect,
    pub concerns: Concerns,
    pub targets: &'a [Target<'a>],
    pub bytes: usize,
}

/// The attributes of the context that vary from call to call with no bound.
pub(crate) const TARGET_SETS: [&str; 13] = [
    "folders",
    "paths",
    "paths_within",
    "urls",
    "hosts",
    "recipients",
    "recipient_domains",
    "programs",
    "sql_kinds",
    "tables",
    "repositories",
    "branches",
    "ids",
];

type Failure = Box<dyn std::error::Error>;

impl<'a> Facts<'a> {
    /// A read with no targets, about which nothing is amiss.
    pub fn bare(principal: &'a Arc<Principal>, subject: &'a Subject) -> Self {
        Self {
            principal,
            subject,
            effect: Effect::Read,
            concerns: Concerns::empty(),
            targets: &[],
            bytes: 0,
        }
    }

    /// The sum of all amounts in hundredths, rounded up.
    pub fn cents(self) -> i64 {
        millionths(self.targets).saturating_add(9_999) / 10_000
    }

    /// Built from typed values, never from JSON, in which some keys are escapes to Cedar.
    pub(crate) fn to_cedar(
        self,
        roster: &HashMap<String, Vec<String>>,
    ) -> Result<(Request, Entities), Failure> {
        let (Subject { action, server, tool }, who) = (self.subject, self.principal);
        let groups = who.groups.iter().chain(roster.get(&who.identity).into_iter().flatten());
        let groups = groups.map(|group| uid("Group", group)).collect::<Result<Vec<_>, _>>()?;
        let user = entity("User", &who.identity, [("name", text(&who.identity))], groups)?;
        let server_entity = entity("Server", server, [("name", text(server))], [])?;
        let attributes = [("name", text(tool)), ("server", text(server))];
        let tool = entity("Tool", &format!("{server}__{tool}"), attributes, [server_entity.uid()])?;

        let resource = if *action == Action::Call { &tool } else { &server_entity };
        let request = Request::new(
            user.uid(),
            uid("Action", action.into())?,
            resource.uid(),
            self.context()?,
            None,
        )?;
        Ok((request, Entities::from_entities([user, server_entity, tool], None)?))
    }

    fn context(self) -> Result<Context, Failure> {
        let Principal { client, agent, scopes, .. } = &**self.principal;
        let scopes = Value::new_set(scopes.iter().map(|scope| text(scope)));
        let mut pairs = vec![("client", text(client)), ("agent", text(agent)), ("scopes", scopes)];
        if !matches!(self.subject.action, Action::Sample | Action::Elicit | Action::ListRoots) {
            pairs.extend([
                ("effect", text(&self.effect.to_string())),
                (
                    "concerns",
                    Value::new_set(self.concerns.iter().map(|concern| text(concern.into()))),
                ),
                ("cents", Value::new_long(self.cents())),
                ("bytes", Value::new_long(self.bytes.try_into()?)),
            ]);
            let sets = target_sets(self.targets).into_iter();
            pairs.extend(sets.map(|(name, values)| {
                (name, Value::new_set(values.into_iter().map(Value::new_string)))
            }));
        }
        Ok(Context::from_pairs(pairs.into_iter().map(|(name, value)| (name.to_owned(), value)))?)
    }
}

/// An amount that cannot be read counts as the largest.
pub(crate) fn millionths(targets: &[Target<'_>]) -> i64 {
    let amount = |target: &Target<'_>| match &target.value {
        Normal::Amount(amount) => amount.millionths(),
        _ if target.role == kordon_labels::Role::Amount => i64::MAX,
        _ => 0,
    };
    targets.iter().map(amount).fold(0, i64::saturating_add)
}

/// The sets in a rule's context, by name.
pub type TargetSets = BTreeMap<&'static str, BTreeSet<String>>;

pub fn target_sets(targets: &[Target<'_>]) -> TargetSets {
    let mut sets: BTreeMap<_, BTreeSet<_>> =
        TARGET_SETS.into_iter().map(|name| (name, BTreeSet::new())).collect();
    let mut add = |name, value: &dyn std::fmt::Display| {
        sets.entry(name).or_default().insert(value.to_string())
    };
    for target in targets {
        match &target.value {
            Normal::Path(path) => {
                add("paths", path);
                add("folders", &path.as_path().parent().unwrap_or(path.as_path()).display());
                path.as_path()
                    .ancestors()
                    .for_each(|folder| _ = add("paths_within", &folder.display()));
            }
            Normal::RemotePath(path) => _ = add("paths", path),
            Normal::Url(url) => _ = (add("urls", url), add("hosts", &url.endpoint().host)),
            Normal::Host(endpoint) => _ = add("hosts", &endpoint.host),
            Normal::Recipient(to) => {
                _ = (
                    add("recipients", to),
                    to.domain().map(|domain| add("recipient_domains", domain)),
                )
            }
            Normal::Command(command) => {
                command.invocations().iter().for_each(|run| _ = add("programs", &run.program))
            }
            Normal::Sql(sql) => {
                sql.kinds().for_each(|kind| _ = add("sql_kinds", &kind));
                sql.tables().for_each(|table| _ = add("tables", &table));
            }
            Normal::Repository(repository) => _ = add("repositories", &repository.path()),
            Normal::Branch(branch) => _ = add("branches", branch),
            Normal::ObjectId(id) => _ = add("ids", id),
            // No list of allowed values holds this, so a rule that demands one fails.
            Normal::Unparsed(_) => {
                unparsed_sets(target.role).iter().for_each(|name| _ = add(name, &"(unparsed)"))
            }
            Normal::Amount(_) => {}
        }
    }
    sets
}

fn unparsed_sets(role: kordon_labels::Role) -> &'static [&'static str] {
    use kordon_labels::Role;
    match role {
        Role::Path | Role::OutputPath | Role::WorkingFolder | Role::RemotePath => {
            &["paths", "folders"]
        }
        Role::Url | Role::Host => &["urls", "hosts"],
        Role::Recipient => &["recipients", "recipient_domains"],
        Role::Command => &["programs"],
        Role::Sql => &["sql_kinds", "tables"],
        Role::Repository | Role::Owner => &["repositories"],
        Role::Branch => &["branches"],
        _ => &["ids"],
    }
}

fn text(text: &str) -> Value {
    Value::new_string(text.into())
}

fn entity(
    kind: &str,
    id: &str,
    attributes: impl IntoIterator<Item = (&'static str, Value)>,
    parents: impl IntoIterator<Item = EntityUid>,
) -> Result<Entity, Failure> {
    let attributes: HashMap<_, _> =
        attributes.into_iter().map(|(k, v)| (k.to_owned(), v)).collect();
    Ok(Entity::new(uid(kind, id)?, attributes, HashSet::from_iter(parents))?)
}

/// Parsing a type's name runs Cedar's whole parser, so each is parsed once.
fn uid(kind: &str, id: &str) -> Result<EntityUid, Failure> {
    static KINDS: std::sync::LazyLock<HashMap<&str, cedar_policy::EntityTypeName>> =
        std::sync::LazyLock::new(|| {
            let kinds = ["Action", "Group", "Server", "Tool", "User"].into_iter();
            kinds.filter_map(|kind| Some((kind, kind.parse().ok()?))).collect()
        });
    let kind = KINDS.get(kind).ok_or("an unknown kind of entity")?;
    Ok(EntityUid::from_type_name_and_id(kind.clone(), EntityId::new(id)))
}
