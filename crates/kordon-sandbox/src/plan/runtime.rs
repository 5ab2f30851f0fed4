//! Finds the code that a launch runs: its interpreter, its libraries and its own files.

use std::fs;
use std::path::{Path, PathBuf};

use super::folders::Folders;
use crate::{Program, environment};

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/sys",
    "/snap",
    "/nix/store",
    "/gnu/store",
    "/home/linuxbrew",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/System/Library",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Applications",
    "/var/db/timezone",
];

/// Version managers, whose shims lead to programs that no link reveals, and git's settings.
const IN_HOME: &[&str] = &[
    ".asdf",
    ".bun/bin",
    ".bun/install/global",
    ".nodenv",
    ".nvm",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".sdkman/candidates",
    ".volta",
    ".tool-versions",
    ".local/lib",
    ".local/pipx/venvs",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx/venvs",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".gitconfig",
    ".gitignore",
    ".gitignore_global",
    ".config/git/attributes",
    ".config/git/config",
    ".config/git/ignore",
];

/// The parts of an installation that lie beside its `bin`. Its other neighbours may be private.
const BESIDE_BIN: &[&str] =
    &["lib", "lib64", "libexec", "include", "pyvenv.cfg", "ssl/cacert.pem", "ssl/openssl.cnf"];
const MANIFESTS: &[&str] = &["package.json", "pyproject.toml", "deno.json"];
const WORKSPACES: &[(&str, &str)] = &[
    ("package.json", "\"workspaces\""),
    ("pnpm-workspace.yaml", "packages"),
    ("pyproject.toml", "[tool.uv.workspace]"),
];
const CODE: &[&str] = &["js", "mjs", "cjs", "ts", "py", "rb", "sh", "jar", "dll"];

pub(crate) fn system() -> impl Iterator<Item = PathBuf> {
    SYSTEM.iter().filter_map(|folder| fs::canonicalize(folder).ok())
}

pub(super) fn grant(program: &Program, folders: &mut Folders) {
    let variable = |name: &str| program.env.get(name);
    let search_path: Vec<_> =
        variable("PATH").into_iter().flat_map(std::env::split_paths).collect();
    for folder in search_path.iter().filter(|folder| folder.is_absolute()) {
        programs_in(folder, folders);
    }
    for path in IN_HOME {
        folders.read_runtime(&folders.home().join(path));
    }
    for path in environment::CERTIFICATES.iter().filter_map(|name| variable(name)) {
        folders.read_runtime(path.as_ref());
    }

    let command = if program.command.contains('/') {
        Some(folders.absolute(program.command.as_ref()))
    } else {
        search_path.iter().map(|folder| folder.join(&program.command)).find(|path| path.is_file())
    };
    for executable in std::iter::successors(command, |script| interpreter(script)).take(3) {
        for file in executable.canonicalize().into_iter().chain([executable]) {
            folders.read_runtime(&file);
            match file.parent().filter(|folder| folder.ends_with("bin")) {
                Some(bin) if !is_package(&file) => {
                    programs_in(bin, folders);
                    // An editable installation leaves the code in the project around the environment.
                    if bin.with_file_name("pyvenv.cfg").exists() {
                        project_around(bin, folders.home()).inspect(|it| folders.read(it));
                    }
                }
                _ if is_package(&file) || is_code(&file) => code(&file, folders),
                _ => {}
            }
        }
    }
    for argument in &program.args {
        let path = folders.absolute(argument.rsplit('=').next().unwrap_or_default().as_ref());
        if path.is_file() && (is_code(&path) || is_package(&path)) {
            code(&path.canonicalize().unwrap_or(path), folders);
        } else if path.is_file() {
            folders.read_named(&path);
        }
    }
    // Such as a key file that the user gave this server.
    for path in program.env.values().map(Path::new).filter(|it| it.is_absolute() && it.is_file()) {
        folders.read_named(path);
    }
    let libraries = ["NODE_PATH", "PYTHONPATH"].into_iter().filter_map(variable);
    libraries.flat_map(std::env::split_paths).for_each(|folder| folders.read(&folder));
    if program.cwd.is_some() {
        folders.read(".".as_ref());
    }
}

fn programs_in(folder: &Path, folders: &mut Folders) {
    folders.read_runtime(folder);
    let Some(prefix) = folder.parent().filter(|_| folder.ends_with("bin")) else { return };
    BESIDE_BIN.iter().for_each(|part| folders.read_runtime(&prefix.join(part)));
    // A virtual environment borrows the library of the Python that made it.
    let settings = fs::read_to_string(prefix.join("pyvenv.cfg")).unwrap_or_default();
    if let Some(bin) = settings.lines().find_map(|line| line.strip_prefix("home = ")) {
        for part in ["", "../lib", "../lib64"] {
            folders.read_runtime(&Path::new(bin).join(part));
        }
    }
}

/// Grants a script with the packages or the project around it, but never the whole home folder.
fn code(script: &Path, folders: &mut Folders) {
    if let Some(packages) = script.ancestors().filter(|it| it.ends_with("node_modules")).last() {
        return folders.read_runtime(packages);
    }
    let home = folders.home().to_owned();
    let beside = script.parent().filter(|folder| !home.starts_with(folder) && *folder != "/tmp");
    folders.read(project_around(script, &home).or(beside).unwrap_or(script));
    // Node also looks for packages in every folder above.
    script.ancestors().skip(1).for_each(|it| folders.read_runtime(&it.join("node_modules")));
}

/// A workspace's packages link to each other, so there it is the whole workspace.
fn project_around<'a>(path: &'a Path, home: &Path) -> Option<&'a Path> {
    let around = || path.ancestors().skip(1).take_while(|folder| !home.starts_with(folder));
    let is_project = |folder: &&Path| MANIFESTS.iter().any(|name| folder.join(name).exists());
    let is_workspace = |folder: &&Path| {
        WORKSPACES.iter().any(|(name, mark)| {
            fs::read_to_string(folder.join(name)).is_ok_and(|text| text.contains(mark))
        })
    };
    around().find(is_workspace).or_else(|| around().find(is_project))
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = [0; 256];
    let length = std::io::Read::read(&mut fs::File::open(script).ok()?, &mut start).ok()?;
    let line = String::from_utf8_lossy(start.get(..length)?.strip_prefix(b"#!")?);
    Some(line.split_whitespace().next()?.into())
}

fn is_package(file: &Path) -> bool {
    file.iter().any(|part| part == "node_modules")
}

fn is_code(file: &Path) -> bool {
    file.extension().is_some_and(|extension| CODE.iter().any(|code| extension == *code))
}
