//! The role that a value's shape gives to an argument that has none.

use crate::Role;
use crate::net::split_scheme;
use crate::path::is_file_uri;

/// Only a whole value counts: prose that mentions a URL is content.
pub(super) fn role_of(text: &str) -> Option<Role> {
    let text = text.trim();
    let is_one_word = || !text.contains(char::is_whitespace);
    if text == "~" || ["/", "~/", "../"].iter().any(|start| text.starts_with(start)) {
        // Paths may have spaces, but so have comments and chat commands: `/* …`, `/remind me`.
        let first_word = text.split(' ').next().unwrap_or_default();
        let is_nested = first_word.trim_start_matches('/').contains('/');
        (is_one_word() || is_nested && !text.contains('\n')).then_some(Role::Path)
    } else if split_scheme(text).is_some() || is_file_uri(text) {
        is_one_word().then_some(Role::Url)
    } else {
        let (mailbox, domain) = text.split_once('@')?;
        let (_, ending) = domain.rsplit_once('.')?;
        let is_address =
            !mailbox.is_empty() && ending.len() > 1 && ending.chars().all(char::is_alphabetic);
        (is_address && is_one_word()).then_some(Role::Recipient)
    }
}
