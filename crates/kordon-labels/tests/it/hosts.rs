//! Verdicts only: nothing here connects to anything.

use std::net::Ipv4Addr;

use kordon_labels::AddressClass::{self, LinkLocal, Loopback, Private, Public};
use kordon_labels::{HostPattern, WebUrl, links};
use proptest::prelude::*;

use crate::support::seeded;

#[test]
fn finds_the_real_host_whatever_the_spelling() {
    for (text, endpoint, class) in [
        ("HTTPS://Example.COM./a", "example.com:443", Public),
        ("example.com/a?b", "example.com:443", Public),
        ("http://example.com:pw@example.org:8080", "example.org:8080", Public),
        ("http://example.org#@example.com", "example.org:80", Public),
        ("https://bücher.example", "xn--bcher-kva.example:443", Public),
        ("localhost:3000", "localhost:3000", Loopback),
        ("http://app.localhost.", "app.localhost:80", Loopback),
        ("http://2130706433", "127.0.0.1:80", Loopback),
        ("http://0x7f.1", "127.0.0.1:80", Loopback),
        ("http://0177.0.0.1", "127.0.0.1:80", Loopback),
        ("http://0", "0.0.0.0:80", Loopback),
        ("http://[::ffff:10.0.0.1]", "10.0.0.1:80", Private),
        ("http://[64:ff9b::a9fe:1]", "169.254.0.1:80", LinkLocal),
        ("http://[fd00::1]:81", "[fd00::1]:81", Private),
        ("http://printer.local", "printer.local:80", LinkLocal),
        ("http://wiki", "wiki:80", Private),
        ("postgres://ann@DB.internal:5432/x", "db.internal:5432", Private),
    ] {
        let url = WebUrl::parse(text).unwrap();
        assert_eq!(
            (url.endpoint().to_string().as_str(), url.endpoint().host.class()),
            (endpoint, class),
            "{text}"
        );
    }
}

#[test]
fn refuses_spellings_on_which_parsers_disagree() {
    for text in [
        r"http://example.com\@example.org",
        "http://a@b@example.org",
        "http://exa\tmple.com",
        "http:///example.com",
        "http:example.com",
        "http:/example.com",
        "http://%65xample.com",
        "http://010.0.0.1",
        "https://faß.example",
        "http://example.com..",
        "http://example.com:99999",
        "javascript:alert(1)",
        "javascript://example.com/%0a1",
        "mailto:ann@example.com",
        "file://example.com/x",
        "/relative",
        "",
    ] {
        assert!(WebUrl::parse(text).is_err(), "{text}");
    }
}

#[test]
fn patterns_reach_private_hosts_only_by_name() {
    for (pattern, url, expected) in [
        ("example.com", "https://EXAMPLE.com:8443", true),
        ("example.com", "https://example.com.example.org", false),
        ("*.example.com", "https://a.b.example.com", true),
        ("*.example.com", "https://example.com", false),
        ("*.example.com", "https://badexample.com", false),
        ("localhost:3000", "http://localhost:3000", true),
        ("localhost:3000", "http://localhost:3001", false),
        ("*", "https://example.org", true),
        ("*", "http://localhost", false),
        ("10.0.0.0/8", "http://10.1.2.3", true),
        ("0.0.0.0/0", "http://10.1.2.3", false),
        ("0.0.0.0/0", "http://127.0.0.1", false),
        ("0.0.0.0/1", "http://127.0.0.1", false),
    ] {
        let matches =
            pattern.parse::<HostPattern>().unwrap().matches(WebUrl::parse(url).unwrap().endpoint());
        assert_eq!(matches, expected, "{pattern} {url}");
    }
}

#[test]
fn a_bad_pattern_says_how_to_write_one() {
    let error =
        serde_json::from_str::<HostPattern>(r#""https://example.com""#).unwrap_err().to_string();
    assert!(error.contains("a host has no scheme or path; write it like `docs.rs`"), "{error}");
    assert!(
        ["*.internal", "*example.com", "a.*.com", ""]
            .iter()
            .all(|text| text.parse::<HostPattern>().is_err())
    );
}

#[test]
fn finds_links_in_prose_and_markup() {
    let text = "See main.rs, ![x](https://a.example/p?q=1), www.b.example. <a href=\"//c.example/x\"> \
                [https://d.example](http://e.example) see:example.com, url=HTTP://f.example and/or ann@example.org";
    let hosts: Vec<_> =
        links(text).map(|(_, url)| url.unwrap().endpoint().host.to_string()).collect();
    assert_eq!(
        hosts,
        [
            "a.example",
            "www.b.example",
            "c.example",
            "d.example",
            "e.example",
            "example.com",
            "f.example"
        ]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_spelling_of_an_address_is_one_host(bits: u32) {
        let address = Ipv4Addr::from(bits);
        for spelling in [format!("{bits}"), format!("{bits:#x}"), format!("{address}."), format!("[::ffff:{address}]")] {
            let host = WebUrl::parse(&format!("http://{spelling}/")).unwrap().endpoint().host.clone();
            prop_assert_eq!((host.address(), host.class()), (Some(address.into()), AddressClass::of(address.into())));
        }
    }

    #[test]
    fn an_accepted_url_has_the_host_that_browsers_see(text in r"https?://(a\.example|b\.example|[@:/\\#?.%]|80){1,6}") {
        if let Ok(ours) = WebUrl::parse(&text) {
            let theirs = url::Url::parse(&text).unwrap();
            prop_assert_eq!(ours.endpoint().host.to_string(), theirs.host_str().unwrap().trim_end_matches('.'));
            prop_assert_eq!(ours.endpoint().port, theirs.port_or_known_default());
        }
    }
}
