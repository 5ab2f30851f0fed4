//! How values are written into pages.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html};
use jiff::Timestamp;
use kordon_inspect::inert;
use kordon_store::audit::CallId;
use kordon_wire::Json;

/// Escapes for HTML, and shows control, direction and invisible characters as escapes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Inert;

/// A part of a sentence, and the call that it names.
pub(crate) type Phrase<'a> = (&'a str, Option<CallId>);

pub(crate) trait Words {
    /// Cut where it names a call, so that the name can be a link.
    fn phrases(&self) -> Vec<Phrase<'_>>;

    fn capitalized(&self) -> String;
}

pub(crate) trait Number {
    /// Such as `1,234`.
    fn grouped(&self) -> String;

    /// Such as `1 tool` and `2 tools`.
    fn of(&self, thing: &str) -> String {
        let number = self.grouped();
        format!("{number} {thing}{}", if number == "1" { "" } else { "s" })
    }
}

pub(crate) trait Time {
    /// Stands until the script has put it in the reader's own time zone.
    fn in_utc(&self) -> String;
}

pub(crate) trait Layout {
    /// A value to a line. Unlike a parser, this changes no number and no escape.
    fn indented(&self) -> String;

    /// An object's members, with strings as the text that they stand for.
    fn members(&self) -> Vec<(String, String)>;
}

impl Escaper for Inert {
    fn write_escaped_str<W: Write>(&self, page: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(page, &inert(text))
    }
}

impl Words for str {
    fn phrases(&self) -> Vec<Phrase<'_>> {
        let (mut phrases, mut rest) = (Vec::new(), self);
        while let Some(start) = rest.find("call ") {
            let (before, after) = rest.split_at(start + "call ".len());
            let end =
                after.find(|c: char| !c.is_ascii_hexdigit() && c != '-').unwrap_or(after.len());
            let (name, after) = after.split_at(end);
            phrases.extend([(before, None), (name, name.parse().ok())]);
            rest = after;
        }
        phrases.push((rest, None));
        phrases
    }

    fn capitalized(&self) -> String {
        let mut chars = self.chars();
        chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
    }
}

impl Number for i64 {
    fn grouped(&self) -> String {
        if *self < 1000 {
            self.to_string()
        } else {
            format!("{},{:03}", (self / 1000).grouped(), self % 1000)
        }
    }
}

impl Number for usize {
    fn grouped(&self) -> String {
        i64::try_from(*self).unwrap_or(i64::MAX).grouped()
    }
}

impl Time for Timestamp {
    fn in_utc(&self) -> String {
        self.strftime("%b %-d, %H:%M UTC").to_string()
    }
}

impl Layout for Json {
    fn indented(&self) -> String {
        let block = |[open, close]: [char; 2], lines: Vec<String>| {
            if lines.is_empty() {
                return format!("{open}{close}");
            }
            format!("{open}\n  {}\n{close}", lines.join(",\n").replace('\n', "\n  "))
        };
        match self.to_object() {
            Some(object) => {
                let member = |(key, value): (&str, &Self)| {
                    format!("{}: {}", Self::from(key), value.indented())
                };
                block(['{', '}'], object.iter().map(member).collect())
            }
            None if self.is_array() => {
                block(['[', ']'], self.items().map(|item| item.indented()).collect())
            }
            None => self.text().into(),
        }
    }

    fn members(&self) -> Vec<(String, String)> {
        let Some(object) = self.to_object() else { return vec![(String::new(), self.indented())] };
        let shown = |value: &Self| value.as_str().map_or_else(|| value.indented(), Into::into);
        object.iter().map(|(key, value)| (key.into(), shown(value))).collect()
    }
}

/// `page` with those of the parameters that are not empty.
pub(crate) fn address(page: &str, parameters: &[(&str, &str)]) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    let query =
        query.extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty())).finish();
    if query.is_empty() { page.into() } else { format!("{page}?{query}") }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_text_becomes_markup_or_stays_invisible(text in "[<>\"'&a \n\u{0}\u{202e}\u{e0041}]{0,12}") {
            let mut page = String::new();
            Inert.write_escaped_str(&mut page, &text).unwrap();
            let is_inert = !page.contains(['<', '>', '"', '\'', '\n', '\0', '\u{202e}', '\u{e0041}']);
            prop_assert!(is_inert);
            prop_assert!(page.len() >= text.chars().count());
        }

        #[test]
        fn phrases_lose_nothing(text in "(call |3f9a2c1b7d04|-|7|é|, ){0,10}") {
            prop_assert_eq!(text.phrases().iter().map(|(part, _)| *part).collect::<String>(), text);
        }
    }

    #[test]
    fn indenting_keeps_every_digit() {
        let json = Json::parse(r#"{"a":[12345678901234567890123,"x\ny"],"b":{}}"#).unwrap();
        assert_eq!(
            json.indented(),
            "{\n  \"a\": [\n    12345678901234567890123,\n    \"x\\ny\"\n  ],\n  \"b\": {}\n}"
        );
    }
}
