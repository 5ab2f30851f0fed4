//! Finds the package, image, program or host that a launch really starts.

use crate::WebUrl;
use crate::text::{Words, is_made_of};

/// How the user starts or reaches a server.
#[derive(Clone, Copy, Debug)]
pub enum Launch<'a> {
    Command { program: &'a str, args: &'a [String] },
    Url(&'a str),
}

/// Options that do not change what runs: without a value, and with one. Any other option, such as
/// `--registry` or `--entrypoint`, means that no pack applies.
const NPM_OPTIONS: (Words, Words) =
    (Words("-y --yes -q --quiet --silent --offline --prefer-offline --no-install"), Words(""));
const PYPI_OPTIONS: (Words, Words) =
    (Words("-q --quiet --offline --no-cache --isolated -u"), Words("--python"));
const IMAGE_OPTIONS: (Words, Words) = (
    Words("-i -t -it --interactive --rm --init --read-only"),
    Words(
        "-e --env --env-file -v --volume --mount -p --name --network --pull -u --user -w --platform --cap-drop",
    ),
);

impl Launch<'_> {
    /// As `registry:name`, without a version.
    pub(super) fn origin(self) -> Option<String> {
        match self {
            Self::Url(url) => {
                let url = WebUrl::parse(url).ok().filter(|url| url.scheme() == "https")?;
                Some(format!("url:{}", url.endpoint().host))
            }
            Self::Command { program, args } => {
                origin(program, &args.iter().map(String::as_str).collect::<Vec<_>>())
            }
        }
        .filter(|origin| !origin.contains(char::is_whitespace))
    }
}

fn origin(program: &str, args: &[&str]) -> Option<String> {
    let name = program.rsplit(['/', '\\']).next()?;
    let name = name.strip_suffix(".exe").or_else(|| name.strip_suffix(".cmd")).unwrap_or(name);
    match (name, args) {
        ("cmd", ["/c", program, rest @ ..]) => origin(program, rest),
        ("npx" | "bunx" | "pnpx", rest) | ("pnpm" | "yarn", ["dlx", rest @ ..]) => {
            Some(format!("npm:{}", unversioned(operand(rest, NPM_OPTIONS)?, &["@"])))
        }
        ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) | ("pipx", ["run", rest @ ..]) => {
            Some(format!("pypi:{}", unversioned(operand(rest, PYPI_OPTIONS)?, &["==", "@"])))
        }
        ("docker" | "podman", ["run", rest @ ..]) => {
            let image = unversioned(operand(rest, IMAGE_OPTIONS)?, &["@sha256:"]);
            Some(format!(
                "image:{}",
                unversioned(image.strip_prefix("docker.io/").unwrap_or(image), &[":"])
            ))
        }
        (python, ["-m", module, ..]) if python.starts_with("python") => {
            Some(format!("pypi:{}", module.replace('_', "-")))
        }
        ("node", [script, ..]) => {
            let (_, inside) = script.rsplit_once("node_modules/")?;
            let parts: Vec<_> =
                inside.split('/').take(if inside.starts_with('@') { 2 } else { 1 }).collect();
            match inside.strip_prefix(".bin/") {
                Some(program) => origin(program, &[]),
                None => Some(format!("npm:{}", parts.join("/"))),
            }
        }
        _ => Some(format!("program:{name}")),
    }
}

/// The first argument that is not an option. Later ones belong to the server.
fn operand<'a>(mut args: &[&'a str], (flags, valued): (Words, Words)) -> Option<&'a str> {
    loop {
        args = match args {
            [flag, rest @ ..] if flags.has(flag) => rest,
            [option, _, rest @ ..] if valued.has(option) => rest,
            [option, rest @ ..]
                if option.split_once('=').is_some_and(|(name, _)| valued.has(name)) =>
            {
                rest
            }
            _ => return args.first().copied().filter(|operand| !operand.starts_with('-')),
        };
    }
}

/// Strips only a plain version: `name@npm:other` and `name@./folder` are other packages.
fn unversioned<'a>(package: &'a str, marks: &[&str]) -> &'a str {
    let is_version =
        |text: &str| is_made_of(text, ".-_^~") && !text.starts_with('.') && !text.ends_with("gz");
    let split = marks.iter().find_map(|mark| package.rsplit_once(mark));
    split
        .filter(|(name, version)| !name.is_empty() && is_version(version))
        .map_or(package, |(name, _)| name)
}
