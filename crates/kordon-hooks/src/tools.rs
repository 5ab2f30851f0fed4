//! The hosts' built-in tools. They borrow names from each other, so one table serves them all.

use kordon_wire::Json;

use crate::fields::Fields;
use crate::{Act, Error, shell};

/// Names vary by host and version. All that are present count, so that none can be a decoy.
const PATHS: &[&str] =
    &["file_path", "path", "absolute_path", "notebook_path", "target_file", "target_notebook"];
const FOLDERS: &[&str] = &["path", "dir_path", "target_directory", "file_path"];
const WORKING_FOLDERS: &[&str] = &["workdir", "working_directory", "dir_path", "directory", "cwd"];

pub(crate) fn acts(tool: &str, event: &Json, cwd: &str) -> Result<Vec<Act>, Error> {
    let input =
        || event.get("tool_input").filter(Json::is_object).ok_or(Error::Field("tool_input"));
    match tool {
        "Read" | "ReadFile" | "NotebookRead" | "read_file" | "view_image" => {
            each(&input()?, PATHS, Act::Read)
        }
        "read_many_files" => each(&input()?, &["include", "paths"], Act::Read),
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "EditNotebook" | "StrReplace"
        | "Delete" | "write_file" | "replace" => each(&input()?, PATHS, Act::Write),
        "Grep" | "grep_search" | "search_file_content" => {
            search(&input()?, &["glob", "include", "include_pattern"])
        }
        "Glob" | "glob" | "LS" | "list_directory" => {
            search(&input()?, &["pattern", "glob_pattern"])
        }
        "apply_patch" | "ApplyPatch" => patch(event),
        "WebFetch" => each(&input()?, &["url"], Act::Fetch),
        "web_fetch" => web_prompt(&input()?),
        _ if is_shell(tool, &event.get("tool_input").unwrap_or(Json::NULL)) => {
            command(&input()?, cwd)
        }
        _ => Ok(Vec::new()),
    }
}

pub(crate) fn is_shell(tool: &str, input: &Json) -> bool {
    match tool {
        "Bash" | "Shell" | "PowerShell" | "shell" | "shell_command" | "exec_command"
        | "run_shell_command" => true,
        "Monitor" => !input.is_object() || input.present("command").is_some(),
        _ => false,
    }
}

fn each(input: &Json, keys: &[&'static str], act: fn(String) -> Act) -> Result<Vec<Act>, Error> {
    let acts = input.strings(keys)?.into_iter().map(act).collect();
    at_least_one(acts, keys.first().unwrap_or(&"tool_input"))
}

fn at_least_one<T>(items: Vec<T>, key: &'static str) -> Result<Vec<T>, Error> {
    if items.is_empty() { Err(Error::Field(key)) } else { Ok(items) }
}

/// A filter can single out a credential file in an ordinary folder, so it counts as a path.
fn search(input: &Json, filters: &[&'static str]) -> Result<Vec<Act>, Error> {
    let mut folders = input.strings(FOLDERS)?;
    folders.retain(|folder| !folder.is_empty());
    if folders.is_empty() {
        folders.push(".".to_owned());
    }
    let filters = input.strings(filters)?;
    let files = folders.iter().flat_map(|folder| filters.iter().map(|f| shell::join(folder, f)));
    Ok(folders.iter().cloned().chain(files).map(Act::Read).collect())
}

fn patch(event: &Json) -> Result<Vec<Act>, Error> {
    let texts = match event.get("tool_input") {
        Some(input) if input.is_object() => input.strings(&["command", "patch", "input"])?,
        _ => vec![event.string("tool_input")?],
    };
    let files = texts.iter().flat_map(|text| patched_files(text));
    at_least_one(files.map(|file| Act::Write(file.to_owned())).collect(), "command")
}

pub(crate) fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    const HEADERS: [&str; 4] =
        ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    patch
        .lines()
        .filter_map(|line| HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)))
        .map(str::trim)
}

/// Gemini CLI fetches the URLs that it finds in a sentence.
fn web_prompt(input: &Json) -> Result<Vec<Act>, Error> {
    let texts = input.strings(&["prompt", "url"])?;
    let urls = texts.iter().flat_map(|text| text.split_whitespace()).filter(|w| w.contains("://"));
    at_least_one(urls.map(|url| Act::Fetch(url.to_owned())).collect(), "prompt")
}

fn command(input: &Json, cwd: &str) -> Result<Vec<Act>, Error> {
    let key = if input.present("command").is_some() { "command" } else { "cmd" };
    let text = match input.get(key).filter(Json::is_array) {
        Some(_) => {
            let quote = |word: &String| format!("'{}'", word.replace('\'', r"'\''"));
            input.strings(&[key])?.iter().map(quote).collect::<Vec<_>>().join(" ")
        }
        None => input.optional(key)?.ok_or(Error::Field("command"))?,
    };
    let folder = input.strings(WORKING_FOLDERS)?.into_iter().find(|folder| !folder.is_empty());
    shell::acts(&text, cwd, folder.as_deref())
}
