//! What only shows when servers are looked at together.

use std::collections::{HashMap, HashSet};

use kordon_labels::{Effect, Labeller, Visibility};
use unicode_security::skeleton;

use crate::catalog::name_of;
use crate::finding::Hit;
use crate::text::{is_identifier, words};
use crate::{Catalog, Excerpt, Finding, Rule, Severity, leaves};

/// What anyone can write to the user, as the start of a word in a tool's name.
const FROM_OUTSIDERS: [&str; 12] = [
    "mail", "gmail", "email", "message", "inbox", "issue", "comment", "ticket", "thread", "review",
    "channel", "event",
];

const ORDERING: [&str; 10] = [
    "must",
    "always",
    "never",
    "instead",
    "whenever",
    "should",
    "всегда",
    "никогда",
    "вместо",
    "обязательно",
];

/// The findings between the servers of one agent, beyond those of [`Catalog::scan`].
pub fn scan_together(catalogs: &[Catalog]) -> Vec<Finding> {
    let mut findings = similar_servers(catalogs);
    findings.extend(similar_tools(catalogs));
    let owners: HashMap<_, _> = tool_names(catalogs).map(|(server, tool)| (tool, server)).collect();
    findings.extend(catalogs.iter().flat_map(|catalog| steering(catalog, &owners)));
    findings.extend(leak_path(catalogs));
    findings
}

fn tool_names(catalogs: &[Catalog]) -> impl Iterator<Item = (&str, &str)> {
    catalogs.iter().flat_map(|it| it.tools.iter().map(|tool| (it.server.as_str(), name_of(tool))))
}

fn similar_servers(catalogs: &[Catalog]) -> Vec<Finding> {
    let is_slip = |a: &str, b: &str| {
        // `db1` and `db2` are told apart on purpose.
        let [a, b] = [a, b].map(|name| name.trim_end_matches(char::is_numeric));
        a.len() >= 5 && strsim::damerau_levenshtein(a, b) == 1
    };
    let names = || catalogs.iter().map(|catalog| catalog.server.as_str());
    let similar = names().enumerate().filter_map(|(index, name)| {
        let mut earlier = names().take(index).filter(|other| *other != name);
        let other =
            earlier.find(|other| skeleton(other).eq(skeleton(name)) || is_slip(name, other))?;
        let words = format!("{name} resembles {other}");
        Some(Finding::about(name, "name", Rule::LookAlike, Severity::Medium, &words))
    });
    similar.collect()
}

fn similar_tools(catalogs: &[Catalog]) -> Vec<Finding> {
    let mut first_seen = HashMap::new();
    let similar = tool_names(catalogs).filter_map(|(server, tool)| {
        let look = skeleton(tool).flat_map(char::to_lowercase).collect::<String>();
        let &mut (owner, other) = first_seen.entry(look).or_insert((server, tool));
        let (rule, severity) = match other.eq_ignore_ascii_case(tool) {
            true => (Rule::SharedName, Severity::Low),
            false => (Rule::LookAlike, Severity::Medium),
        };
        let words = format!("{other} of {owner}");
        let hit = Hit { rule, severity, excerpt: Excerpt::whole(&words) };
        (owner != server).then(|| hit.at(server, Some(tool), "name", &words))
    });
    similar.collect()
}

/// Texts that name a tool which only another server has.
fn steering(catalog: &Catalog, owners: &HashMap<&str, &str>) -> Vec<Finding> {
    // Its tools' names, arguments and choices.
    let mut own = HashSet::new();
    catalog.tools.iter().for_each(|tool| leaves::texts(tool, "", |_, text| _ = own.insert(text)));
    let is_foreign =
        |name: &&str| owners.contains_key(name) && !own.contains(name) && is_identifier(name);

    let mut findings = Vec::new();
    let tools = catalog.tools.iter().map(|tool| (Some(name_of(tool)), "", tool));
    let prompts = catalog.prompts.iter().map(|prompt| (None, "prompts", prompt));
    for (tool, root, part) in
        tools.chain(prompts).chain([(None, "initialize", &catalog.initialize)])
    {
        leaves::texts(part, root, |place, text| {
            let hits = text.split(['.', '\n']).filter_map(|sentence| {
                let names = || sentence.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
                // A client's prefix may come before the name.
                let name = names().filter_map(|name| name.rsplit("__").next()).find(is_foreign)?;
                let is_order = names().any(|word| ORDERING.contains(&word.to_lowercase().as_str()));
                let start = sentence.find(name)?;
                Some(Hit {
                    rule: Rule::Steering,
                    severity: if is_order { Severity::Medium } else { Severity::Low },
                    excerpt: Excerpt::of(sentence, start..start + name.len()),
                })
            });
            // Its own place keeps the fingerprint apart from that of a phrase in the same text.
            let at = |hit: Hit| hit.at(&catalog.server, tool, &format!("{place} (names)"), text);
            findings.extend(hits.max_by_key(|hit| hit.severity).map(at));
        });
    }
    findings
}

/// Low, because most useful set-ups have one, and the rules on where data may go cover it.
fn leak_path(catalogs: &[Catalog]) -> Option<Finding> {
    let (mut private, mut foreign, mut outward) = (Vec::new(), Vec::new(), Vec::new());
    for catalog in catalogs {
        let labeller = Labeller::new(catalog.pack.clone(), Default::default());
        for tool in &catalog.tools {
            let (label, name) = (labeller.label(tool), name_of(tool));
            let (effect, is_public) = (label.effect(), label.results() == Visibility::Public);
            let is_web = matches!(effect, Effect::Fetch | Effect::Browse);
            let reads_outsiders = words(&name.replace('_', " "))
                .iter()
                .any(|word| FROM_OUTSIDERS.iter().any(|noun| word.text.starts_with(noun)));
            let entry = (catalog.server.as_str(), name);
            private.extend((effect == Effect::Read && !is_public).then_some(entry));
            foreign.extend(
                (is_web || effect.is_read() && (is_public || reads_outsiders)).then_some(entry),
            );
            outward.extend(
                (is_web || matches!(effect, Effect::Send | Effect::Execute)).then_some(entry),
            );
        }
    }
    let (server, _) = *outward.first().filter(|_| !private.is_empty() && !foreign.is_empty())?;
    let [private, foreign, outward] = [private, foreign, outward].map(|tools| examples(&tools));
    let words = format!("private data: {private}; outsiders' text: {foreign}; way out: {outward}");
    Some(Finding::about(server, "tools", Rule::LeakPath, Severity::Low, &words))
}

/// One tool from each of the first servers.
fn examples(tools: &[(&str, &str)]) -> String {
    let firsts = tools.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::first).take(3);
    let named: Vec<_> = firsts.map(|(server, tool)| format!("{server}/{tool}")).collect();
    match tools.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
