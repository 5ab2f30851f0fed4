//! What a decision rests on, and how Cedar sees it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cedar_policy::{
    Context, Entities, Entity, EntityId, EntityUid, Request, RestrictedExpression as Value,
};

/// Who is calling, as credentials or the launch established it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Principal {
    pub identity: String,
    pub client: String,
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
}

type Failure = Box<dyn std::error::Error>;

impl Facts<'_> {
    /// Built from typed values, never from JSON, in which some keys are escapes to Cedar.
    pub(crate) fn to_cedar(self) -> Result<(Request, Entities), Failure> {
        let Subject { action, server, tool } = self.subject;
        let text = |text: &str| Value::new_string(text.into());
        let user = entity("User", &self.principal.identity, [], [])?;
        let server_entity = entity("Server", server, [("name", text(server))], [])?;
        let attributes = [("name", text(tool)), ("server", text(server))];
        let tool = entity("Tool", &format!("{server}__{tool}"), attributes, [server_entity.uid()])?;

        let resource = if *action == Action::Call { &tool } else { &server_entity };
        let context = Context::from_pairs([("client".into(), text(&self.principal.client))])?;
        let request =
            Request::new(user.uid(), uid("Action", action.into())?, resource.uid(), context, None)?;
        Ok((request, Entities::from_entities([user, server_entity, tool], None)?))
    }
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

fn uid(kind: &str, id: &str) -> Result<EntityUid, Failure> {
    Ok(EntityUid::from_type_name_and_id(kind.parse()?, EntityId::new(id)))
}
