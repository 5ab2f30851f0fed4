//! Credentials.

mod assigned;
mod name;
mod pem;
mod placeholder;
mod token;
mod url;

use std::{borrow::Cow, ops::Range, sync::LazyLock};

pub use name::is_secret_name;

use crate::{
    anchors::Anchors,
    ascii::Cursor,
    splice::{merge_overlaps, splice},
};

/// A credential in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// The bytes of the credential alone, without the name or the quotes around it.
    pub range: Range<usize>,
    /// The rule that found it, such as `github-token`.
    pub rule: &'static str,
}

/// The credentials in `text`, in order and without overlaps.
pub fn secrets(text: &str) -> impl Iterator<Item = Secret> + use<> {
    let mut found = Vec::new();
    for anchors in ANCHORS.iter().filter(|_| text.len() >= SHORTEST) {
        anchors.scan(text, |at, check| {
            let secret = check.confirm(Cursor::new(text, at))?;
            let end = secret.range.end;
            found.push(secret);
            Some(end)
        });
    }
    // A provider's rule says more about a value than the name that it was assigned to.
    found.sort_by_key(|secret| (secret.range.start, assigned::RULES.contains(&secret.rule)));
    merge_overlaps(&mut found, |secret| &mut secret.range);
    found.into_iter()
}

/// Replaces each credential by `[masked RULE]`.
pub fn redact(text: &str) -> Cow<'_, str> {
    splice(text, secrets(text).map(|Secret { range, rule }| (range, format!("[masked {rule}]"))))
}

/// No rule matches in fewer bytes than `://:abc@`.
const SHORTEST: usize = 8;

#[derive(Clone, Copy)]
enum Check {
    Prefixed(&'static token::Format, &'static str),
    Custom(fn(Cursor<'_>) -> Option<Secret>),
}

impl Check {
    fn confirm(self, hit: Cursor<'_>) -> Option<Secret> {
        match self {
            Self::Prefixed(format, prefix) => format.confirm(hit, prefix),
            Self::Custom(confirm) => confirm(hit),
        }
    }
}

/// Names are searched apart, so that a match by name does not skip the token in its value.
static ANCHORS: LazyLock<[Anchors<Check>; 2]> = LazyLock::new(|| {
    let prefixed = token::FORMATS.iter().flat_map(|format| {
        format.prefixes.iter().map(move |&prefix| (prefix, Check::Prefixed(format, prefix)))
    });
    let named = name::ANCHORS.map(|anchor| (anchor, Check::Custom(assigned::value)));
    let others = [
        (".eyJ", Check::Custom(token::jwt)),
        (":AA", Check::Custom(token::telegram)),
        ("VATE KEY", Check::Custom(pem::private_key)),
        ("://", Check::Custom(url::password)),
        (r":\/\/", Check::Custom(url::password)),
        ("Bearer ", Check::Custom(assigned::bearer)),
        ("bearer ", Check::Custom(assigned::bearer)),
    ];
    [Anchors::new(prefixed.chain(others)), Anchors::new(named)]
});
