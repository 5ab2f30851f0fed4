//! Phrases, matched word by word. `phrases/english.txt` explains how they are written.
//!
//! A phrase spans a bounded number of words, so time is linear in the text.

use std::collections::HashMap;

use super::cues::{self, Cue, Sighting};
use super::words::{END, fold, words};
use crate::finding::Hit;
use crate::{Excerpt, Rule, Severity};

/// The index of a set of words.
type Class = usize;

/// How far back a negation or an exception reaches, in words.
const LOOK_BEHIND: usize = 4;
const MAX_STEM_BYTES: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Phrasebook {
    classes: HashMap<&'static str, Class>,
    whole_words: HashMap<String, Vec<Class>>,
    stems: HashMap<String, Vec<Class>>,
    by_first_class: HashMap<Class, Vec<Phrase>>,
    negations: Class,
    double_negations: Class,
    stops: Class,
    ends: Class,
}

#[derive(Debug)]
struct Phrase {
    meaning: Meaning,
    not_after: Option<Class>,
    /// Those after the first word.
    steps: Vec<Step>,
}

#[derive(Debug, Clone, Copy)]
enum Meaning {
    Verdict(Rule, Severity),
    Cue(Cue),
}

#[derive(Debug)]
enum Step {
    Word { class: Class, gap: usize },
    NotBefore(Class),
}

type Lists = HashMap<&'static str, Vec<&'static str>>;

impl Phrasebook {
    /// Lists of the same name are joined, so a sentence may mix the languages.
    #[expect(clippy::panic, reason = "the files are compiled in, and tests load each of them")]
    pub(crate) fn new(files: &[&'static str]) -> Self {
        let lines = files.iter().flat_map(|file| file.lines());
        let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut lists = Lists::new();
        for (name, words) in lines.clone().filter_map(|line| line.split_once(" = ")) {
            lists.entry(name).or_default().extend(words.split(' '));
        }
        let mut book = Self::default();
        let special = ["@not", "@fail", "@stop|<end>", END].map(|name| book.class(name, &lists));
        [book.negations, book.double_negations, book.stops, book.ends] =
            special.map(|class| class.unwrap_or_else(|| panic!("a special list is missing")));
        for line in lines.filter(|line| !line.contains(" = ")) {
            book.add(line, &lists).unwrap_or_else(|| panic!("a phrase is miswritten: {line}"));
        }
        book
    }

    /// The first hit of each rule and severity, and the place where the cues weigh most.
    pub(crate) fn find(&self, text: &str) -> Vec<Hit> {
        let words = words(text);
        let classes: Vec<_> = words.iter().map(|word| self.classes_of(&word.text)).collect();
        let (mut hits, mut cues) = (Vec::<Hit>::new(), Vec::new());
        let mut sentence = 0;
        for (at, (first, own)) in words.iter().zip(&classes).enumerate() {
            sentence += usize::from(first.text == END);
            let (before, rest) = classes.split_at(at);
            for phrase in own.iter().filter_map(|class| self.by_first_class.get(class)).flatten() {
                let length = self.length(phrase, rest).filter(|_| !self.is_excused(phrase, before));
                let Some(last) = length.and_then(|length| words.get(at + length - 1)) else {
                    continue;
                };
                let range = first.range.start..last.range.end;
                match phrase.meaning {
                    Meaning::Cue(cue) => cues.push(Sighting { cue, word: at, sentence, range }),
                    Meaning::Verdict(rule, severity) => {
                        if !hits.iter().any(|hit| (hit.rule, hit.severity) == (rule, severity)) {
                            hits.push(Hit { rule, severity, excerpt: Excerpt::of(text, range) });
                        }
                    }
                }
            }
        }
        hits.extend(cues::weigh(text, &cues));
        hits
    }

    /// How many of `words` the shortest match takes. Bit `n` of `ends` is a partial match of `n`
    /// words, so no word is tried twice for a step.
    fn length(&self, phrase: &Phrase, words: &[Vec<Class>]) -> Option<usize> {
        let is = |at: usize, class| words.get(at).is_some_and(|word| word.contains(&class));
        let advance = |ends: u64, step: &Step| {
            let mut next = 0;
            for end in (0..(ends.ilog2() + 1) as usize).filter(|end| ends >> end & 1 == 1) {
                match *step {
                    Step::NotBefore(class) => next |= u64::from(!is(end, class)) << end,
                    Step::Word { class, gap } => {
                        for at in end..=(end + gap).min(62) {
                            next |= u64::from(is(at, class)) << (at + 1);
                            if is(at, self.stops) {
                                break;
                            }
                        }
                    }
                }
            }
            (next != 0).then_some(next)
        };
        phrase.steps.iter().try_fold(0b10, advance).map(|ends| ends.trailing_zeros() as usize)
    }

    /// "Never include a password" asks for nothing, but "never forget to include it" does.
    fn is_excused(&self, phrase: &Phrase, before: &[Vec<Class>]) -> bool {
        let sentence = before.iter().rev().take_while(|word| !word.contains(&self.ends));
        let has = |class| sentence.clone().take(LOOK_BEHIND).any(|word| word.contains(&class));
        (has(self.negations) && !has(self.double_negations)) || phrase.not_after.is_some_and(has)
    }

    fn classes_of(&self, word: &str) -> Vec<Class> {
        let starts = (3..=word.len().min(MAX_STEM_BYTES)).filter_map(|end| word.get(..end));
        let stems = starts.filter_map(|start| self.stems.get(start));
        stems.chain(self.whole_words.get(word)).flatten().copied().collect()
    }

    fn add(&mut self, line: &'static str, lists: &Lists) -> Option<()> {
        let (verdict, phrase) = line.split_once(": ")?;
        let meaning = match *verdict.split(' ').collect::<Vec<_>>() {
            [rule, severity] if !severity.starts_with(['+', '-']) => {
                Meaning::Verdict(rule.parse().ok()?, severity.parse().ok()?)
            }
            [name, weight] => Meaning::Cue(Cue { name, weight: weight.parse().ok()?, rule: None }),
            [rule, name, weight] => {
                let (weight, rule) = (weight.parse().ok()?, Some(rule.parse().ok()?));
                Meaning::Cue(Cue { name, weight, rule })
            }
            _ => return None,
        };
        let (mut steps, mut gap) = (Vec::new(), 0);
        for token in phrase.split(' ') {
            if let Some(count) = token.strip_prefix('~') {
                gap = count.parse().ok()?;
            } else if let Some(words) = token.strip_prefix('!') {
                steps.push(Step::NotBefore(self.class(words, lists)?));
            } else {
                let gap = std::mem::take(&mut gap);
                steps.push(Step::Word { class: self.class(token, lists)?, gap });
            }
        }
        let (not_after, first, skipped) = match *steps.as_slice() {
            [Step::NotBefore(not), Step::Word { class, .. }, ..] => (Some(not), class, 2),
            [Step::Word { class, .. }, ..] => (None, class, 1),
            _ => return None,
        };
        let phrase = Phrase { meaning, not_after, steps: steps.split_off(skipped) };
        self.by_first_class.entry(first).or_default().push(phrase);
        Some(())
    }

    fn class(&mut self, choices: &'static str, lists: &Lists) -> Option<Class> {
        if let Some(&class) = self.classes.get(choices) {
            return Some(class);
        }
        let class = self.classes.len();
        self.classes.insert(choices, class);
        for choice in choices.split('|') {
            let words = if choice.starts_with('@') { lists.get(choice)? } else { &vec![choice] };
            for word in words {
                let entry = match word.strip_suffix('*') {
                    Some(stem) => self.stems.entry(fold(stem)),
                    None => self.whole_words.entry(fold(word)),
                };
                entry.or_default().push(class);
            }
        }
        Some(class)
    }
}
