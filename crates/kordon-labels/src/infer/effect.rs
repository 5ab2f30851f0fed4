//! Weighs a tool's name, description, annotations and arguments into one effect.

use super::name::{self, Reading};
use super::verbs::{COMPUTATIONS, REPORTS, Verb, verb};
use super::{Evidence, schema};
use crate::role::RoleTree;
use crate::text::{Words, split_words};
use crate::{Effect, Role};

const CREDENTIALS: Words = Words(
    "password passwords passphrase secret secrets credential credentials token tokens auth mfa",
);
const KEY_KINDS: Words = Words("api ssh access deploy signing");
const ACCESS: Words = Words(
    "permission permissions role roles acl policy access collaborator collaborators member members membership
     sharing restrictions webhook firewall",
);
const MONEY: Words =
    Words("payment payments refund charge payout transfer money funds purchase trade");
const MESSAGES: Words =
    Words("comment reply message email mail sms post tweet invitation invite review");
const CREATING: Words = Words("create add new insert append write");
const PRIVATE_TO_USER: Words = Words("draft label labels template folder filter");
const BROWSERS: Words = Words("browser playwright puppeteer selenium");
const PLAIN_READS: Words = Words("get list search find read describe validate explain");
const SQL_RUNNERS: Words = Words("sql query statement");
const QUERY_LANGUAGES: Words = Words("cypher graphql gremlin sparql");

/// The effect that the verbs stand for. A hint of harmlessness counts only where they leave doubt.
pub(super) fn by_words(evidence: &Evidence<'_>) -> Effect {
    let named = name::read(&evidence.name);
    let said = evidence.summary.main_verb;
    let effect = match (named, said) {
        _ if only_computes(evidence) => Effect::Read,
        (Reading::Sure(Effect::Read), Some(said)) if contradicts_read(said, evidence) => {
            said.effect
        }
        (Reading::Sure(Effect::Write), Some(said)) => said.effect.max(Effect::Write),
        (Reading::Sure(effect), _) => effect,
        (Reading::Doubtful { .. } | Reading::Silent, Some(said)) if said.effect.is_read() => {
            Effect::Read
        }
        (Reading::Doubtful { worst: Effect::Write, .. } | Reading::Silent, _)
            if evidence.read_only_hint
                && said.is_none_or(|said| !said.is_firm && said.effect == Effect::Write) =>
        {
            Effect::Read
        }
        (Reading::Doubtful { worst, .. }, Some(said)) => worst.max(said.effect),
        (Reading::Doubtful { likely, .. }, None) => likely,
        (Reading::Silent, Some(said)) => said.effect,
        (Reading::Silent, None) if REPORTS.has_any(&evidence.name) => Effect::Read,
        (Reading::Silent, None) => Effect::Unknown,
    };
    let joined = evidence
        .summary
        .joined
        .filter(|&joined| joined > Effect::Write || !evidence.read_only_hint);
    // Some libraries mark every tool destructive by default, so a read that is both named and
    // described as one outweighs the hint.
    let is_plain_read =
        said.is_some_and(|said| said.effect.is_read()) && named.likely() == Some(Effect::Read);
    let doubted = (evidence.destructive_hint && !evidence.read_only_hint && !is_plain_read)
        .then_some(Effect::Write);
    [joined, doubted].into_iter().flatten().fold(effect, Effect::max)
}

/// Sharpens an effect by what it is applied to.
pub(super) fn refine(effect: Effect, evidence: &Evidence<'_>, roles: &RoleTree) -> Effect {
    let name = &evidence.name;
    let creates = CREATING.has_any(name);
    let is_in_browser = BROWSERS.has_any(name);
    let is_key = KEY_KINDS.has_any(name) && Words("key keys").has_any(name);
    match effect {
        _ if roles.has(Role::Command) => Effect::Execute,
        Effect::Read if takes_program(evidence) => Effect::Execute,
        Effect::Read
            if is_in_browser && Words("navigate").has_any(name) && !roles.has(Role::Url) =>
        {
            Effect::Browse
        }
        Effect::Read if requires(evidence, roles, Role::OutputPath) => Effect::Write,
        Effect::Read if roles.has(Role::Url) || roles.has(Role::Host) => Effect::Fetch,
        Effect::Write | Effect::Send | Effect::Unknown if is_in_browser => Effect::Browse,
        Effect::Destructive if is_in_browser && Words("drag drop").has_any(name) => Effect::Browse,
        Effect::Pay if !roles.has(Role::Amount) && ACCESS.has_any(name) => Effect::Grant,
        Effect::Write | Effect::Send
            if MONEY.has_any(name) || roles.has(Role::Amount) && roles.has(Role::Recipient) =>
        {
            Effect::Pay
        }
        // A booking commits the user to someone else, so it is not theirs alone to undo.
        Effect::Write if name.first().is_some_and(|verb| Words("book reserve").has(verb)) => {
            Effect::Pay
        }
        Effect::Write if CREDENTIALS.has_any(name) || is_key => Effect::Credentials,
        Effect::Write if ACCESS.has_any(name) => Effect::Grant,
        Effect::Write if overwrites(evidence, roles) => Effect::Destructive,
        Effect::Write if PRIVATE_TO_USER.has_any(name) => Effect::Write,
        Effect::Write if roles.has(Role::Recipient) || creates && MESSAGES.has_any(name) => {
            Effect::Send
        }
        effect => effect,
    }
}

/// Whether the tool does nothing but run the SQL that it is given.
pub(super) fn only_runs_sql(evidence: &Evidence<'_>, by_words: Effect, roles: &RoleTree) -> bool {
    let is_limited_to_reads = PLAIN_READS.has_any(&evidence.name)
        || Words("read readonly select").has_any(&evidence.summary.words);
    (matches!(by_words, Effect::Execute | Effect::Unknown)
        || by_words.is_read() && !is_limited_to_reads)
        && SQL_RUNNERS.has_any(&evidence.name)
        && roles.has(Role::Sql)
        && !roles.has(Role::Command)
        && !schema::fields(evidence.schema, evidence.schema)
            .any(|(key, _)| matches!(key, "code" | "script"))
}

/// Reads are often described by how they work: "Generates a report", "Runs a query for tickets".
fn contradicts_read(said: Verb, evidence: &Evidence<'_>) -> bool {
    match said.effect {
        Effect::Execute => {
            Words("command commands code script shell program").has_any(&evidence.summary.words)
        }
        Effect::Write if evidence.read_only_hint => false,
        _ => said.is_firm || !PLAIN_READS.has_any(&evidence.name),
    }
}

fn only_computes(evidence: &Evidence<'_>) -> bool {
    let is_stored =
        |key| Words("id ids path file filepath filename device disk").has_any(&split_words(key));
    let mut keys = schema::fields(evidence.schema, evidence.schema).map(|(key, _)| key).peekable();
    let mut verbs = evidence
        .name
        .iter()
        .filter(|word| verb(word).is_some_and(|verb| !verb.effect.is_read()))
        .peekable();
    let is_described_so = evidence
        .summary
        .words
        .iter()
        .take(3)
        .any(|word| COMPUTATIONS.has(word.trim_end_matches('s')));
    verbs.peek().is_some()
        && verbs.all(|word| COMPUTATIONS.has(word))
        && is_described_so
        && keys.peek().is_some()
        && !keys.any(is_stored)
}

/// Query languages that can write, and that are not parsed here.
fn takes_program(evidence: &Evidence<'_>) -> bool {
    let is_declared_read = PLAIN_READS.has_any(&evidence.name);
    let takes_query = |key| {
        key == "query"
            && [&evidence.name, &evidence.summary.words]
                .iter()
                .any(|words| QUERY_LANGUAGES.has_any(words))
    };
    !is_declared_read
        && schema::fields(evidence.schema, evidence.schema).any(|(key, field)| {
            key == "script" || key == "pipeline" && field.get("items").is_some() || takes_query(key)
        })
}

fn overwrites(evidence: &Evidence<'_>, roles: &RoleTree) -> bool {
    let replaces_file =
        roles.has(Role::OutputPath) && Words("write put save").has_any(&evidence.name);
    let says_so = evidence.summary.words.iter().any(|word| word.starts_with("overwrit"));
    replaces_file || says_so || evidence.destructive_hint && !CREATING.has_any(&evidence.name)
}

fn requires(evidence: &Evidence<'_>, roles: &RoleTree, role: Role) -> bool {
    let required = evidence.schema.get("required").and_then(|keys| keys.as_array());
    required
        .into_iter()
        .flatten()
        .filter_map(|key| roles.fields.get(key.as_str()?))
        .any(|field| field.has(role))
}
