//! Seeded mutations of good input, thrown at every parser. `docs/stress.md` has the variables.

mod files;
mod messages;
mod relay;
mod targets;

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

const MAX_BYTES: usize = 2048;
const MAX_KEPT: usize = 200;
/// What means something in most languages, or changes its length with its case.
const AWKWARD: &str =
    "\" ' \\ / . .. , : ; @ # % $ * ? = - + 0 9 ( ) [ ] { } < > é İ ß ſ 😀 \u{feff} \u{202e}";

fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(1, |value| value.parse().unwrap())
}

/// Gives `check` the seeds, and then mutants of them and of the mutants that it accepted. `words`
/// are the language's own, with spaces between them.
fn fuzz(cases: u64, seeds: &[&str], words: &str, mut check: impl FnMut(&[u8]) -> bool) {
    let mut random = Rng::with_seed(setting("KORDON_FUZZ_SEED"));
    let words = words.split(' ').chain(AWKWARD.split(' ')).chain([" ", "\n", "\r", "\t", "\0"]);
    let words = Vec::from_iter(words);
    let mut try_one = |input: &[u8]| {
        let verdict = catch_unwind(AssertUnwindSafe(|| check(input)));
        verdict.unwrap_or_else(|_| panic!("the input was b\"{}\"", input.escape_ascii()))
    };
    let mut kept = Vec::from_iter(seeds.iter().map(|seed| seed.as_bytes().to_vec()));
    seeds.iter().for_each(|seed| assert!(try_one(seed.as_bytes()), "{seed}"));

    let (cases, mut accepted) = (cases * setting("KORDON_FUZZ_TIMES"), 0);
    for _ in 0..cases {
        let mut input = random.choice(&kept).unwrap().clone();
        for _ in 0..random.choice([1, 1, 2, 4]).unwrap() {
            let (other, word) = (random.choice(&kept).unwrap(), random.choice(&words).unwrap());
            mutate(&mut input, other, word, &mut random);
        }
        if input.len() <= MAX_BYTES && try_one(&input) {
            accepted += 1;
            // Seeds stay, and come back, so that the mutants do not all drift to one corner.
            if kept.len() == MAX_KEPT {
                kept.truncate(seeds.len());
            }
            kept.push(input);
        }
    }
    assert!(cases / 50 < accepted && accepted < cases - cases / 50, "{accepted} of {cases}");
}

fn fuzz_text(cases: u64, seeds: &[&str], words: &str, mut check: impl FnMut(&str) -> bool) {
    fuzz(cases, seeds, words, |input| check(&String::from_utf8_lossy(input)));
}

fn mutate(input: &mut Vec<u8>, other: &[u8], word: &str, random: &mut Rng) {
    let mut span = |text: &[u8], most: usize| {
        let start = random.usize(..=text.len());
        start..text.len().min(start + random.usize(..=most))
    };
    let (place, donated) = (span(input, 8), span(other, 64));
    let here = place.start..place.start;
    let (replaced, new) = match random.u8(..10) {
        0 => (place, Vec::new()),
        1 => (place, vec![random.u8(..)]),
        2 => (place.clone(), input[place].to_ascii_uppercase()),
        3 => (here, input[place].repeat(random.usize(1..40))),
        4 => (here, other[donated].to_vec()),
        // Moves what follows across the edges of blocks and buffers.
        5 => (here, vec![b'a'; random.usize(..70)]),
        6 => (place, word.into()),
        _ => (here, word.into()),
    };
    input.splice(replaced, new);
}
