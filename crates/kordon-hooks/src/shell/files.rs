//! The files that a program names.

use super::run::{Run, has};
use super::{MAX_PATH, join};
use crate::Act;
use crate::tools::patched_files;

/// [`Act::Read`] or [`Act::Write`], and the path.
type Touch = (fn(String) -> Act, String);

/// Their operands are files even when they do not look it.
const READERS: &str = "cat less more head tail base64 xxd od strings source . cp ln install";
const WRITERS: &str = "tee touch rm rmdir unlink shred truncate mv mkdir chmod chown sponge patch
    sqlite3 ed ex vi vim nano";
const COPIERS: &str = "cp ln install rsync scp";

pub(super) fn touched(run: &Run) -> Vec<Touch> {
    let written = written(run);
    let redirected = run.files.iter().filter(|file| !file.writes).map(|file| file.path.as_str());
    let operands = if has(READERS, run.name()) { run.operands("-n") } else { Vec::new() };
    let texts = mere_text(run);
    // By place and not by value, as in `grep .env .env`.
    let is_text = |word: &str| texts.iter().any(|&text| std::ptr::eq(text, word));
    let named = run.words.iter().filter(|word| !is_text(word)).map(|word| value(word));
    let named = named.filter(|word| looks_like_path(word));
    // A program that is run is not thereby read into the conversation.
    let named = named.filter(|&word| Some(word) != run.words.first().map(String::as_str));
    let read =
        redirected.chain(operands).chain(named).filter(|&path| !written.iter().any(|w| w == path));
    let mut touches: Vec<Touch> = read.map(|path| (Act::Read as _, path.to_owned())).collect();
    touches.extend(written.into_iter().map(|path| (Act::Write as _, path)));
    touches.retain(|(_, path)| !path.is_empty() && !is_stream(path));
    touches
}

/// The words that name no file, however they look: a pattern, a filter, or a line that is saved.
fn mere_text(run: &Run) -> Vec<&str> {
    let is_saved = redirected_output(run).any(|path| !is_stream(path));
    match run.name() {
        "echo" | "printf" if is_saved => run.operands(""),
        "grep" | "egrep" | "fgrep" | "rg" | "sed" | "jq" => {
            let valued = "-A -B -C -m -g -t --glob --include --exclude";
            let arguments = run.parse(if has("sed jq", run.name()) { "" } else { valued });
            // After any other option, the first operand may be a file or that option's value.
            let switches = "-r -R -n -i -l -c -v -w -o -q -s -h -H -I -E -F -P -S";
            let is_plain =
                arguments.options.iter().all(|(name, _)| has(switches, name) || has(valued, name));
            arguments.operands.into_iter().take(is_plain.into()).collect()
        }
        _ => Vec::new(),
    }
}

fn written(run: &Run) -> Vec<String> {
    let mut paths = match run.name() {
        name if has(WRITERS, name) => run.operands(""),
        name if has(COPIERS, name) => return copied(run),
        "sed" | "perl" => edited_in_place(run),
        "dd" => run.arguments().iter().filter_map(|word| word.strip_prefix("of=")).collect(),
        "curl" => option(run, "-o --output --output-dir"),
        "wget" => option(run, "-O -P --output-document --directory-prefix"),
        "unzip" => option(run, "-d"),
        "sort" => option(run, "-o --output"),
        "tar" if run.parse("-f -C").has("-x --extract") => option(run, "-C --directory"),
        "apply_patch" => {
            run.words.iter().chain([&run.input]).flat_map(|text| patched_files(text)).collect()
        }
        "git" if moves_remote(run) => vec![".git/config"],
        _ => Vec::new(),
    };
    paths.extend(redirected_output(run));
    paths.into_iter().map(str::to_owned).collect()
}

fn redirected_output(run: &Run) -> impl Iterator<Item = &str> {
    run.files.iter().filter(|file| file.writes).map(|file| file.path.as_str())
}

fn option<'a>(run: &'a Run, names: &str) -> Vec<&'a str> {
    run.parse(names).values(names).filter(|&path| path != "-").collect()
}

/// The target, and the files that would appear in it if it is a folder.
fn copied(run: &Run) -> Vec<String> {
    let names = if has("rsync scp", run.name()) { "" } else { "-t --target-directory" };
    let mut arguments = run.parse(names);
    let named = arguments.values(names).next();
    let target = named.or_else(|| arguments.operands.pop()).filter(|path| !path.contains(':'));
    let mut paths: Vec<_> =
        target.into_iter().chain(redirected_output(run)).map(str::to_owned).collect();
    let is_folder = |path: &&str| path.ends_with(['/', '~', '.']) || named.is_some();
    if let Some(folder) = target.filter(is_folder) {
        let names = arguments.operands.iter().filter_map(|source| source.rsplit('/').next());
        paths.extend(names.map(|name| join(folder, name)));
    }
    paths
}

fn edited_in_place(run: &Run) -> Vec<&str> {
    let scripts = "-e -f --expression --file";
    let arguments = run.parse(scripts);
    if !arguments.has("-i --in-place") {
        return Vec::new();
    }
    let script_operands = usize::from(!arguments.has(scripts));
    arguments.operands.into_iter().filter(|word| !word.is_empty()).skip(script_operands).collect()
}

/// A later `git push` is judged by the remote's name, so where that leads is worth guarding.
fn moves_remote(run: &Run) -> bool {
    match run.operands("-C -c")[..] {
        ["remote", verb, ..] => has("add set-url rename", verb),
        ["config", "set", key, _, ..] | ["config", key, _, ..] => {
            key.starts_with("remote.") || key.starts_with("url.")
        }
        _ => false,
    }
}

/// The file in `--key=FILE`, `name=@FILE` or `-d@FILE`.
fn value(word: &str) -> &str {
    if word.contains("://") {
        return word.strip_prefix("file://").unwrap_or("");
    }
    if word.starts_with(['/', '~', '.']) {
        return word;
    }
    let value = word.split_once('=').map_or(word, |(_, value)| value);
    let value = if value.starts_with('-') {
        value.trim_start_matches(|c: char| c == '-' || c.is_alphabetic())
    } else {
        value
    };
    value.trim_start_matches(['@', '<'])
}

fn looks_like_path(word: &str) -> bool {
    let is_anchored = word.starts_with(['/', '~']) || word.starts_with("./");
    let is_plain = word.contains(['/', '.']) && !word.contains([' ', ':', '(']);
    word.len() < MAX_PATH && !word.contains('\n') && (is_anchored || is_plain)
}

fn is_stream(path: &str) -> bool {
    has("/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/tty", path)
        || super::network::socket(path).is_some()
}
