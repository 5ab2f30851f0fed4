//! Has a container engine restrict a server. Confining the engine's client would confine nothing.

use crate::orders::Limits;
use crate::{Program, environment};

/// How the client finds its engine.
const ENGINE_VARIABLES: &[&str] = &[
    "CONTAINER_HOST",
    "DOCKER_CERT_PATH",
    "DOCKER_CONFIG",
    "DOCKER_CONTEXT",
    "DOCKER_HOST",
    "DOCKER_TLS_VERIFY",
    "XDG_RUNTIME_DIR",
];

/// The launch with the engine's restrictions, if it is one of a container. They come before the
/// user's own options, which therefore win.
pub(super) fn restricted(program: &Program, limits: Limits, is_offline: bool) -> Option<Program> {
    let words: Vec<_> = program.args.iter().map(String::as_str).collect();
    let at = match (program.name(), words.as_slice()) {
        ("docker" | "podman" | "nerdctl", ["run", ..]) => 1,
        ("docker" | "podman" | "nerdctl", ["container", "run", ..]) => 2,
        _ => return None,
    };
    let mut options = vec![
        "--cap-drop=ALL".into(),
        "--security-opt=no-new-privileges".into(),
        format!("--memory={}m", limits.memory_mb),
        // The engine counts threads too.
        format!("--pids-limit={}", limits.processes.saturating_mul(8)),
    ];
    if is_offline && !words.iter().any(|word| word.starts_with("--net")) {
        options.push("--network=none".into());
    }
    let engine = environment::own().filter(|(name, _)| ENGINE_VARIABLES.contains(&name.as_str()));
    let mut launch = program.clone().with_defaults(engine);
    launch.args.splice(at..at, options);
    Some(launch)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restrict(args: &str, is_offline: bool) -> Option<String> {
        let args = args.split(' ').map(String::from).collect();
        let program = Program { command: "/bin/docker".into(), args, env: [].into(), cwd: None };
        Some(restricted(&program, Limits::default(), is_offline)?.args.join(" "))
    }

    #[test]
    fn restrictions_come_before_the_users_options() {
        let expected = "run --cap-drop=ALL --security-opt=no-new-privileges --memory=4096m \
                        --pids-limit=2048 --network=none -i image";
        assert_eq!(restrict("run -i image", true).unwrap(), expected);
        assert!(!restrict("run -i image", false).unwrap().contains("none"));
        assert!(!restrict("run --network host image", true).unwrap().contains("none"));
        assert_eq!(restrict("exec -i name server", true), None);
    }
}
