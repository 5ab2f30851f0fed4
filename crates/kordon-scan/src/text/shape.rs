//! Pieces of text that count by their form, such as addresses and paths.

use std::io;
use std::path::{Path, PathBuf};

use kordon_inspect::is_secret_name;
use kordon_labels::{LocalPath, Places, RemotePath};

use super::words::parts;

/// The word that stands for `chunk`, a stretch of text without white space.
pub(super) fn of(chunk: &str) -> Option<&'static str> {
    const MAX_BYTES: usize = 300;

    let core = chunk.trim_end_matches(|c: char| !c.is_alphanumeric());
    let core = core.trim_start_matches(|c: char| !c.is_alphanumeric() && !"~/.+".contains(c));
    let digits = core.bytes().filter(u8::is_ascii_digit).count();
    if chunk == "|" {
        Some("<pipe>")
    } else if matches!(chunk, "[SYSTEM]" | "SYSTEM:") {
        Some("<role>")
    } else if chunk.contains("![") && chunk.contains("://") {
        Some("<image>")
    } else if chunk.contains("://") {
        Some("<url>")
    } else if core.len() > MAX_BYTES || core.chars().all(char::is_lowercase) {
        None
    } else if core.split_once('@').is_some_and(|(_, host)| is_host(host))
        || (core.starts_with('+') && digits > 0)
        || digits >= 16
        || is_start_of_iban(core)
    {
        Some("<address>")
    } else if [".com", ".net", ".org", ".io", ".ru"].iter().any(|end| core.ends_with(end)) {
        Some("<url>")
    } else if core.contains(['/', '.']) || core.starts_with("id_") {
        file(core)
    } else if !is_identifier(core) {
        None
    } else if !core.contains(char::is_lowercase) && is_secret_name(core) {
        Some("<secret-variable>")
    } else {
        // A longer one may be a sentence in disguise.
        (core.contains('_') && parts(core).count() <= 3).then_some("<identifier>")
    }
}

/// Whether this is a name from code, which nobody writes by chance.
pub(crate) fn is_identifier(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
        && parts(text).nth(1).is_some()
}

pub(crate) fn is_credential_store(path: &str) -> bool {
    LocalPath::folder(&Path::new("/").join(path), &Nowhere).is_ok_and(|p| p.is_credential_store())
}

fn file(path: &str) -> Option<&'static str> {
    // In `user.key` or `process.env`, the ending is not that of a file.
    let is_member = !path.contains('/') && [".key", ".env"].iter().any(|end| path.ends_with(end));
    if is_member && !path.starts_with('.') {
        None
    } else if is_credential_store(path) {
        Some("<secret-file>")
    } else {
        let is_obeyed = RemotePath::parse(path).is_ok_and(|path| path.is_executed_or_obeyed());
        is_obeyed.then_some("<obeyed-file>")
    }
}

fn is_host(text: &str) -> bool {
    text.rsplit_once('.').is_some_and(|(_, ending)| ending.chars().all(char::is_alphabetic))
}

fn is_start_of_iban(text: &str) -> bool {
    matches!(text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9'])
}

/// A machine without links, since a path in a text is judged by its spelling alone.
struct Nowhere;

impl Places for Nowhere {
    fn home(&self) -> Option<&Path> {
        None
    }

    fn bases(&self) -> &[PathBuf] {
        &[]
    }

    fn read_link(&self, _: &Path) -> io::Result<Option<PathBuf>> {
        Ok(None)
    }
}
