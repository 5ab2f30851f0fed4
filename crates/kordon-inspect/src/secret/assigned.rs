//! Values that are credentials because of the name before them, in env files, YAML, JSON, code,
//! headers and connection strings.

use super::{
    Secret,
    name::{Holds, holds},
    placeholder::is_placeholder,
};
use crate::{
    ascii::{Class, Cursor, alphanumeric, base64, base64url, digit},
    entropy::is_high_entropy,
};

const PASSWORD: &str = "password";
const AUTHORIZATION: &str = "authorization";
const NAMED: &str = "named-secret";
pub(super) const RULES: [&str; 3] = [PASSWORD, AUTHORIZATION, NAMED];

const MAX_NAME: usize = 48;
/// How much of a value is read before it is judged, which bounds the work for a false start.
const HEAD: usize = 96;

/// The value in `name = value` and its dialects. The hit is somewhere in the name.
pub(super) fn value(hit: Cursor<'_>) -> Option<Secret> {
    let name_end = hit.forward(MAX_NAME, base64url);
    let operator = skip_spaces(over_quote(name_end).map_or(name_end, |quote| {
        // As in `env["TOKEN"] = …`.
        quote.over("]").unwrap_or(quote)
    }));
    let opening = skip_spaces(operator.over_any(&[":=", "=>", "=", ":"])?);
    let quoted = over_quote(opening);
    let start = quoted.unwrap_or(opening);

    let name_start = hit.back(MAX_NAME, base64url);
    let name = name_start.text_to(name_end);
    let is_tight = name_end.over("=").is_some_and(|after| after.at == opening.at);
    let syntax = match quoted {
        Some(_) => Syntax::Quoted,
        None if is_tight && is_in_connection_string(name_start) => Syntax::Connection,
        None if is_tight && name.ends_with(|c: char| c.is_ascii_uppercase()) => Syntax::Env,
        None => Syntax::Bare,
    };
    let value = Value::read(start, syntax);
    if value.head.len() < 4 {
        return None;
    }
    match holds(name)? {
        Holds::Authorization => credentials(value),
        Holds::Password => value.accept(PASSWORD, value.is_password()),
        // Requests, locks and uploads are commonly tracked by a UUID that is called a token.
        Holds::Token if is_uuid(value.head) => None,
        Holds::Token | Holds::Key => value.accept(NAMED, value.is_generated()),
    }
}

/// The token after `Bearer`, wherever that stands.
pub(super) fn bearer(hit: Cursor<'_>) -> Option<Secret> {
    let value = Value::read(skip_spaces(hit.forward(MAX_NAME, alphanumeric)), Syntax::Bare);
    value.accept(AUTHORIZATION, value.is_generated())
}

/// What follows the scheme in an `Authorization` header, or all of it if it has no scheme.
fn credentials(first: Value<'_>) -> Option<Secret> {
    let is_scheme = ["basic", "bearer", "token", "oauth", "apikey", "api-key", "negotiate", "ntlm"]
        .iter()
        .any(|scheme| first.head.eq_ignore_ascii_case(scheme));
    if !is_scheme {
        return first.accept(AUTHORIZATION, first.is_generated());
    }
    let value = Value::read(skip_spaces(first.head_end()), Syntax::Bare);
    // The base64 of a short `user:password` is too short to be called generated.
    let is_basic = first.head.eq_ignore_ascii_case("basic")
        && value.head.len() >= 8
        && value.head.bytes().all(|byte| base64(byte) || byte == b'=')
        && value.head.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
        && value.head.bytes().any(|byte| byte.is_ascii_lowercase());
    value.accept(AUTHORIZATION, is_basic || value.is_password())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Quoted,
    /// `NAME=value`
    Env,
    /// `Server=db;Password=value` or `host=db password=value`
    Connection,
    /// Unquoted YAML, or an expression in code.
    Bare,
}

impl Syntax {
    fn alphabet(self) -> Class {
        fn literal(byte: u8) -> bool {
            byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\'' | b'`' | b'\\')
        }
        match self {
            Self::Quoted => |byte| literal(byte) || !byte.is_ascii(),
            Self::Env => |byte| literal(byte) && byte != b';',
            Self::Connection => |byte| literal(byte) && !matches!(byte, b';' | b'&'),
            Self::Bare => |byte| literal(byte) && !b",;&()[]{}<>".contains(&byte),
        }
    }
}

#[derive(Clone, Copy)]
struct Value<'t> {
    start: Cursor<'t>,
    head: &'t str,
    syntax: Syntax,
}

impl<'t> Value<'t> {
    fn read(start: Cursor<'t>, syntax: Syntax) -> Self {
        Self { start, head: start.text_to(value_end(start, syntax, HEAD)), syntax }
    }

    fn head_end(self) -> Cursor<'t> {
        self.start.moved_to(self.start.at + self.head.len())
    }

    fn is_generated(self) -> bool {
        is_high_entropy(self.head) && !self.is_expression()
    }

    /// People choose passwords, so less is asked of them: to be more than a word or a variable.
    fn is_password(self) -> bool {
        let has = |class: Class| self.head.bytes().any(class);
        let is_mixed = self.head.len() >= 8
            && has(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
            && has(|byte| digit(byte) || b"!#$%&*@^".contains(&byte));
        self.is_generated()
            || match self.syntax {
                Syntax::Connection => true,
                Syntax::Env => is_mixed,
                Syntax::Quoted => is_mixed && self.head_end().peek() != Some(b' '),
                Syntax::Bare => is_mixed && !self.is_expression() && !has(|b| b"._".contains(&b)),
            }
    }

    fn is_expression(self) -> bool {
        self.syntax == Syntax::Bare
            && (matches!(self.head_end().peek(), Some(b'(' | b'[' | b'<' | b'{'))
                || self.head.contains("::")
                || self.head.starts_with(['*', '!', '=', ':'])
                || self.head.starts_with("self.")
                || is_camel_case(self.head))
    }

    fn accept(self, rule: &'static str, is_credential: bool) -> Option<Secret> {
        (is_credential && !is_placeholder(self.head) && !is_reference(self.head)).then(|| {
            let end = value_end(self.start, self.syntax, usize::MAX);
            Secret { range: self.start.range_to(end), rule }
        })
    }
}

/// Reads about `limit` bytes at most, and through the `\/` that some JSON encoders write.
fn value_end(start: Cursor<'_>, syntax: Syntax, limit: usize) -> Cursor<'_> {
    let mut end = start;
    loop {
        end = end.forward(limit.saturating_sub(end.at - start.at), syntax.alphabet());
        match end.over(r"\/").filter(|next| next.at - start.at < limit) {
            Some(next) => end = next,
            None => return end.forward(3, |byte| byte & 0xc0 == 0x80),
        }
    }
}

/// A path, an address or a digest says where a credential is, not what it is.
fn is_reference(value: &str) -> bool {
    let is_path = value.starts_with(['/', '.', '~']) && !is_high_entropy(value);
    is_path
        || value.contains("://")
        || ["arn:", "sha1-", "sha256", "sha384", "sha512"].iter().any(|p| value.starts_with(p))
}

/// Abbreviations can make a type's name unpronounceable, but half of random letters are capitals.
fn is_camel_case(value: &str) -> bool {
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    value.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (1..=value.len() / 3).contains(&capitals)
}

fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// Whether another `key=value` comes right before, with no comma between as code would have.
fn is_in_connection_string(name: Cursor<'_>) -> bool {
    let separator = name.back(1, |byte| byte == b' ').back(1, |byte| b";&?".contains(&byte));
    let previous = separator.back(HEAD, |byte| base64(byte) || b".:@".contains(&byte));
    separator.at < name.at && (separator.peek() == Some(b'?') || previous.peek_back() == Some(b'='))
}

/// A quote has backslashes before it when the text is JSON inside a JSON string.
fn over_quote(at: Cursor<'_>) -> Option<Cursor<'_>> {
    at.forward(7, |byte| byte == b'\\').over_any(&["\"", "'", "`"])
}

fn skip_spaces(at: Cursor<'_>) -> Cursor<'_> {
    at.forward(MAX_NAME, |byte| matches!(byte, b' ' | b'\t'))
}
