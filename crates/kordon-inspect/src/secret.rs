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
    let mut named = 0..0;
    if text.len() >= SHORTEST {
        ANCHORS.scan(text, |at, check| {
            let hit = Cursor::new(text, at);
            let secret = match *check {
                Check::Prefixed(format, prefix) => format.confirm(hit, prefix)?,
                Check::Form(confirm) => confirm(hit)?,
                // A value is read only once, but a token in it still gets its turn.
                Check::Name(_) if named.contains(&at) => return None,
                Check::Name(confirm) => {
                    let secret = confirm(hit)?;
                    named = secret.range.clone();
                    found.push(secret);
                    return None;
                }
            };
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
    Form(Confirm),
    Name(Confirm),
}

type Confirm = fn(Cursor<'_>) -> Option<Secret>;

static ANCHORS: LazyLock<Anchors<Check>> = LazyLock::new(|| {
    let prefixed = token::FORMATS.iter().flat_map(|format| {
        format.prefixes.iter().map(move |&prefix| (prefix, Check::Prefixed(format, prefix)))
    });
    let named = name::ANCHORS.map(|anchor| (anchor, Check::Name(assigned::value)));
    let others = [
        (".eyJ", Check::Form(token::jwt)),
        (":AA", Check::Form(token::telegram)),
        ("VATE KEY", Check::Form(pem::private_key)),
        ("://", Check::Form(url::password)),
        (r":\/\/", Check::Form(url::password)),
        ("earer ", Check::Name(assigned::bearer)),
    ];
    Anchors::new(prefixed.chain(others).chain(named))
});
