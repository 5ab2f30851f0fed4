//! The PATH that desktop apps lack.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use kordon_config::Template;

/// All that an app gets when it is started from the macOS Dock.
pub const DESKTOP_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";

const INHERITED: &str = "${PATH:-/usr/bin:/bin}";

/// The file that `command` would start from `folder`.
pub fn find_program(command: &str, search_path: &str, folder: &Path) -> Option<PathBuf> {
    let is_program = |file: &PathBuf| {
        file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let folders = if command.contains('/') { "" } else { search_path };
    folders.split(':').map(|place| folder.join(place).join(command)).find(is_program)
}

/// A server's PATH: the client's own first, so that it finds what it found before, then the user's.
pub(crate) fn recorded(search_path: &str) -> String {
    let mut folders = Vec::new();
    for folder in search_path.split(':').filter(|it| it.starts_with('/') && Path::new(it).is_dir())
    {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    let own = folders.iter().map(|folder| format!(":{}", Template::literal(folder).as_str()));
    format!("{INHERITED}{}", own.collect::<String>())
}

pub(crate) fn is_recorded(value: &str) -> bool {
    value.starts_with(INHERITED)
}
