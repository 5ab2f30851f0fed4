//! Programs that start other programs.

use super::run::{Run, assignment, has, is_composed, mentions};

pub(super) enum Started<'a> {
    Program(&'a [String]),
    Script(String),
    /// A script that the command makes as it runs.
    Unseen,
}

const SHELLS: &str = "sh bash dash ash zsh ksh fish csh tcsh pwsh powershell";
const INTERPRETERS: &str = "python node nodejs deno bun ruby perl php";
const WRAPPERS: &str = "sudo doas env nice ionice nohup setsid time timeout stdbuf command builtin
    exec busybox xargs parallel watch strace unshare unbuffer caffeinate npx bunx uvx torsocks
    proxychains systemd-run";
/// These take an operand of their own before the program.
const WRAPPERS_WITH_OPERAND: &str = "script flock chroot su runuser taskset";
/// These start a program after `run` or `exec`.
const RUNNERS: &str = "uv poetry pipenv pipx pnpm npm yarn bundle mise direnv";

pub(super) fn started_by(run: &Run) -> Vec<Started<'_>> {
    let arguments = run.arguments();
    match run.name() {
        "command" if run.parse("").has("-v -V") && arguments.len() == 2 => Vec::new(),
        "eval" => vec![Started::Script(arguments.join(" "))],
        "trap" | "tmux" | "screen" => arguments.iter().cloned().map(Started::Script).collect(),
        "alias" => {
            let values = arguments.iter().filter_map(|word| assignment(word));
            values.map(|(_, value)| Started::Script(value.to_owned())).collect()
        }
        "find" => find(arguments),
        name if has(SHELLS, name) => shell(run),
        name if has(WRAPPERS, name) => wrapped(arguments, 0),
        name if has(WRAPPERS_WITH_OPERAND, name) => wrapped(arguments, 1),
        name if has(RUNNERS, name) => match arguments {
            [verb, rest @ ..] if has("run exec dlx", verb) => wrapped(rest, 0),
            _ => Vec::new(),
        },
        _ => inline_code(run).iter().filter_map(|code| spawned(code)).collect(),
    }
}

/// The code given to an interpreter on its command line or input.
pub(super) fn inline_code(run: &Run) -> Option<String> {
    let name = run.name().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    has(INTERPRETERS, name).then(|| format!("{}\n{}", run.arguments().join(" "), run.input))
}

/// With its punctuation gone, `run(["git", "push"])` reads as a shell command.
fn spawned(code: &str) -> Option<Started<'static>> {
    mentions(code, "system( subprocess. popen( child_process spawn(").then(|| {
        Started::Script(code.replace(['[', ']', ',', '"', '\''], " ").replace(['(', ')'], ";"))
    })
}

fn shell(run: &Run) -> Vec<Started<'_>> {
    let arguments = run.parse("-o -O");
    if arguments.has("-c -C --command") {
        let is_unseen = arguments.operands.first().is_none_or(|script| is_opaque(script));
        let scripts = arguments.operands.iter().map(|&script| Started::Script(script.to_owned()));
        return scripts.chain(is_unseen.then_some(Started::Unseen)).collect();
    }
    let is_unseen = match arguments.operands.first() {
        Some(script) if !arguments.has("-s") => is_opaque(script),
        _ => run.is_piped,
    };
    [Started::Script(run.input.clone())]
        .into_iter()
        .chain(is_unseen.then_some(Started::Unseen))
        .collect()
}

fn is_opaque(script: &str) -> bool {
    is_composed(script) && !script.contains([' ', '/'])
}

fn find(arguments: &[String]) -> Vec<Started<'_>> {
    let actions = arguments.split(|word| has("-exec -execdir -ok -okdir", word)).skip(1);
    actions
        .filter_map(|action| action.split(|word| has("; +", word)).next())
        .map(Started::Program)
        .collect()
}

/// Each place where the wrapped program may begin. Which options take a value differs between
/// wrappers and systems, so a word after an option is tried both ways.
fn wrapped(mut words: &[String], mut operands: usize) -> Vec<Started<'_>> {
    let mut started = Vec::new();
    let mut may_be_value = false;
    while let [word, rest @ ..] = words {
        let is_option = word.starts_with('-');
        if is_option {
            let scripts = word.strip_prefix("--command=").map(str::to_owned);
            started.extend(scripts.map(Started::Script));
        } else if assignment(word).is_none() && !word.starts_with(|c: char| c.is_ascii_digit()) {
            started.push(if word.contains(' ') {
                Started::Script(words.join(" "))
            } else {
                Started::Program(words)
            });
            match (may_be_value, operands) {
                (true, _) => {}
                (false, 0) => break,
                (false, _) => operands -= 1,
            }
        }
        may_be_value = is_option && !has("-- -0 -r", word) && !word.contains(['=', '{']);
        words = rest;
    }
    started
}
