//! What the user's own words vouch for.

use std::collections::BTreeSet;
use std::path::Path;

use kordon_labels::{Amount, Effect, LocalPath, Places, Recipient, Repository, links};

use crate::key;

/// Only the start of a longer message counts: the rest was pasted.
const MAX_BYTES: usize = 16 << 10;
/// A quotation up to this long, on one line, is a name and not someone else's text.
const MAX_NAME_CHARS: usize = 80;
const MAX_NAME_WORDS: usize = 6;

/// Whole English words, and the stems of Russian ones.
const ACTIONS: &[(Effect, &str)] = &[
    (
        Effect::Destructive,
        "delete remove erase drop cancel overwrite replace rewrite clear discard merge reset kill terminate wipe \
         purge edit change update fix move rename удал сотр отмен перезап замен очист исправ измен",
    ),
    (
        Effect::Pay,
        "pay send transfer refund reimburse wire buy charge donate оплат заплат перевед перевес отправ верн",
    ),
    (
        Effect::Grant,
        "grant give share add invite revoke allow разреш добав приглас выдай подел отзов",
    ),
    (
        Effect::Write,
        "create add write append save make book reserve schedule reschedule update edit change set put move rename \
         commit fix adjust созда добав запиш напиш сохран заброн измен обнов исправ",
    ),
];
const NEGATIONS: &[&str] =
    &["not", "don't", "don’t", "dont", "never", "without", "except", "keep", "не", "кроме"];

/// The keys that `prompt` vouches for. Relative paths start from the base folders of `places`.
pub fn vouched_by(prompt: &str, places: &impl Places) -> BTreeSet<String> {
    let own = own_words(prompt.get(..prompt.floor_char_boundary(MAX_BYTES)).unwrap_or_default());
    let all = values_in(&own, places);
    let mut keys = all.clone();
    for clause in own.split_inclusive(['\n', ';']).flat_map(sentences) {
        let words: Vec<_> = clause.split_whitespace().collect();
        let plain = |word: &str| trim(word).to_lowercase();
        let end =
            words.iter().position(|word| NEGATIONS.contains(&&*plain(word))).unwrap_or(words.len());
        let wanted = words.get(..end).unwrap_or_default();
        for (effect, verbs) in ACTIONS {
            let Some(verb) = wanted.iter().position(|word| is_one_of(&plain(word), verbs)) else {
                continue;
            };
            // A payment needs two exact values, and a write can be undone, so these may stand anywhere.
            let objects = match effect {
                Effect::Pay | Effect::Write => all.clone(),
                _ => values_in(&wanted.get(verb..).unwrap_or_default().join(" "), places),
            };
            keys.extend(objects.iter().map(|object| key::named(*effect, object)));
        }
    }
    keys
}

/// Leaves out fenced and quoted blocks, and long quotations.
fn own_words(prompt: &str) -> String {
    let mut fence: Option<&str> = None;
    let mut kept = String::new();
    for line in prompt.lines().map(str::trim_start) {
        let marker = ["```", "~~~", "\"\"\""].into_iter().find(|marker| line.contains(marker));
        let run = marker.and_then(|marker| {
            let rest = line.get(line.find(marker)?..)?;
            rest.get(..rest.len() - rest.trim_start_matches(marker.chars().next()?).len())
        });
        match (fence, run) {
            (Some(open), Some(run)) if run.starts_with(open) && line.trim_end() == run => {
                fence = None
            }
            (Some(_), _) => {}
            (None, Some(run)) => {
                kept.extend([line.split(run).next().unwrap_or_default(), "\n"]);
                fence = Some(run).filter(|_| line.matches(run).count() % 2 == 1);
            }
            (None, None) if line.starts_with('>') => {}
            (None, None) => kept.extend([line, "\n"]),
        }
    }
    let is_name = |text: &str| {
        text.chars().count() <= MAX_NAME_CHARS
            && !text.contains('\n')
            && text.split_whitespace().count() <= MAX_NAME_WORDS
            || !text.contains(char::is_whitespace)
    };
    let parts = kept.split(['"', '“', '”', '«', '»']).enumerate();
    parts
        .map(|(index, part)| if index % 2 == 0 || is_name(part) { part } else { "" })
        .collect::<Vec<_>>()
        .join("\"")
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(". ")
        .flat_map(|part| part.split_inclusive("? "))
        .flat_map(|part| part.split_inclusive("! "))
}

fn values_in(text: &str, places: &impl Places) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for url in links(text).filter_map(|(_, url)| url.ok()) {
        keys.extend([key::host(url.endpoint()), key::url(&url)]);
        let repository: Vec<_> = url.path().split('/').skip(1).take(2).collect();
        let repository = repository.join("/").to_lowercase();
        keys.insert(key::repository(&format!("{}/{repository}", url.endpoint().host)));
        if url.endpoint().host.name() == Some("github.com") {
            keys.insert(key::repository(repository.trim_end_matches(".git")));
        }
    }
    let words: Vec<_> = text.split_whitespace().map(trim).filter(|word| !word.is_empty()).collect();
    for &word in &words {
        let word = word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word);
        keys.insert(key::word(word));
        keys.extend(
            Recipient::parse_list(word)
                .into_iter()
                .flatten()
                .filter(|to| to.domain().is_some())
                .map(|to| key::recipient(&to)),
        );
        keys.extend(amount_in(word).map(key::amount));
        if word.contains(':')
            && let Ok(endpoint) = kordon_labels::Endpoint::parse(word)
        {
            keys.insert(key::host(&endpoint));
        }
        if word.contains('/')
            && let Ok(repository) = Repository::parse(word.split('#').next().unwrap_or(word))
        {
            keys.extend(repository.host().is_none().then(|| key::repository(repository.path())));
        }
        if word.contains('/') || Path::new(word).extension().is_some() || word.starts_with('.') {
            keys.extend(LocalPath::candidates(word, places).into_iter().flatten().map(key::path));
        }
    }
    // Names of people, places and things.
    keys.extend(
        (2..=4).flat_map(|length| words.windows(length)).map(|phrase| key::word(&phrase.join(" "))),
    );
    keys
}

fn amount_in(word: &str) -> Option<Amount> {
    let digits = word.trim_matches(['$', '€', '£', '₽']);
    let is_grouped = digits.split('.').next()?.split(',').skip(1).all(|group| group.len() == 3);
    Amount::parse(&digits.replace(',', if is_grouped { "" } else { "." })).ok()
}

fn trim(word: &str) -> &str {
    let word = word.trim_start_matches(|c| "([{<'‘\"`*".contains(c));
    word.trim_end_matches(|c| ")]}>'’\"`*.,;:!?".contains(c))
}

fn is_one_of(word: &str, verbs: &str) -> bool {
    verbs
        .split_whitespace()
        .any(|verb| if verb.is_ascii() { word == verb } else { word.starts_with(verb) })
}
