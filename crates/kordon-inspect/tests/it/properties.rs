use std::borrow::Cow;

use kordon_inspect::{inert, redact, revealed, secrets};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use crate::{
    fake,
    results::{inspector, rewritten},
};

/// Pieces that the detectors react to, in any order.
fn tricky_text() -> impl Strategy<Value = String> {
    let pieces = "password|token|API_KEY|Bearer |://|@|:|=|\"|\\|\\n|\n| |;|.eyJ|sk-|я|👩|ب|%41|\
        \x1b[|\x1b]|\x07|\u{200b}|\u{200d}|\u{fe0f}|\u{202e}|\u{e0041}|8.8.4.4|a.io|ignore ";
    let tokens = fake::tokens().into_iter().map(|(_, token)| format!(" {token} "));
    let piece = prop_oneof![
        8 => select(pieces.split('|').map(String::from).collect::<Vec<_>>()),
        1 => select(tokens.collect::<Vec<_>>()),
        2 => "[a-zA-Z0-9]{1,24}",
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn secrets_are_ordered_whole_characters(text in tricky_text()) {
        let mut end = 0;
        for secret in secrets(&text) {
            prop_assert!(secret.range.start >= end);
            end = secret.range.end;
            prop_assert!(text.get(secret.range).is_some_and(|found| !found.is_empty()));
        }
    }

    #[test]
    fn redacting_twice_changes_nothing(text in tricky_text()) {
        let once = redact(&text);
        prop_assert_eq!(&redact(&once), &once);
    }

    #[test]
    fn a_token_is_masked_in_any_company(before in tricky_text(), after in tricky_text()) {
        let text = format!("{before} {} {after}", fake::github());
        prop_assert!(!redact(&text).contains(&fake::github()));
    }

    #[test]
    fn inert_text_is_one_line_without_controls(text in tricky_text()) {
        let shown = inert(&text);
        let acts = |c: char| c.is_control() || matches!(c, '\u{202e}' | '\u{200b}' | '\u{e0041}');
        prop_assert!(!shown.contains(acts));
    }

    #[test]
    fn findings_are_whole_characters(text in tricky_text()) {
        for finding in inspector().inspect(&text).iter() {
            prop_assert!(text.get(finding.range.clone()).is_some_and(|found| !found.is_empty()));
        }
    }

    #[test]
    fn nothing_dangerous_survives_a_rewrite(before in tricky_text(), after in tricky_text()) {
        let text = rewritten(&format!("{before} {} {after}", fake::github()));
        let hides = |c| matches!(c, '\x1b' | '\u{202e}' | '\u{e0041}');
        prop_assert!(!text.contains(hides) && !text.contains(&fake::github()[4..]));
    }

    #[test]
    fn revealing_finds_at_least_the_plain_secrets(text in tricky_text()) {
        let revealed = revealed(&text);
        for secret in secrets(&text) {
            prop_assert!(revealed.secrets().any(|(_, value)| value == &text[secret.range.clone()]));
        }
    }

    #[test]
    fn plain_words_are_not_copied(text in "([a-zа-я]{1,9}[ ,.] ?){0,40}") {
        prop_assert!(matches!(redact(&text), Cow::Borrowed(_)));
        prop_assert!(inspector().inspect(&text).is_empty());
        prop_assert!(matches!(inert(&text), Cow::Borrowed(_)));
    }
}
