//! Tokens that announce themselves by their form.

use std::ops::RangeInclusive;

use super::{Secret, placeholder::is_sample};
use crate::{
    ascii::{Class, Cursor, alphanumeric, base64, base64url, digit},
    entropy::{is_high_entropy, is_varied},
};

/// A prefix, then a body of known alphabet and length.
pub(super) struct Format {
    rule: &'static str,
    pub(super) prefixes: &'static [&'static str],
    alphabet: Class,
    length: RangeInclusive<usize>,
}

/// Providers lengthen their tokens without notice, so a distinctive prefix gets no upper bound.
const ANY: usize = usize::MAX;

pub(super) static FORMATS: &[Format] = &[
    format("aws-access-key", &["AKIA", "ASIA"], capital_or_digit, 16..=16),
    format("github-token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], alphanumeric, 36..=ANY),
    format("github-token", &["github_pat_"], base64url, 59..=ANY),
    format("gitlab-token", &["glpat-", "gldt-", "glrt-", "glptt-"], dotted, 20..=ANY),
    format("slack-token", &["xox"], dotted, 26..=ANY),
    format("slack-token", &["xapp-"], base64url, 24..=ANY),
    format("slack-webhook", &["ks.slack.com/services/"], base64, 40..=ANY),
    format("stripe-key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_"], alphanumeric, 24..=ANY),
    format("stripe-key", &["whsec_"], alphanumeric, 32..=ANY),
    format("openai-key", &["sk-"], base64url, 32..=ANY),
    format("google-api-key", &["AIza"], base64url, 35..=35),
    format("google-oauth", &["GOCSPX-", "ya29."], dotted, 28..=ANY),
    format("npm-token", &["npm_"], alphanumeric, 36..=36),
    format("pypi-token", &["pypi-Ag"], base64url, 50..=ANY),
    format("hugging-face-token", &["hf_"], alphanumeric, 34..=40),
    format("yandex-cloud-key", &["AQVN"], base64url, 35..=38),
    format("yandex-cloud-key", &["YCAJE"], base64url, 20..=20),
    format("yandex-cloud-token", &["t1.9"], dotted, 90..=ANY),
    format("yandex-oauth-token", &["y0_"], base64url, 50..=ANY),
    format("sendgrid-key", &["SG."], dotted, 66..=66),
    format("kordon-token", &["kordon_"], base64url, 43..=43),
];

/// How much of a body is read before it is judged, which bounds the work for a false start.
const HEAD: usize = 96;

impl Format {
    pub(super) fn confirm(&self, start: Cursor<'_>, prefix: &str) -> Option<Secret> {
        let body = start.over(prefix)?;
        let head = body.text_to(body.forward(HEAD, self.alphabet).back(1, |byte| byte == b'.'));
        if !self.length.contains(&head.len()) || is_inside_blob(start) || is_sample(head) {
            return None;
        }
        let rule = match prefix {
            "sk-" if head.starts_with("ant-") => "anthropic-key",
            // Ends many a word, as in `task-` and `disk-`.
            "sk-" if !is_high_entropy(head) => return None,
            "xox" if !matches!(head.as_bytes(), [b'a'..=b'z', b'-' | b'.', ..]) => return None,
            _ => self.rule,
        };
        if !is_varied(head.as_bytes()) || is_written(head) {
            return None;
        }
        let end = body.forward(ANY, self.alphabet).back(1, |byte| byte == b'.');
        // A webhook's address is no secret; its path is.
        let start = if prefix.ends_with('/') { body } else { start };
        Some(Secret { range: start.range_to(end), rule })
    }
}

/// Three base64url parts, of which the first two are JSON objects. The hit is on the first dot.
pub(super) fn jwt(dot: Cursor<'_>) -> Option<Secret> {
    let run = dot.back(ANY, base64url);
    let header = dot.moved_to(run.at + run.text_to(dot).find("eyJ")?);
    let signature = dot.over(".")?.forward(ANY, base64url).over(".")?;
    let end = signature.forward(ANY, base64url);
    (end.at - signature.at >= 16).then(|| Secret { range: header.range_to(end), rule: "jwt" })
}

/// A bot's number, a colon and 35 characters. The hit is on the colon.
pub(super) fn telegram(colon: Cursor<'_>) -> Option<Secret> {
    let start = colon.back(16, digit);
    let body = colon.over(":")?;
    let end = body.forward(HEAD, base64url);
    let key = body.text_to(end);
    (colon.at - start.at >= 6 && (34..=35).contains(&key.len()) && is_varied(key.as_bytes()))
        .then(|| Secret { range: start.range_to(end), rule: "telegram-bot-token" })
}

/// Any short prefix turns up by chance in enough base64. A few letters glued to the front prove
/// nothing, though: they may be the end of `\n`, `%3D` or a colour code.
fn is_inside_blob(start: Cursor<'_>) -> bool {
    const RUN: usize = 16;
    start.peek_back().is_some_and(alphanumeric) && start.at - start.back(RUN, base64).at == RUN
}

/// Identifiers and slugs can have a token's prefix and length.
fn is_written(body: &str) -> bool {
    !body.bytes().any(digit) && !is_high_entropy(body)
}

fn capital_or_digit(byte: u8) -> bool {
    byte.is_ascii_uppercase() || digit(byte)
}

fn dotted(byte: u8) -> bool {
    base64url(byte) || byte == b'.'
}

const fn format(
    rule: &'static str,
    prefixes: &'static [&'static str],
    alphabet: Class,
    length: RangeInclusive<usize>,
) -> Format {
    Format { rule, prefixes, alphabet, length }
}
