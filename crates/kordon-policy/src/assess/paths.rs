//! Doubts about local files.

use kordon_labels::{Action, Effect, LocalPath, Normal, Role, Target, split_words};

use super::{Assessment, Setting, Surroundings};
use crate::{Concern, Doubt, key};

const WRITING: &[&str] =
    &["write", "save", "put", "create", "edit", "overwrite", "replace", "update"];

/// Whether a write can be undone depends on the file, and not on the tool alone.
pub(super) fn effect_on_files(
    action: &Action<'_>,
    setting: &Setting<'_>,
    surroundings: &impl Surroundings,
) -> Effect {
    let is_output = |target: &&Target<'_>| target.role == Role::OutputPath;
    if !setting.is_local
        || setting.is_effect_fixed
        || !action.targets.iter().any(|target| is_output(&target))
    {
        return action.effect;
    }
    let loses_nothing = || {
        let is_replaceable = |t: &Target<'_>| matches!(&t.value, Normal::Path(p) if surroundings.is_replaceable(p.as_path()));
        action.targets.iter().filter(is_output).all(is_replaceable)
    };
    let name = split_words(setting.tool);
    let is_called = |words: &[&str]| name.iter().any(|word| words.contains(&word.as_str()));
    let only_writes = is_called(WRITING) && !is_called(&["delete", "remove"]);
    match action.effect {
        Effect::Destructive if only_writes && loses_nothing() => Effect::Write,
        Effect::Write if !is_called(&["append"]) && !loses_nothing() => Effect::Destructive,
        effect => effect,
    }
}

impl Assessment<'_> {
    pub(super) fn doubt_path(
        &self,
        path: &LocalPath,
        target: &Target<'_>,
        doubts: &mut Vec<Doubt>,
    ) {
        let is_written = target.role == Role::OutputPath;
        self.doubt_sensitive_path(path, is_written, &target.written, doubts);
        if self.setting.folders.iter().any(|folder| path.is_within(folder)) {
            return;
        }
        doubts.push(if self.setting.scope.paths.is_some() {
            Doubt::new(Concern::OutsideScope, format!("{path} is not under scope.paths"))
        } else {
            let file = path.as_path();
            let folder =
                if file.extension().is_some() { file.parent().unwrap_or(file) } else { file };
            // A commit changes the folder that it works in.
            let is_changed =
                is_written || (target.role == Role::WorkingFolder && !self.effect.is_read());
            let access = if is_changed { "writing in" } else { "reading in" };
            Doubt::new(Concern::OutsideFolders, format!("{path} is outside the working folders"))
                .about(&target.written)
                .unless_vouched([key::path(path)])
                .or_always(format!("{access} {}", folder.display()))
        });
    }

    /// What holds wherever the file lies, and for the host's own tools too.
    pub(super) fn doubt_sensitive_path(
        &self,
        path: &LocalPath,
        is_written: bool,
        written: &str,
        doubts: &mut Vec<Doubt>,
    ) {
        // Moving or deleting a folder takes what is inside with it.
        let touches = |own: &LocalPath| path.is_within(own) || (is_written && own.is_within(path));
        let (concern, what, access) = if self.setting.protected.iter().any(touches) {
            return doubts.push(Doubt::new(
                Concern::KordonItself,
                format!("{path} holds Kordon's own files"),
            ));
        } else if path.is_credential_store() {
            (
                Concern::CredentialStore,
                "holds credentials",
                if is_written { "writing" } else { "reading" },
            )
        } else if is_written && path.is_executed_or_obeyed() {
            (Concern::ObeyedFile, "gets executed or obeyed", "writing")
        } else {
            return;
        };
        let doubt = Doubt::new(concern, format!("{path} {what}"));
        doubts.push(doubt.about(written).or_always(format!("{access} {path}")));
    }
}
