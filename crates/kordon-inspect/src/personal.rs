//! Personal data: e-mail addresses, card numbers and public IP addresses.

use std::{
    net::{Ipv4Addr, Ipv6Addr},
    ops::Range,
};

use crate::{
    ascii::{Cursor, alphanumeric, digit},
    sieve::{sieve, within},
};

/// A kind of personal data that can be masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Personal {
    Email,
    Card,
    /// Public addresses only, of either version.
    Ip,
}

impl Personal {
    pub(crate) fn rule(self) -> &'static str {
        match self {
            Self::Email => "email",
            Self::Card => "card",
            Self::Ip => "ip",
        }
    }

    pub(crate) fn find(self, text: &str, mut found: impl FnMut(Range<usize>)) {
        let mut confirm = |check: fn(Cursor<'_>) -> Option<Range<usize>>, at| {
            check(Cursor::new(text, at))
                .inspect(|range| found(range.clone()))
                .map(|range| range.end)
        };
        match self {
            Self::Email => sieve(text, |b| b == b'@', |b, _, _| b == b'@', |at| confirm(email, at)),
            Self::Card => {
                let starts = |a, b, c| within(a, b'2', b'6') & digit(b) & digit(c);
                sieve(text, digit, starts, |at| confirm(card, at));
            }
            Self::Ip => {
                let dotted = |a, b, c| digit(a) & (b == b'.') & digit(c);
                sieve(text, digit, dotted, |at| confirm(ipv4, at));
                let hex = |byte| digit(byte) | within(byte | 0x20, b'a', b'f');
                let group_end = |a, b, c| hex(a) & hex(b) & (c == b':');
                sieve(text, |_| true, group_end, |at| confirm(ipv6, at));
            }
        }
    }

    /// An address keeps its first two parts, which tell the network but not the person.
    pub(crate) fn mask(self, value: &str) -> String {
        let network = |separator| value.split_inclusive(separator).take(2).collect::<String>();
        match self {
            Self::Ip if value.contains(':') => network(':') + "x:x:x:x:x:x",
            Self::Ip => network('.') + "x.x",
            Self::Email | Self::Card => format!("[masked {}]", self.rule()),
        }
    }
}

/// The hit is on the `@`.
fn email(sign: Cursor<'_>) -> Option<Range<usize>> {
    let is_letter = |c: char| c.is_alphanumeric();
    let before = sign.moved_to(0).text_to(sign).chars().rev().take(64);
    let local: usize =
        before.take_while(|&c| is_letter(c) || "._%+-".contains(c)).map(char::len_utf8).sum();
    let start = after_escape(sign.moved_to(sign.at - local));

    let after = sign.over("@")?;
    let rest = after.text_to(after.moved_to(after.at + after.ahead().len()));
    let length = rest.chars().take(253).take_while(|&c| is_letter(c) || ".-".contains(c));
    let domain = rest.get(..length.map(char::len_utf8).sum())?.trim_end_matches(['.', '-']);
    let (host, suffix) = domain.rsplit_once('.')?;

    let is_scaled_image = matches!(host, "2x" | "3x");
    let is_address = start.at < sign.at
        && start.text_to(sign) != "git"
        && !host.is_empty()
        && suffix.len() >= 2
        && suffix.chars().all(char::is_alphabetic);
    (is_address && !is_scaled_image).then_some(start.at..after.at + domain.len())
}

/// Digits in one piece or in a card's groups. The hit is on the first.
fn card(start: Cursor<'_>) -> Option<Range<usize>> {
    if !starts_number(start) {
        return None;
    }
    let mut end = start.forward(20, digit);
    let separator = end.peek().filter(|byte| end.at - start.at == 4 && b" -".contains(byte));
    for _ in 0..4 {
        let number = start.text_to(end);
        if ends_number(end) && is_card_number(number) {
            return Some(start.range_to(end));
        }
        let group = end.forward(1, |byte| Some(byte) == separator);
        end = Some(group.forward(6, digit)).filter(|end| end.at - group.at >= 3)?;
    }
    None
}

/// Luhn's check passes one number in ten, so the issuer's prefix and length must fit too.
fn is_card_number(number: &str) -> bool {
    let digits = || number.bytes().filter(|&byte| digit(byte)).map(|byte| u32::from(byte - b'0'));
    let is_issued = matches!(
        (number.as_bytes(), digits().count()),
        (
            [b'4' | b'6', ..]
                | [b'2', b'2'..=b'7', ..]
                | [b'3', b'5', ..]
                | [b'5', b'0'..=b'8', ..],
            16
        ) | ([b'3', b'4' | b'7', ..], 15)
            | ([b'3', b'0' | b'6' | b'8', ..], 14)
            | ([b'6', b'2', ..] | [b'2', b'2', b'0', ..], 19)
    );
    let weigh = |(place, digit)| if place % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 };
    is_issued && digits().rev().enumerate().map(weigh).sum::<u32>().is_multiple_of(10)
}

/// The hit is on the last digit of the first part.
fn ipv4(hit: Cursor<'_>) -> Option<Range<usize>> {
    let start = Some(hit.back(2, digit)).filter(|&start| starts_number(start))?;
    let end = start.forward(16, |byte| digit(byte) || byte == b'.').back(3, |byte| byte == b'.');
    let address: Ipv4Addr = start.text_to(end).parse().ok()?;
    let [first, second, ..] = address.octets();
    let is_special = address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || matches!((first, second), (0 | 224.., _) | (100, 64..128));
    (!is_special && ends_number(end)).then(|| start.range_to(end))
}

/// Global addresses start with four digits, the first a 2 or a 3. The hit is on the third.
fn ipv6(hit: Cursor<'_>) -> Option<Range<usize>> {
    let start = hit.moved_to(hit.at.checked_sub(2)?);
    if !matches!(start.peek(), Some(b'2' | b'3')) || !starts_number(start) {
        return None;
    }
    let run = start.forward(40, |byte| byte.is_ascii_hexdigit() || byte == b':');
    [run, run.back(1, |byte| byte == b':')]
        .into_iter()
        .find(|&end| ends_number(end) && start.text_to(end).parse::<Ipv6Addr>().is_ok())
        .map(|end| start.range_to(end))
}

/// Not the tail of a word, a fraction or a longer dotted number.
fn starts_number(at: Cursor<'_>) -> bool {
    match at.behind() {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., before, b'.' | b'-'] => !digit(*before),
        _ => !at.peek_back().is_some_and(|byte| alphanumeric(byte) || byte == b'_'),
    }
}

fn ends_number(at: Cursor<'_>) -> bool {
    !at.over(".").unwrap_or(at).peek().is_some_and(alphanumeric)
}

/// Leaves the letter of a spelt-out `\n` with its backslash.
fn after_escape(at: Cursor<'_>) -> Cursor<'_> {
    at.back_over("\\").and_then(|_| at.over_any(&["n", "r", "t"])).unwrap_or(at)
}
