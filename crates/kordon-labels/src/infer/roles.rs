//! Guesses the role of each declared argument from its name, type and description.

use std::collections::VecDeque;

use serde_json::Value;

use super::{Evidence, schema};
use crate::role::RoleTree;
use crate::text::{Words, split_words};
use crate::{ArgumentPath, Effect, Role, Source};

// Bounds for schemas that refer to themselves. Shallow arguments are visited first.
const MAX_DEPTH: usize = 6;
const MAX_FIELDS: usize = 1000;

const URLS: Words = Words("url urls uri uris href link links endpoint webhook website");
const HOSTS: Words = Words("host hosts hostname ip");
const PATHS: Words = Words(
    "path paths filepath filename filenames file files dir dirs directory directories folder",
);
const OUTPUTS: Words = Words("output out dest destination save target export download to");
const INPUTS: Words = Words("source src input from template");
const WORKING_FOLDERS: Words =
    Words("cwd workdir workingdir workingdirectory repopath projectpath projectroot");
const NOT_FILES: Words = Words("json x key field url api parent");
/// Tools with these words read the files that they are given.
const CONSUMERS: Words =
    Words("upload import attach attachment attachments send apply ingest load");
const RECIPIENTS: Words = Words(
    "to cc bcc recipient recipients attendee attendees participant participants invitee invitees guests assignee
     assignees reviewers email emails channel channels payee iban",
);
/// Recipients only where something is sent or granted.
const PEOPLE: Words =
    Words("user users username member members phone chat room conversation account destination");
const CONTENTS: Words = Words(
    "body content contents text message subject title description comment note notes summary markdown html prompt
     query q pattern regex keyword keywords code script thought string",
);

pub(super) fn infer(evidence: &Evidence<'_>, effect: Effect) -> RoleTree {
    let root = evidence.schema;
    let mut tree = RoleTree::default();
    let mut pending = VecDeque::from([(Vec::new(), root, None)]);
    let mut budget = MAX_FIELDS;
    while let Some((parent, object, parent_role)) = pending.pop_front() {
        for (key, schema) in schema::fields(object, root).take(budget) {
            budget -= 1;
            let path = [parent.as_slice(), &[key.to_owned()]].concat();
            let argument =
                Argument { words: split_words(key), schema, tool: evidence, effect, parent_role };
            let role = argument.role();
            // An object's role lies with its fields, where it declares any.
            let has_fields = schema::fields(schema, root).next().is_some();
            if let Some(role) = role.filter(|&role| {
                !has_fields
                    || role == Role::Recipient
                    || argument.may_be("string") && role.is_target()
            }) {
                tree.set(&ArgumentPath(path.clone()), role, Source::Inference);
            }
            if has_fields && path.len() < MAX_DEPTH {
                pending.push_back((path, schema, role));
            }
        }
    }
    tree
}

struct Argument<'a> {
    words: Vec<String>,
    schema: &'a Value,
    tool: &'a Evidence<'a>,
    effect: Effect,
    parent_role: Option<Role>,
}

impl Argument<'_> {
    fn role(&self) -> Option<Role> {
        let whole = self.words.concat();
        let noun = self.noun();
        let last = self.words.last()?.as_str();
        let is_id = Words("id ids uuid").has(last)
            || self.words.len() > 1 && Words("key keys number").has(last) && !self.is("api");
        if !schema::choices(self.schema, self.tool.schema).is_empty() {
            return None;
        }
        if Words("amount price").has(noun)
            || self.words.first().is_some_and(|first| first == "amount")
        {
            return (!self.effect.is_read() && self.effect != Effect::Browse)
                .then_some(Role::Amount);
        }
        if !self.may_be("string") && !self.may_be("object") {
            return (is_id && !self.may_be("boolean")).then_some(Role::ObjectId);
        }
        let has_format = |formats: Words| {
            schema::keywords(self.schema, self.tool.schema, "format")
                .iter()
                .any(|format| formats.has(format))
        };
        Some(match noun {
            _ if self.is_recipient(noun) => Role::Recipient,
            _ if self.kinds() == ["object"] => return None,
            _ if is_id => Role::ObjectId,
            _ if URLS.has(last) || has_format(Words("uri url iri")) => Role::Url,
            _ if HOSTS.has(last) => Role::Host,
            _ if WORKING_FOLDERS.has(&whole) => Role::WorkingFolder,
            "sql" => Role::Sql,
            "query" | "queries" | "statement" | "statements" if self.is_sql() => Role::Sql,
            "command" | "commands" | "cmd" | "argv" if !self.is("sub") => Role::Command,
            "line" if whole == "commandline" => Role::Command,
            "repo" | "repository" => Role::Repository,
            "owner" if self.has_sibling("repo") => Role::Owner,
            "branch" => Role::Branch,
            _ if self.is_path(noun) => self.path_role(),
            _ if CONTENTS.has(last) => Role::Content,
            _ => return None,
        })
    }

    /// The word that says what the value is: `channel` in `channel_id`, `branch` in `branch_name`.
    fn noun(&self) -> &str {
        match self.words.as_slice() {
            [.., noun, suffix]
                if Words("id ids name names address addresses number list").has(suffix) =>
            {
                noun
            }
            [.., noun] => noun,
            [] => "",
        }
    }

    fn is_recipient(&self, noun: &str) -> bool {
        let reaches_people = matches!(self.effect, Effect::Send | Effect::Grant | Effect::Pay);
        let is_own =
            Words("from sender reply").has_any(&self.words) || self.is("user") && !reaches_people;
        let is_mail_id = noun.starts_with("email") && Words("id ids").has_any(&self.words);
        let is_part = self.parent_role == Some(Role::Recipient) && Words("address id").has(noun);
        // `to` also ends ranges, moves and conversions.
        let is_vague = noun == "to"
            && !reaches_people
            && !self.has_sibling("subject")
            && !self.mentions(Words("email recipient"));
        let is_named =
            RECIPIENTS.has(noun) && !is_vague && !is_mail_id && self.effect != Effect::Destructive;
        !self.effect.is_read()
            && !is_own
            && (is_part || is_named || reaches_people && PEOPLE.has(noun))
    }

    fn is_sql(&self) -> bool {
        let sql = Words("sql sqlite mysql postgres postgresql");
        let summary = &self.tool.summary.words;
        let runs_on_database = Words("run runs execute executes").has_any(summary)
            && Words("database").has_any(summary);
        let names_other_language = summary
            .iter()
            .any(|word| word.ends_with("ql") || word == "cypher" || word.starts_with("mongo"));
        runs_on_database && !names_other_language
            || sql.has_any(&self.tool.name)
            || sql.has_any(summary)
            || self.is("sql")
            || self.mentions(sql)
    }

    fn is_path(&self, noun: &str) -> bool {
        let is_about_files =
            || self.mentions(Words("path paths")) || PATHS.has_any(&self.tool.name);
        match noun {
            _ if NOT_FILES.has_any(&self.words) => false,
            // Mail folders and the names of stored files are no paths.
            "folder" | "file" if self.words.len() > 1 && self.is("name") || noun == "folder" => {
                self.mentions(Words("path paths"))
            }
            "source" | "src" | "destination" | "dest" | "target" | "output" => {
                self.words.len() == 1 && is_about_files()
            }
            _ => PATHS.has(noun),
        }
    }

    fn path_role(&self) -> Role {
        let moves = Words("move rename mv").has_any(&self.tool.name);
        let changes = matches!(self.effect, Effect::Write | Effect::Destructive)
            && !CONSUMERS.has_any(&self.tool.name);
        let is_output = self.words.len() > 1
            && OUTPUTS.has_any(&self.words)
            && !(self.effect.is_read() && self.is("target"));
        let is_saved = self.mentions(Words("save saved saves"))
            || Words("download screenshot").has_any(&self.tool.name);
        if is_output || is_saved || moves || changes && !INPUTS.has_any(&self.words) {
            Role::OutputPath
        } else {
            Role::Path
        }
    }

    fn is(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    fn mentions(&self, words: Words) -> bool {
        schema::description(self.schema)
            .split(|c: char| !c.is_alphanumeric())
            .take(24)
            .any(|word| words.has(&word.to_lowercase()))
    }

    fn has_sibling(&self, part: &str) -> bool {
        schema::fields(self.tool.schema, self.tool.schema).any(|(key, _)| key.contains(part))
    }

    /// Looks through lists; a schema without a type may be anything.
    fn may_be(&self, kind: &str) -> bool {
        let kinds = self.kinds();
        kinds.is_empty() || kinds.contains(&kind)
    }

    fn kinds(&self) -> Vec<&str> {
        let mut kinds = schema::keywords(self.schema, self.tool.schema, "type");
        kinds.retain(|kind| !matches!(*kind, "array" | "null"));
        kinds
    }
}
