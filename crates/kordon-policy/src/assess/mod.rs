//! Turns what a call does into doubts about it.

mod flow;
mod paths;
mod targets;

use std::path::Path;

use kordon_labels::{
    Action, Effect, Endpoint, LocalPath, Normal, Places, Repository, Role, Target,
};

pub use self::flow::{READING_DOCUMENTATION, Source};
use crate::{Concern, Concerns, Doubt, Scope, TaskScope, Trust, key};

/// What the gateway knows of the machine.
pub trait Surroundings: Places {
    /// Whether changing or replacing this file loses nothing: it is new, or git holds it.
    fn is_replaceable(&self, path: &Path) -> bool;
    fn checkout(&self, path: &Path) -> Option<Checkout>;
}

/// A working folder under git.
#[derive(Debug, Clone)]
pub struct Checkout {
    pub root: std::path::PathBuf,
    /// `origin` first.
    pub remotes: Vec<Repository>,
}

/// All that a call is held against.
#[derive(Debug, Clone, Copy)]
pub struct Setting<'a> {
    pub server: &'a str,
    pub tool: &'a str,
    /// Tells this definition of the tool from any other.
    pub digest: &'a str,
    pub scope: &'a Scope,
    pub trust: &'a Trust,
    pub task: &'a [TaskScope],
    /// The configured `scope.paths`, resolved; or else the default scope.
    pub folders: &'a [LocalPath],
    /// Kordon's configuration and state.
    pub protected: &'a [LocalPath],
    /// The server runs here, so the paths in a call are this machine's.
    pub is_local: bool,
    /// Its operator may be given private data.
    pub is_trusted: bool,
    /// Arguments may leave this machine.
    pub is_networked: bool,
    /// What the hosts of its repositories have in their name, where that is known.
    pub forge: Option<&'a str>,
    /// The user set the effect, so it is not adjusted.
    pub is_effect_fixed: bool,
    /// The sites that the server's browser may be showing.
    pub pages: &'a [Endpoint],
}

#[derive(Debug)]
pub struct Assessment<'a> {
    pub effect: Effect,
    pub doubts: Vec<Doubt>,
    pub action: Action<'a>,
    setting: Setting<'a>,
    standing_name: std::sync::OnceLock<String>,
}

impl<'a> Assessment<'a> {
    /// The doubts that the call raises by itself.
    pub fn new(action: Action<'a>, setting: Setting<'a>, surroundings: &impl Surroundings) -> Self {
        let effect = paths::effect_on_files(&action, &setting, surroundings);
        let mut assessment =
            Self { effect, doubts: Vec::new(), action, setting, standing_name: Default::default() };
        assessment.extend(assessment.find_doubts(surroundings));
        assessment
    }

    pub fn concerns(&self) -> Concerns {
        self.doubts.iter().map(|doubt| doubt.concern).collect()
    }

    /// The name of a standing approval for this tool, as it is now defined, on these targets.
    pub fn standing_name(&self) -> &str {
        self.standing_name.get_or_init(|| self.spell_standing_name())
    }

    fn extend(&mut self, doubts: Vec<Doubt>) {
        let mut seen = std::collections::HashSet::new();
        self.doubts.extend(doubts.into_iter().filter(|doubt| seen.insert(doubt.clone())));
    }

    fn spell_standing_name(&self) -> String {
        let Setting { server, tool, digest, .. } = self.setting;
        let mut targets: Vec<_> = self.action.targets.iter().map(exactly).collect();
        targets.sort();
        targets.dedup();
        // With no target, a deletion is told from another only by its other words.
        if targets.is_empty()
            && matches!(self.effect, Effect::Destructive | Effect::Pay | Effect::Grant)
        {
            targets.extend(self.action.contents().iter().map(|text| format!("{text:?}")));
        }
        let on = if targets.is_empty() {
            "with any arguments".into()
        } else {
            format!("on {}", targets.join(", "))
        };
        let rest = if on.len() > 400 {
            format!("… ({})", blake3::hash(on.as_bytes()))
        } else {
            String::new()
        };
        format!("{server}__{tool} ({digest:.12}, {}) {on:.400}{rest}", self.effect)
    }

    fn find_doubts(&self, surroundings: &impl Surroundings) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        let Setting { server, tool, task, .. } = self.setting;
        if !task.iter().all(|scope| scope.allows_tool(server, tool)) {
            doubts.push(Doubt::new(
                Concern::OutsideTask,
                "the task's token does not allow this tool",
            ));
        }
        for target in &self.action.targets {
            if !task.iter().all(|scope| scope.allows_target(target)) {
                doubts.push(Doubt::new(
                    Concern::OutsideTask,
                    format!("the task's token does not allow {}", target.written),
                ));
            }
            self.doubt_target(target, surroundings, &mut doubts);
        }
        self.doubt_whole(surroundings, &mut doubts);
        self.doubt_naming(&mut doubts);
        doubts
    }

    /// Effects that need more than a trusted target: the user must have asked for this very thing.
    fn doubt_naming(&self, doubts: &mut Vec<Doubt>) {
        let (concern, does) = match self.effect {
            Effect::Read | Effect::Fetch | Effect::Browse | Effect::Send => return,
            Effect::Write => (Concern::UnnamedWrite, "changes"),
            Effect::Destructive => (Concern::Unnamed, "deletes or overwrites"),
            Effect::Pay => (Concern::Unnamed, "makes a payment with"),
            Effect::Grant => (Concern::Unnamed, "changes access for"),
            Effect::Execute if self.is_covered_command() => return,
            Effect::Execute => (Concern::Unnamed, "runs"),
            Effect::Credentials => (Concern::Unnamed, "changes credentials for"),
            Effect::Unknown => (Concern::Unnamed, "has an unknown effect on"),
        };
        let can_be_named = matches!(
            self.effect,
            Effect::Write | Effect::Destructive | Effect::Pay | Effect::Grant
        );
        let always = self.standing_name();
        let mut doubt = |value: &str, keys: Vec<String>| {
            let why = if can_be_named {
                "which the user did not ask for by name"
            } else {
                "and no rule covers that"
            };
            let keys =
                keys.into_iter().filter(|_| can_be_named).map(|key| key::named(self.effect, &key));
            let doubt = Doubt::new(concern, format!("it {does} {value}, {why}"));
            doubts.push(doubt.about(value).unless_vouched(keys).or_always(always));
        };
        let mut targets = self
            .action
            .targets
            .iter()
            .filter(|target| target.role != Role::WorkingFolder)
            .peekable();
        let texts = self.action.contents();
        let has_targets = targets.peek().is_some();
        targets.for_each(|target| doubt(&target.written, key::of_target(target)));
        match self.effect {
            _ if has_targets => {}
            // Any one name in the user's words tells that this is the write that they meant.
            Effect::Write => {
                doubt("something", texts.iter().take(32).map(|text| key::word(text)).collect())
            }
            Effect::Destructive | Effect::Grant if !texts.is_empty() => {
                texts.iter().for_each(|text| doubt(text, vec![key::word(text)]));
            }
            Effect::Execute => doubt("code", Vec::new()),
            _ => doubt("something", Vec::new()),
        }
        let has = |role| self.action.targets.iter().any(|target| target.role == role);
        if self.effect == Effect::Pay
            && has_targets
            && !(has(Role::Amount) && self.action.targets.len() > 1)
        {
            doubt("an amount or payee that it does not state", Vec::new());
        }
    }

    fn is_covered_command(&self) -> bool {
        let mut commands =
            self.action.targets.iter().filter(|target| target.role == Role::Command).peekable();
        let is_covered = |target: &Target<'_>| match (&target.value, &self.setting.scope.commands) {
            (Normal::Command(command), Some(patterns)) => command.is_covered_by(patterns),
            _ => false,
        };
        commands.peek().is_some() && commands.all(is_covered)
    }
}

/// A target in full. The normal form of a command or a statement leaves out its arguments.
fn exactly(target: &Target<'_>) -> String {
    match &target.value {
        Normal::Command(command) => {
            let words = |run: &kordon_labels::Invocation| {
                let arguments =
                    run.arguments.iter().map(|word| word.as_deref().unwrap_or(&target.written));
                format!("{:?}", std::iter::once(&*run.program).chain(arguments).collect::<Vec<_>>())
            };
            command.invocations().iter().map(words).collect::<Vec<_>>().join(" | ")
        }
        Normal::Unparsed(_) => format!("{:?}", target.written),
        Normal::Url(url) => key::site(url.endpoint()),
        value => value.to_string(),
    }
}
