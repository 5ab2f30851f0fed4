//! Programs that publish to repositories and package registries.

use super::run::{Arguments, Run, has, is_composed, mentions};
use crate::Destination;

const GH_OPTIONS: &str = "-R -X -f -F -H -b -t -q --repo --method --field --raw-field --input
    --header --body --body-file --title --jq --hostname";
const GH_WRITES: &str = "create new comment edit review merge close reopen upload set add run note";

pub(super) fn sends(run: &Run) -> Vec<Destination> {
    match run.name() {
        "git" => git(run),
        "gh" | "glab" => gh(run),
        _ if publishes(run) => vec![Destination::Unknown],
        _ => Vec::new(),
    }
}

/// Whether the command sets a variable that changes which repository is meant.
pub(super) fn is_redirected(text: &str) -> bool {
    mentions(text, "GH_REPO GH_HOST GIT_DIR GIT_CONFIG GIT_SSH")
}

fn git(run: &Run) -> Vec<Destination> {
    let settings = "-C -c --git-dir --work-tree --config-env";
    let arguments = run.parse(&format!("{settings} -o -P --push-option --repo --prefix"));
    let named = match arguments.operands[..] {
        ["push", ref rest @ ..] | ["subtree" | "lfs", "push", ref rest @ ..] => {
            rest.first().copied().or(arguments.values("--repo").next())
        }
        ["send-email" | "send-pack", ..] => return vec![Destination::Unknown],
        _ if arguments.values("-c").any(|setting| setting.starts_with("alias.")) => {
            return vec![Destination::Unknown];
        }
        _ => return Vec::new(),
    };
    vec![match named {
        _ if arguments.values(settings).any(|value| value != ".") => Destination::Unknown,
        Some(name) if name.contains([':', '/', '$']) => repository(name),
        name => Destination::GitRemote(name.map(str::to_owned)),
    }]
}

fn gh(run: &Run) -> Vec<Destination> {
    let arguments = run.parse(GH_OPTIONS);
    match arguments.operands[..] {
        ["api", endpoint, ..] => api(endpoint, &arguments).into_iter().collect(),
        [
            "issue" | "pr" | "mr" | "release" | "label" | "workflow" | "secret" | "variable",
            verb,
            ref rest @ ..,
        ] if has(GH_WRITES, verb) => {
            // An issue given by its URL overrides the repository.
            let linked =
                rest.iter().filter_map(|word| word.split_once("://")).map(|(scheme, rest)| {
                    let parts: Vec<_> = rest.split('/').take(3).collect();
                    repository(&format!("{scheme}://{}", parts.join("/")))
                });
            let mut sends: Vec<_> =
                linked.chain(arguments.values("-R --repo").map(repository)).collect();
            if sends.is_empty() {
                sends.push(Destination::GitRemote(None));
            }
            sends
        }
        [_, verb, ..] if has(GH_WRITES, verb) || has("fork transfer", verb) => {
            vec![Destination::Unknown]
        }
        _ => Vec::new(),
    }
}

fn api(endpoint: &str, arguments: &Arguments) -> Option<Destination> {
    let writes = match arguments.values("-X --method").last() {
        Some(method) => method != "GET",
        None => arguments.has("-f -F --field --raw-field --input"),
    };
    if endpoint.contains("://") || arguments.has("--hostname") {
        return Some(Destination::Unknown);
    }
    let parts: Vec<_> = endpoint.trim_start_matches('/').split('/').collect();
    writes.then(|| match parts[..] {
        _ if parts.contains(&"..") => Destination::Unknown,
        ["repos", "{owner}", "{repo}", ..] => Destination::GitRemote(None),
        ["repos", owner, name, ..] => repository(&format!("{owner}/{name}")),
        _ => Destination::Unknown,
    })
}

fn repository(name: &str) -> Destination {
    if is_composed(name) { Destination::Unknown } else { Destination::Repository(name.to_owned()) }
}

fn publishes(run: &Run) -> bool {
    let arguments = run.parse("-m -p -w --package --workspace --filter --registry");
    let name = arguments.values("-m").find(|&module| module == "twine").unwrap_or(run.name());
    let verbs = match name {
        "npm" | "pnpm" | "yarn" | "bun" | "deno" | "cargo" | "poetry" | "uv" | "flit" | "hatch"
        | "pdm" | "gradle" | "gradlew" | "vsce" => "publish",
        "twine" => "upload",
        "gem" | "docker" | "podman" | "helm" | "nuget" | "dotnet" | "oras" => "push",
        "mvn" | "mvnw" => "deploy",
        _ => return false,
    };
    let is_test = arguments.operands.iter().take(2).any(|word| has("test nextest", word));
    // `mvn clean deploy` and `docker image push` have the verb second.
    let has_verb = arguments.operands.iter().take(2).any(|word| has(verbs, word));
    let is_rehearsal = arguments.values("--dry-run").last() == Some("");
    (has_verb && !is_test || verbs == "push" && arguments.has("--push")) && !is_rehearsal
}
