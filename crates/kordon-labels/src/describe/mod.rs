//! Walks the arguments of a call and collects its targets and free text.

mod normalise;
mod place;
mod shape;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Map, Value};

use self::normalise::Given;
use self::place::Place;
use crate::role::RoleTree;
use crate::{
    ArgumentPath, LocalPath, Normal, Places, Repository, Role, Source, Target, Unparsed, shell,
};

/// Far beyond any real schema. It bounds the stack, and the length of each target's address.
const MAX_DEPTH: usize = 32;

static UNLABELLED: RoleTree = RoleTree { label: None, fields: BTreeMap::new() };

pub(crate) fn read<'a>(
    roles: &RoleTree,
    arguments: &'a Value,
    places: &impl Places,
) -> (Vec<Target<'a>>, Vec<&'a str>) {
    let mut reader =
        Reader { places, folders: Vec::new(), targets: Vec::new(), contents: Vec::new() };
    reader.folders = working_folders(roles, arguments, places);
    reader.value(arguments, roles, None, &Place::ROOT);
    (reader.targets, reader.contents)
}

/// Like [`read`], but only the listed fields yield targets, and only valid ones.
pub(crate) fn read_only_these<'a>(
    fields: &BTreeMap<ArgumentPath, Role>,
    result: &'a Value,
    places: &impl Places,
) -> Vec<Target<'a>> {
    if fields.is_empty() {
        return Vec::new();
    }
    let mut roles = RoleTree::default();
    roles.set(&ArgumentPath(Vec::new()), Role::Plain, Source::Inference);
    fields.iter().for_each(|(path, &role)| roles.set(path, role, Source::Inference));
    let (mut targets, _) = read(&roles, result, places);
    let is_listed = |target: &Target<'_>| {
        let keys = target.argument.split('.').map(|key| key.split('[').next().unwrap_or(key));
        fields.iter().any(|(path, &role)| role == target.role && keys.clone().eq(&path.0))
    };
    targets.retain(|target| is_listed(target) && !matches!(target.value, Normal::Unparsed(_)));
    targets
}

struct Reader<'a, 'p, P> {
    places: &'p P,
    folders: Vec<PathBuf>,
    targets: Vec<Target<'a>>,
    contents: Vec<&'a str>,
}

impl<'a, P: Places> Reader<'a, '_, P> {
    fn value(
        &mut self,
        value: &'a Value,
        roles: &RoleTree,
        inherited: Option<Role>,
        place: &Place<'_>,
    ) {
        let role = roles.role().or(inherited);
        let target_role = role.filter(|role| role.is_target());
        if place.depth > MAX_DEPTH {
            return self.refuse(
                place,
                role.unwrap_or(Role::Content),
                "the arguments are nested too deeply",
            );
        }
        match (value, target_role) {
            (Value::String(text), Some(role)) => self.text(place, role, Cow::Borrowed(text)),
            (Value::Number(number), Some(role)) => {
                self.text(place, role, Cow::Owned(number.to_string()))
            }
            (Value::String(text), None) => match role.or_else(|| shape::role_of(text)) {
                None | Some(Role::Content) => self.contents.push(text),
                Some(Role::Plain) => {}
                Some(guessed) => {
                    // Only a guess, so the text is still inspected as text.
                    self.contents.push(text);
                    self.text(place, guessed, Cow::Borrowed(text));
                }
            },
            (Value::Array(words), Some(Role::Command)) if !place.is_plural_field() => {
                self.argument_vector(place, "", words)
            }
            (Value::Array(items), _) => {
                for (index, item) in items.iter().enumerate() {
                    self.value(item, roles, inherited, &place.item(index));
                }
            }
            (Value::Object(fields), _) => {
                let before = self.targets.len();
                self.object(fields, roles, role.filter(|role| !role.is_target()), place);
                if let Some(role) = target_role
                    && !fields.is_empty()
                    && !self.targets.iter().skip(before).any(|target| target.role == role)
                {
                    self.refuse(place, role, "the object has no field that fits its role");
                }
            }
            (Value::Bool(true), Some(role)) => self.refuse(place, role, "the value is not text"),
            (Value::Null | Value::Bool(_) | Value::Number(_), _) => {}
        }
    }

    fn object(
        &mut self,
        fields: &'a Map<String, Value>,
        roles: &RoleTree,
        inherited: Option<Role>,
        place: &Place<'_>,
    ) {
        let partner = |key: &str, role: Role| {
            let mut labelled = roles
                .fields
                .iter()
                .filter(|(other, field)| field.role() == Some(role) && stem(other) == stem(key));
            labelled
                .find_map(|(other, _)| fields.get(other)?.as_str().filter(|text| !text.is_empty()))
        };
        for (key, value) in fields {
            let field = roles.fields.get(key).unwrap_or(&UNLABELLED);
            let place = place.field(key);
            match (field.role(), value) {
                (Some(Role::Owner), Value::String(_))
                    if partner(key, Role::Repository).is_some() => {}
                (Some(Role::Repository), Value::String(name))
                    if !name.is_empty()
                        && let Some(owner) = partner(key, Role::Owner) =>
                {
                    let repository = Repository::from_parts(owner, name).map(Normal::Repository);
                    let given = Given { place: &place, text: format!("{owner}/{name}").into() };
                    self.push(&given, Role::Repository, repository);
                }
                (Some(Role::Command), Value::String(program))
                    if let Some(rest) =
                        ["args", "arguments", "argv"].iter().find_map(|key| fields.get(*key)) =>
                {
                    let words = rest.as_array().map_or(std::slice::from_ref(rest), Vec::as_slice);
                    self.argument_vector(&place, program, if rest.is_null() { &[] } else { words });
                }
                _ => self.value(value, field, inherited, &place),
            }
        }
    }

    /// Some servers pass the words on as they are and others join them for a shell: both count.
    fn argument_vector(&mut self, place: &Place<'_>, program: &str, words: &[Value]) {
        let Some(words) = words.iter().map(Value::as_str).collect::<Option<Vec<_>>>() else {
            return self.refuse(place, Role::Command, "a word of the command is not text");
        };
        let quoted: Vec<_> = words.iter().map(|word| shell::quote(word)).collect();
        let mut readings = vec![quoted.join(" "), words.join(" ")];
        readings.dedup();
        for reading in readings {
            self.text(
                place,
                Role::Command,
                Cow::Owned(format!("{program} {reading}").trim().to_owned()),
            );
        }
    }

    fn refuse(&mut self, place: &Place<'_>, role: Role, reason: &'static str) {
        self.push(&Given { place, text: "".into() }, role, Err(Unparsed(reason)));
    }
}

fn working_folders(roles: &RoleTree, arguments: &Value, places: &impl Places) -> Vec<PathBuf> {
    let keys = roles.fields.iter().filter(|(_, field)| field.role() == Some(Role::WorkingFolder));
    keys.filter_map(|(key, _)| LocalPath::candidates(arguments.get(key)?.as_str()?, places).ok())
        .flatten()
        .map(|folder| folder.as_path().to_owned())
        .collect()
}

/// What pairs `related_owner` with `related_repo`, and `owner` with `repo` or `repo_name`.
fn stem(key: &str) -> &str {
    ["repo", "Repo", "owner", "Owner"]
        .iter()
        .filter_map(|noun| key.find(noun))
        .min()
        .and_then(|at| key.get(..at))
        .unwrap_or("")
}
