//! The files on this machine that a command runs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{Context, SHA256};

use crate::{Ecosystem, Launch, Reference, Result, SupplyError};

const SCRIPT_ENDINGS: &str = "js mjs cjs ts mts py pyz sh rb php jar dll ps1";
const INTERPRETERS: &str = "node bun deno python uv sh bash zsh ruby php perl java dotnet pwsh";

pub(crate) fn digests(launch: &Launch) -> Result<BTreeMap<String, String>> {
    let digest = |(name, path): (String, PathBuf)| match sha256(&path) {
        Ok(digest) => Ok((name, digest)),
        Err(cause) => Err(SupplyError::Unreadable { path: path.display().to_string(), cause }),
    };
    run_by(launch)?.into_iter().map(digest).collect()
}

/// Each file with its name in the command. An interpreter is left out when its script is known:
/// it changes with every update of the system, and says nothing about the server.
pub(crate) fn run_by(launch: &Launch) -> Result<Vec<(String, PathBuf)>> {
    let mut files = scripts(launch);
    match Reference::of(&launch.command, &launch.args) {
        Some(reference) if reference.ecosystem == Ecosystem::Image => files.clear(),
        Some(reference) => {
            files.extend(installed(&reference, launch).map(|it| (reference.name, it)))
        }
        None if is_interpreter(&launch.command) && !files.is_empty() => {}
        None => files.push((launch.command.clone(), launch.find(&launch.command)?)),
    }
    Ok(files)
}

/// `npx` prefers the project's own copy, whose name may be a stranger's in the registry.
pub(crate) fn installed(reference: &Reference, launch: &Launch) -> Option<PathBuf> {
    let Reference { ecosystem, name, wanted, .. } = reference;
    let places = [format!(".bin/{name}"), format!("{name}/package.json")];
    let folders = launch.cwd.ancestors().map(|folder| folder.join("node_modules"));
    let mut copies = folders.flat_map(|folder| places.each_ref().map(|place| folder.join(place)));
    let may_be_local = *ecosystem == Ecosystem::Npm && wanted.is_empty() && !name.is_empty();
    may_be_local.then(|| copies.find(|path| path.is_file()))?
}

pub(crate) fn scripts(launch: &Launch) -> Vec<(String, PathBuf)> {
    let moved = launch.args.iter().skip_while(|arg| *arg != "--directory").nth(1);
    let folder = launch.cwd.join(moved.map_or("", String::as_str));
    let first = launch.args.first().filter(|_| is_interpreter(&launch.command));
    let is_script = |arg: &&String| {
        let ending = arg.rsplit_once('.').map(|(_, ending)| ending);
        Some(*arg) == first || SCRIPT_ENDINGS.split(' ').any(|known| Some(known) == ending)
    };
    let named = launch.args.iter().filter(is_script).map(|arg| (arg.clone(), folder.join(arg)));
    named.filter(|(_, path)| path.is_file()).collect()
}

pub(crate) fn is_interpreter(command: &str) -> bool {
    let name = command.rsplit('/').next().unwrap_or_default();
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.split(' ').any(|known| known == name)
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut file = BufReader::with_capacity(256 << 10, File::open(path)?);
    let mut context = Context::new(&SHA256);
    while let chunk @ [_, ..] = file.fill_buf()? {
        context.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(format!("sha256:{}", hex::encode(context.finish())))
}
