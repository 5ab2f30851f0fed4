//! Traces a server's complaint to something that the sandbox refused.

use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use kordon_labels::Endpoint;

use crate::files::real;
use crate::orders::Step;

const DENIALS: &[&str] =
    &["eacces", "eperm", "permission denied", "not permitted", "access denied"];
const NETWORK_FAILURES: &[&str] =
    &["connect", "fetch failed", "getaddrinfo", "resolv", "name or service"];
/// No grant helps here. The last two are how bash spells a connection.
const NOT_FILES: &[&str] = &["/proc", "/dev/tcp", "/dev/udp"];
const WRITING: &[&str] = &["mkdir", "write", "create", "rename", "unlink"];

/// Landlock tells nobody what it refuses, so this reads the path from the server's own words.
pub(super) fn path(complaint: &str, step: &Step, protected: &[PathBuf]) -> Option<String> {
    complaint.lines().rev().filter(|line| mentions(line, DENIALS)).find_map(|line| {
        let path =
            real(path_in(line)?).filter(|it| !NOT_FILES.iter().any(|no| it.starts_with(no)))?;
        let key = missing_grant(&path, step, mentions(line, WRITING))?;
        Some(if protected.iter().any(|protected| path.starts_with(protected)) {
            format!("the sandbox keeps every server away from {path:?}")
        } else {
            format!("the sandbox refused {path:?}; `sandbox.{key} = [{path:?}]` would allow it")
        })
    })
}

/// The refused host that the complaint names, or else the latest if it is about the network.
pub(super) fn host(complaint: &str, refused: &[Endpoint]) -> Option<String> {
    let named = refused.iter().rfind(|it| complaint.contains(&it.host.to_string()));
    let host = named.or(refused.last().filter(|_| mentions(complaint, NETWORK_FAILURES)))?;
    Some(format!("the sandbox refused {host}; `sandbox.hosts = [\"{host}\"]` would allow it"))
}

fn missing_grant(
    path: &Path,
    Step { files, sockets, .. }: &Step,
    wrote: bool,
) -> Option<&'static str> {
    match path.metadata() {
        // Kordon is refused too, so the sandbox is not the cause.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => None,
        Err(_) => (!files.may_write(path) || files.is_sensitive(path)).then_some("write"),
        Ok(found) if found.file_type().is_socket() => {
            (!sockets.iter().any(|allowed| path.starts_with(allowed))).then_some("sockets")
        }
        Ok(_) if wrote || files.may_read(path) => (!files.may_write(path)).then_some("write"),
        Ok(_) => Some("read"),
    }
}

/// A quoted path, or else the last bare one: a line often starts with the complaining program.
fn path_in(line: &str) -> Option<&Path> {
    let quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2);
    let bare = line.rsplit([' ', '(', ')', ',']).map(|word| word.trim_end_matches([':', '.']));
    quoted.chain(bare).find(|word| word.starts_with('/')).map(Path::new)
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}
