//! What is known about a tool before it is called.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use crate::role::RoleTree;
use crate::{Action, ArgumentPath, Effect, LabelSpec, Places, Role, Visibility, describe};

/// A tool's effect and the roles of its arguments.
#[derive(Clone, Debug)]
pub struct ToolLabel {
    pub(crate) effect: Effect,
    pub(crate) effect_source: Source,
    pub(crate) judge: Judge,
    pub(crate) roles: RoleTree,
    pub(crate) results: Visibility,
    pub(crate) vouches: BTreeMap<ArgumentPath, Role>,
}

/// Who said so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Configuration,
    Pack(&'static str),
    Inference,
}

/// What lets a call be milder than its tool's worst effect.
#[derive(Clone, Debug)]
pub(crate) enum Judge {
    Nothing,
    Operations(Vec<Selector>),
    Statement,
    /// It is a write until it names someone, as an event is until it has guests.
    Recipients,
}

/// An argument that chooses the operation.
#[derive(Clone, Debug)]
pub(crate) struct Selector {
    pub(crate) argument: String,
    pub(crate) default: Option<String>,
    pub(crate) effects: BTreeMap<String, Effect>,
}

impl ToolLabel {
    /// The worst of the tool's operations. The targets of a call can still add to it.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    pub fn effect_source(&self) -> Source {
        self.effect_source
    }

    /// Whether some operations or statements are milder than [`Self::effect`].
    pub fn is_judged_per_call(&self) -> bool {
        !matches!(self.judge, Judge::Nothing)
    }

    pub fn roles(&self) -> Vec<(ArgumentPath, Role, Source)> {
        self.roles.list(&[])
    }

    pub fn results(&self) -> Visibility {
        self.results
    }

    /// What a call with these arguments does.
    pub fn describe<'a>(&self, arguments: &'a Value, places: &impl Places) -> Action<'a> {
        let (targets, contents) = describe::read(&self.roles, arguments, places);
        let chosen = match &self.judge {
            Judge::Operations(selectors) => selectors
                .iter()
                .map(|selector| selector.effect(arguments).unwrap_or(self.effect))
                .max(),
            Judge::Statement => {
                targets.iter().any(|target| target.role == Role::Sql).then_some(Effect::Read)
            }
            Judge::Recipients => {
                targets.iter().all(|target| target.role != Role::Recipient).then_some(Effect::Write)
            }
            Judge::Nothing => None,
        };
        let effect = targets
            .iter()
            .map(|target| target.least_effect())
            .fold(chosen.unwrap_or(self.effect), Effect::max);
        Action { effect, targets, contents }
    }

    /// The values in a structured result that outsiders cannot set, in the form of targets.
    pub fn vouched<'a>(&self, result: &'a Value, places: &impl Places) -> Vec<crate::Target<'a>> {
        describe::read_only_these(&self.vouches, result, places)
    }

    /// Lays what a pack or the user states over what was known before.
    pub(crate) fn apply(&mut self, spec: &LabelSpec, source: Source, schema: &Value) {
        let selectors: Vec<_> = spec
            .operations
            .iter()
            .map(|(argument, effects)| Selector::new(argument, effects.clone(), schema))
            .collect();
        let worst = selectors.iter().flat_map(|selector| selector.effects.values().copied()).max();
        if let Some(worst) = worst {
            self.effect = worst.max(spec.effect.unwrap_or(self.effect));
            (self.effect_source, self.judge) = (source, Judge::Operations(selectors));
        } else if let Some(effect) = spec.effect {
            (self.effect, self.effect_source, self.judge) = (effect, source, Judge::Nothing);
        }
        for (path, &role) in &spec.roles {
            self.roles.set(path, role, source);
        }
        self.results = spec.results.unwrap_or(self.results);
        self.vouches.extend(spec.vouches.clone());
    }
}

impl Selector {
    pub(crate) fn new(argument: &str, effects: BTreeMap<String, Effect>, schema: &Value) -> Self {
        let default =
            schema.get("properties").and_then(|all| all.get(argument)?.get("default")?.as_str());
        Self { argument: argument.to_owned(), default: default.map(str::to_owned), effects }
    }

    fn effect(&self, arguments: &Value) -> Option<Effect> {
        let operation = match arguments.get(&self.argument) {
            Some(given) => given.as_str()?,
            None => self.default.as_deref()?,
        };
        self.effects.get(operation).copied()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Configuration => f.write_str("configuration"),
            Self::Pack(name) => write!(f, "pack {name}"),
            Self::Inference => f.write_str("inference"),
        }
    }
}
