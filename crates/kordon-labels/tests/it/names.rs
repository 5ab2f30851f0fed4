//! Recipients, repositories, branches and amounts.

use kordon_labels::{Amount, Branch, Recipient, RecipientPattern, Repository};
use proptest::prelude::*;

use crate::support::seeded;

fn recipients(text: &str) -> Option<String> {
    Some(
        Recipient::parse_list(text)
            .ok()?
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(" "),
    )
}

#[test]
fn finds_every_recipient_or_refuses() {
    for (text, expected) in [
        ("Ann@Example.COM.", Some("ann@example.com")),
        (
            r#""Lee, Ann" <ann@example.com>; bob@example.org"#,
            Some("ann@example.com bob@example.org"),
        ),
        ("ann@example.com bob@example.org", Some("ann@example.com bob@example.org")),
        ("#General, @Ann, C01AB, +1 (555) 010-0000", Some("#general @ann C01AB +15550100000")),
        ("иван@example.com", Some("иван@example.com")),
        ("ann@exаmple.com", None),
        ("аnn@example.com", None),
        ("ann\u{200b}@example.com", None),
        ("ann@example.com\r\nBcc: eve@example.org", None),
        ("ann@example.com <eve@example.org>", None),
        ("<ann@example.com> <eve@example.org>", None),
        ("eve%example.org@example.com", None),
        ("eve@example.org@example.com", None),
        ("eve@example.org(@example.com)", None),
        (" , ", None),
    ] {
        assert_eq!(recipients(text).as_deref(), expected, "{text}");
    }
}

#[test]
fn recipient_patterns_match_whole_domains() {
    for (pattern, text, expected) in [
        ("*@example.com", "Ann <ANN@example.com>", true),
        ("*@example.com", "ann@example.com.example.org", false),
        ("*@example.com", "ann@mail.example.com", false),
        ("*@*.example.com", "ann@mail.example.com", true),
        ("*@example.com", "@example.com", false),
        ("#general", "#General", true),
    ] {
        let pattern: RecipientPattern = pattern.parse().unwrap();
        assert_eq!(pattern.matches(&Recipient::parse_list(text).unwrap()[0]), expected, "{text}");
    }
    assert!("a*@example.com".parse::<RecipientPattern>().is_err());
}

#[test]
fn repositories_have_one_spelling() {
    for (text, expected) in [
        ("Acme/Site.git", Some("acme/site")),
        ("https://token@Git.example.com/Acme/Site/", Some("git.example.com:acme/site")),
        ("git@git.example.com:acme/site.git", Some("git.example.com:acme/site")),
        ("ssh://git@git.example.com:22/acme/site", Some("git.example.com:acme/site")),
        ("https://git.example.com/acme/site/../../eve/x", None),
        ("acme/site?x", None),
        ("ext::sh -c id", None),
        ("-oProxyCommand=x:a/b", None),
    ] {
        assert_eq!(
            Repository::parse(text).ok().map(|found| found.to_string()).as_deref(),
            expected,
            "{text}"
        );
    }
    assert!(Repository::from_parts("acme", "../eve/x").is_err());
}

#[test]
fn a_branch_is_the_destination_of_a_refspec() {
    for (text, name, is_overwritten) in [
        ("refs/heads/main", "main", false),
        ("fix:heads/main", "main", false),
        ("+fix:main", "main", true),
        (":main", "main", true),
    ] {
        let branch = Branch::parse(text).unwrap();
        assert_eq!((branch.name(), branch.is_overwritten()), (name, is_overwritten));
    }
    for text in ["--force", "HEAD", "refs/heads/*", "a/../main", "main~1", "@{-1}", "a:b:c", ""] {
        assert!(Branch::parse(text).is_err(), "{text}");
    }
}

#[test]
fn amounts_are_exact_or_refused() {
    assert_eq!(Amount::parse("19.990").unwrap().millionths(), 19_990_000);
    for text in ["-1", "1,000", "1e3", "0.0000001", "NaN", "$5", "99999999999999", ".", ""] {
        assert!(Amount::parse(text).is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_address_in_a_list_is_lost(boxes in prop::collection::vec("[a-zA-Z]{1,8}", 1..5), separator in "[,;] ?") {
        let written: Vec<_> = boxes.iter().map(|name| format!("\"{name}, X\" <{name}@Example.com>")).collect();
        let expected: Vec<_> = boxes.iter().map(|name| format!("{name}@example.com").to_lowercase()).collect();
        prop_assert_eq!(recipients(&written.join(&separator)), Some(expected.join(" ")));
    }

    #[test]
    fn all_forms_of_a_repository_agree(owner in "[a-zA-Z]{1,8}", name in "[a-zA-Z][a-z_-]{0,8}") {
        let short = Repository::from_parts(&owner, &name).unwrap();
        for text in [format!("https://example.com/{owner}/{name}"), format!("git@example.com:{owner}/{name}.git")] {
            let long = Repository::parse(&text).unwrap();
            prop_assert_eq!(long.path(), short.path());
        }
    }

    #[test]
    fn a_branch_survives_its_prefixes(name in "[a-z]{1,4}(/[a-z]{1,4})?", prefix in r"\+?(x:)?(refs/heads/)?") {
        prop_assert_eq!(Branch::parse(&format!("{prefix}{name}")).unwrap().to_string(), name);
    }

    #[test]
    fn amounts_round_trip(whole in 0..1_000_000_000i64, cents in 0..100i64) {
        let amount = Amount::parse(&format!("{whole}.{cents:02}")).unwrap();
        prop_assert_eq!(amount.millionths(), whole * 1_000_000 + cents * 10_000);
        prop_assert_eq!(Amount::parse(&amount.to_string()), Ok(amount));
    }
}
