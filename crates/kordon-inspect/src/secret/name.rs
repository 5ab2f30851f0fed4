//! Names under which credentials are kept.

/// Whether an argument, header or variable of this name holds a credential.
///
/// The end of the name decides, in any case and with any separators: `clientSecret` and
/// `X-Api-Key` do; `secret_name`, `page_token`, `max_tokens` and a bare `key` do not.
pub fn is_secret_name(name: &str) -> bool {
    // The shell's working directory.
    !matches!(name, "PWD" | "OLDPWD") && holds(name).is_some()
}

/// What a name holds, which decides how random its value must look.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Password,
    Key,
    Token,
    Authorization,
}

/// Parts of the names that [`holds`] knows, chosen to be rare in other text.
pub(super) const ANCHORS: [&str; 22] = [
    "ssw", "SSW", "pwd", "Pwd", "PWD", "Key", "KEY", "_key", "-key", "ikey", "oken", "OKEN",
    "cret", "CRET", "ssph", "SSPH", "_pass", "_PASS", "horiz", "HORIZ", "_auth", "_AUTH",
];

pub(super) fn holds(name: &str) -> Option<Holds> {
    let letters = name.chars().filter(|c| c.is_alphabetic()).map(|c| c.to_ascii_lowercase());
    let letters: String = letters.collect();
    let name =
        VARIANTS.iter().find_map(|variant| letters.strip_suffix(variant)).unwrap_or(&letters);
    let ends = |stem: &str, words: &[&str]| words.iter().any(|word| stem.ends_with(word));

    if let Some(stem) = name.strip_suffix("token") {
        (!ends(stem, POSITIONS)).then_some(Holds::Token)
    } else if let Some(stem) = name.strip_suffix("key") {
        ends(stem, KEY_PURPOSES).then_some(Holds::Key)
    } else if let Some(stem) = name.strip_suffix("pass") {
        ends(stem, PASS_OWNERS).then_some(Holds::Password)
    } else if ends(name, &["password", "passwd", "passphrase", "pwd"]) {
        Some(Holds::Password)
    } else if ends(name, &["secret", "credential", "credentials", "cookie"]) {
        Some(Holds::Key)
    } else {
        (name.ends_with("authorization") || name.ends_with("auth") && !name.ends_with("oauth"))
            .then_some(Holds::Authorization)
    }
}

/// Endings that leave the meaning as it is, as in `SECRET_KEY_BASE` or `API_KEY_PROD`.
const VARIANTS: &[&str] = &["base", "value", "prod", "production", "staging", "dev", "test"];

/// Tokens that mark a place in a listing, a request or a text, and open nothing.
const POSITIONS: &[&str] = &[
    "page",
    "paging",
    "pagination",
    "next",
    "prev",
    "previous",
    "continuation",
    "continue",
    "cursor",
    "sync",
    "delta",
    "resume",
    "scroll",
    "start",
    "starting",
    "end",
    "progress",
    "idempotency",
    "cancellation",
    "change",
    "max",
    "stop",
    "eos",
    "bos",
    "pad",
];

const KEY_PURPOSES: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "signing",
    "encryption",
    "master",
    "license",
    "auth",
    "account",
    "subscription",
    "app",
    "admin",
    "service",
    "role",
    "hmac",
    "jwt",
];

const PASS_OWNERS: &[&str] =
    &["db", "database", "sql", "redis", "smtp", "mail", "ftp", "proxy", "admin", "root", "user"];
