//! What the first sentence of a description says.

use super::verbs::{CONJUNCTIONS, Verb, inflected};
use crate::Effect;
use crate::text::Words;

const MAX_WORDS: usize = 60;
/// How far in the main verb may stand: "Use this tool when you need to list…".
const LEAD: usize = 10;

const VAGUE_VERBS: Words =
    Words("perform performs run runs execute executes make makes do does conduct conducts");
const LOOKUPS: Words =
    Words("search searches lookup lookups read readonly select analysis calculation");
const BEFORE_VERB: Words = Words("to that which tool can will you it helps");
const NEGATIONS: Words = Words("not never without no cannot instead");
const DESTROYING: Words = Words("removing deleting overwriting erasing destroying");
const DESTROYED: Words = Words("removed deleted overwritten erased destroyed");
/// A description that opens so, and has no verb, names what comes back: "Current weather for a city".
const RESULT_OPENERS: Words =
    Words("current latest recent top today historical whether number information details");

const LOOKS: Verb = Verb { effect: Effect::Read, is_firm: false };

#[derive(Clone)]
pub(super) struct Summary {
    pub(super) words: Vec<String>,
    pub(super) main_verb: Option<Verb>,
    /// The worst of the verbs joined on to it: "Gets a message and deletes it".
    pub(super) joined: Option<Effect>,
}

impl Summary {
    pub(super) fn of(description: &str) -> Self {
        // Leaves out a tag such as `[Mail]` or `Mail |`.
        let untagged = description
            .split_once(['|', ']'])
            .filter(|(tag, _)| tag.split_whitespace().count() == 1);
        let description = untagged.map_or(description, |(_, rest)| rest);
        let sentence =
            description.trim_start().split(". ").next().and_then(|text| text.split(".\n").next());
        let sentence = sentence.and_then(|text| text.split("\n\n").next()).unwrap_or_default();
        let words = sentence
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty());
        let words: Vec<_> = words
            .map(str::to_lowercase)
            .take_while(|word| !NEGATIONS.has(word))
            .take(MAX_WORDS)
            .collect();
        Self { main_verb: main_verb(&words), joined: joined(&words), words }
    }
}

fn main_verb(words: &[String]) -> Option<Verb> {
    let mut previous = "to";
    for (position, word) in words.iter().take(LEAD).enumerate() {
        let is_verb_position = BEFORE_VERB.has(previous) || previous.ends_with("ly");
        previous = word;
        if is_verb_position
            && VAGUE_VERBS.has(word)
            && words.iter().skip(position).take(6).any(|word| LOOKUPS.has(word))
        {
            return Some(LOOKS);
        }
        // A product's name may come first, but a loose verb after it is more likely a noun.
        if let Some(verb) =
            inflected(word).filter(|verb| is_verb_position || verb.is_firm && position < 3)
        {
            return Some(verb);
        }
    }
    words.first().filter(|word| RESULT_OPENERS.has(word)).map(|_| LOOKS)
}

fn joined(words: &[String]) -> Option<Effect> {
    let aftermath = words.windows(2).any(|pair| {
        matches!(pair, [first, second] if DESTROYING.has(first) && Words("it them").has(second)
            || first == "then" && DESTROYED.has(second))
    });
    let words = || words.iter().filter(|word| !word.ends_with("ly") && *word != "also");
    let after_conjunctions =
        words().zip(words().skip(1)).filter(|(first, _)| CONJUNCTIONS.has(first));
    after_conjunctions
        .filter_map(|(_, word)| inflected(word))
        .filter(|verb| verb.is_firm)
        .map(|verb| verb.effect)
        .chain(aftermath.then_some(Effect::Destructive))
        .max()
}
