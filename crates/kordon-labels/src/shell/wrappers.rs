//! Programs that start other programs, and variables that change what a program does.

use crate::error::{Unparsed, refuse_if};
use crate::text::Words;

type Argument = Option<String>;

pub(super) enum Started<'a> {
    Program(Vec<Argument>),
    Script(&'a str),
}

/// Name, options without a value, options with one, and the operands before the wrapped program.
const WRAPPERS: &[(&str, Words, Words, usize)] = &[
    ("sudo", Words("-n -E -H -S -k"), Words("-u -g"), 0),
    ("doas", Words("-n"), Words("-u"), 0),
    ("env", Words("-i"), Words("-u"), 0),
    ("nice", Words(""), Words("-n"), 0),
    ("ionice", Words(""), Words("-c -n"), 0),
    ("nohup", Words(""), Words(""), 0),
    ("setsid", Words("-f -w"), Words(""), 0),
    ("time", Words("-p -v"), Words(""), 0),
    ("timeout", Words("--foreground --preserve-status"), Words("-s -k"), 1),
    ("stdbuf", Words("-oL -eL -o0 -e0"), Words("-i -o -e"), 0),
    ("command", Words("-p"), Words(""), 0),
    ("builtin", Words(""), Words(""), 0),
    ("exec", Words(""), Words(""), 0),
    ("busybox", Words(""), Words(""), 0),
    ("xargs", Words("-0 -r -t -n1 -I{}"), Words("-n -P -L -d"), 0),
];

const SHELLS: Words = Words("sh bash dash ash zsh ksh");
const SHELL_FLAGS: Words = Words("-e -u -x -l -eu -eux");
const SCRIPT_FLAGS: Words = Words("-c -lc -ec -xc -euc");

/// These run text that is not read here, or rebind names and variables.
const OPAQUE: Words = Words(
    "eval source . alias trap hash enable fc let declare typeset local readonly read mapfile readarray getopts
     compgen complete bind shopt unset su runuser watch parallel script flock chroot nsenter unshare strace
     fish csh tcsh pwsh powershell cmd",
);

/// Programs obey too many variables to list the dangerous ones, so these are the harmless ones.
const HARMLESS_VARIABLES: Words = Words(
    "CI DEBUG LANG LC_ALL TZ TERM COLUMNS NO_COLOR FORCE_COLOR PORT NODE_ENV RAILS_ENV RUST_LOG RUST_BACKTRACE
     CARGO_TERM_COLOR PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE CGO_ENABLED GOOS GOARCH",
);

const UNKNOWABLE: Unparsed = Unparsed("what a wrapper in the command starts cannot be known");

pub(super) fn started_by<'a>(
    program: &str,
    arguments: &'a [Argument],
) -> Result<Vec<Started<'a>>, Unparsed> {
    let name = program.rsplit('/').next().unwrap_or(program);
    let first = arguments.first().map(Option::as_deref);
    let may_have = |is_it: fn(&str) -> bool| {
        arguments.iter().any(|argument| argument.as_deref().is_none_or(is_it))
    };
    match name {
        _ if OPAQUE.has(name) => Err(UNKNOWABLE),
        _ if SHELLS.has(name) => shell(arguments),
        "find" => find(arguments),
        "command" if matches!(first, Some(Some("-v" | "-V"))) => Ok(Vec::new()),
        // `-v` takes a variable's name, and bash evaluates any subscript in it.
        "printf" if first.is_some_and(|first| first.is_none_or(|text| text.starts_with("-v"))) => {
            Err(UNKNOWABLE)
        }
        "test" | "[" if may_have(|argument| argument == "-v") => Err(UNKNOWABLE),
        // `set -k` turns any later argument into an assignment.
        "set" if may_have(|argument| argument.contains('k')) => Err(UNKNOWABLE),
        "export" => arguments
            .iter()
            .try_for_each(|argument| check_assignment(known(argument)?))
            .map(|()| Vec::new()),
        _ => wrapped(name, arguments),
    }
}

/// Takes `NAME=value` or a bare name. Short lower-case names are the shell user's own.
pub(super) fn check_assignment(assignment: &str) -> Result<(), Unparsed> {
    refuse_if(
        assignment.contains("=("),
        "the command sets an array, whose subscripts the shell evaluates",
    )?;
    let name = assignment.split('=').next().unwrap_or_default();
    let is_own = name.bytes().all(|b| b.is_ascii_lowercase()) && !name.ends_with("path");
    refuse_if(
        !is_own && !HARMLESS_VARIABLES.has(name),
        "the command sets a variable that may change what runs",
    )
}

fn wrapped<'a>(name: &str, mut rest: &[Argument]) -> Result<Vec<Started<'a>>, Unparsed> {
    let Some(&(_, flags, valued, mut operands)) = WRAPPERS.iter().find(|wrapper| wrapper.0 == name)
    else {
        return Ok(Vec::new());
    };
    while let [first, after @ ..] = rest {
        rest = match known(first)? {
            flag if flag == "--" || flags.has(flag) => after,
            option if valued.has(option) => {
                after.split_first().filter(|(value, _)| value.is_some()).ok_or(UNKNOWABLE)?.1
            }
            option if option.starts_with('-') => return Err(UNKNOWABLE),
            assignment if assignment.contains('=') => {
                check_assignment(assignment).map(|()| after)?
            }
            _ if operands == 0 => break,
            _ => {
                operands -= 1;
                after
            }
        };
    }
    Ok(vec![Started::Program(if name == "xargs" && !rest.is_empty() {
        rest.iter().map(without_placeholder).chain([None]).collect()
    } else {
        rest.to_vec()
    })])
}

fn shell(arguments: &[Argument]) -> Result<Vec<Started<'_>>, Unparsed> {
    let mut rest = arguments
        .iter()
        .skip_while(|argument| argument.as_deref().is_some_and(|flag| SHELL_FLAGS.has(flag)));
    let mut next = || known(rest.next().ok_or(UNKNOWABLE)?);
    match next()? {
        flag if SCRIPT_FLAGS.has(flag) => match next()? {
            option if option.starts_with(['-', '+']) => Err(UNKNOWABLE),
            script => Ok(vec![Started::Script(script)]),
        },
        other
            if other.starts_with(['-', '+'])
                || other.starts_with("/dev/")
                || other.starts_with("/proc/") =>
        {
            Err(UNKNOWABLE)
        }
        file => Ok(vec![Started::Program(vec![Some(if file.contains('/') {
            file.to_owned()
        } else {
            format!("./{file}")
        })])]),
    }
}

fn find<'a>(arguments: &[Argument]) -> Result<Vec<Started<'a>>, Unparsed> {
    let mut started = Vec::new();
    let mut rest = arguments.iter();
    // An argument that is not known might be `-exec` or the end of one.
    refuse_if(arguments.contains(&None), UNKNOWABLE.0)?;
    while rest.any(|argument| {
        matches!(argument.as_deref(), Some("-exec" | "-execdir" | "-ok" | "-okdir"))
    }) {
        let mut previous = None;
        let words = rest.by_ref().take_while(|word| {
            let word = word.as_deref();
            !matches!(
                (std::mem::replace(&mut previous, word), word),
                (_, Some(";")) | (Some("{}"), Some("+"))
            )
        });
        started.push(Started::Program(words.map(without_placeholder).collect()));
    }
    Ok(started)
}

fn without_placeholder(argument: &Argument) -> Argument {
    argument.clone().filter(|text| !text.contains("{}"))
}

fn known(argument: &Argument) -> Result<&str, Unparsed> {
    argument.as_deref().ok_or(UNKNOWABLE)
}
