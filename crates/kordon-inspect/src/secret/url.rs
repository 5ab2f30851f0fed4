//! Passwords in URLs.

use super::{Secret, placeholder::is_placeholder};
use crate::ascii::Cursor;

/// Cloud databases take signed requests of about a kilobyte as passwords.
const MAX_AUTHORITY: usize = 4096;

/// The password of `scheme://user:password@host`. The hit is on the scheme's colon.
pub(super) fn password(hit: Cursor<'_>) -> Option<Secret> {
    let start = hit.over_any(&["://", r":\/\/"])?;
    // Most URLs end their host at once, with no colon in it.
    start.forward(MAX_AUTHORITY, |byte| byte > b' ' && !matches!(byte, b':' | b'/')).over(":")?;
    let end = start.forward(MAX_AUTHORITY, |byte| {
        byte > b' ' && !matches!(byte, b'/' | b'?' | b'"' | b'\'' | b'`' | b'\\' | b',' | b'[')
    });
    // People leave an `@` in a password unescaped, and most clients split at the last.
    let (credentials, _host) = start.text_to(end).rsplit_once('@')?;
    let (user, password) = credentials.split_once(':')?;
    let from = start.at + user.len() + 1;
    (password.len() >= 3 && !is_placeholder(password))
        .then(|| Secret { range: from..from + password.len(), rule: "url-password" })
}
