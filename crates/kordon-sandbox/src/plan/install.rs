//! Splits an `npx` or `uvx` launch into an installation and a run without package sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::hosts::in_urls;
use crate::{HostRule, Program, environment};

pub(super) struct Installer<'a> {
    /// Installs the package without running it, and gets none of the server's own variables.
    pub launch: Program,
    pub sources: Vec<HostRule>,
    /// The package manager's settings, which may hold credentials.
    pub settings: Vec<PathBuf>,
    /// Those of them that it cannot run without.
    pub shared_settings: Vec<PathBuf>,
    /// Variables that make the real launch use what was installed.
    pub offline: Vec<(String, String)>,
    pub server_args: &'a [String],
}

struct Manager {
    /// Options that are followed by a value.
    valued: &'static str,
    /// Options that name the package, if the first operand does not. The first is added if needed.
    package_options: &'static [&'static str],
    do_nothing: &'static [&'static str],
    variable_prefixes: &'static [&'static str],
    default_sources: &'static str,
    settings: &'static [&'static str],
    shared_settings: &'static [&'static str],
    offline: &'static str,
}

const NPM: Manager = Manager {
    valued: "-p --package --registry --cache --userconfig --loglevel --prefix --node-options -w --workspace",
    package_options: &["--package", "-p"],
    do_nothing: &["--yes", "--", "node", "--eval", "0"],
    variable_prefixes: &["npm_config_"],
    default_sources: "https://registry.npmjs.org",
    settings: &["~/.npmrc", ".npmrc"],
    shared_settings: &[],
    offline: "npm_config_offline",
};

const UV: Manager = Manager {
    valued: "--from -w --with --with-editable --with-requirements -p --python -i --index --index-url \
             --default-index --extra-index-url -f --find-links -c --constraints --overrides --env-file \
             --index-strategy --prerelease --resolution --exclude-newer --directory --project --config-file \
             --cache-dir --refresh-package --keyring-provider --allow-insecure-host --color --link-mode",
    package_options: &["--from"],
    do_nothing: &["python", "-c", ""],
    variable_prefixes: &["uv_", "pip_"],
    default_sources: "https://pypi.org https://files.pythonhosted.org",
    settings: &["~/.config/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf"],
    shared_settings: &["~/.config/uv/uv.toml", "/etc/uv/uv.toml"],
    offline: "UV_OFFLINE",
};

impl<'a> Installer<'a> {
    pub(super) fn of(program: &'a Program, home: &Path) -> Option<Self> {
        let (manager, subcommand) = match (program.name(), program.args.as_slice()) {
            ("npx", _) => (NPM, 0),
            ("uvx", _) => (UV, 0),
            ("uv", [tool, run, ..]) if tool == "tool" && run == "run" => (UV, 2),
            _ => return None,
        };
        let (options, rest) = program.args.split_at(manager.operand(&program.args, subcommand)?);
        let (operand, server_args) = rest.split_first()?;
        let mut args: Vec<_> = options.iter().filter(|it| *it != "--").cloned().collect();
        let is_package_option = |arg: &String| {
            manager.package_options.iter().any(|it| arg.split('=').next() == Some(it))
        };
        if !options.iter().any(is_package_option) {
            args.extend([manager.package_options.first()?.to_string(), operand.clone()]);
        }
        args.extend(manager.do_nothing.iter().map(ToString::to_string));

        let is_managers = |name: &str| {
            manager.variable_prefixes.iter().any(|prefix| name.to_lowercase().starts_with(prefix))
        };
        let is_shared = |name: &str| {
            matches!(name, "PATH" | "HOME") || environment::CERTIFICATES.contains(&name)
        };
        // The user's cache is shared with programs outside the sandbox, so it is not used.
        let own = environment::own().filter(|(name, _)| !is_place(name));
        let env: BTreeMap<_, _> = own
            .chain(program.env.clone())
            .filter(|(name, _)| is_managers(name) || is_shared(name) || environment::is_proxy(name))
            .collect();

        let locate = |file: &&str| match file.strip_prefix("~/") {
            Some(file) => home.join(file),
            None => program.cwd.clone().unwrap_or_default().join(file),
        };
        let shared_settings: Vec<_> = manager.shared_settings.iter().map(locate).collect();
        let mut settings: Vec<_> = manager.settings.iter().map(locate).collect();
        settings.extend_from_slice(&shared_settings);
        let texts: Vec<_> = settings.iter().flat_map(std::fs::read_to_string).collect();
        let lines =
            || texts.iter().flat_map(|text| text.lines()).filter(|it| !it.starts_with(['#', ';']));

        let mentions = lines().chain(env.values().chain(&args).map(String::as_str));
        let sources = mentions.chain([manager.default_sources]).flat_map(in_urls).collect();
        // What was installed is found again under the addresses of its sources.
        let registries = lines()
            .filter_map(|line| line.split_once('='))
            .filter(|(key, _)| key.trim().ends_with("registry"))
            .map(|(key, url)| (format!("npm_config_{}", key.trim()), url.trim()));
        let variables = env.iter().filter(|(name, _)| is_managers(name) && is_about_sources(name));
        let offline = variables
            .map(|(name, value)| (name.clone(), value.as_str()))
            .chain(registries)
            .map(|(name, value)| (name, without_credentials(value)))
            .chain([(manager.offline.into(), "true".into())])
            .collect();

        let launch = Program { args, env, ..program.clone() };
        Some(Self { launch, sources, settings, shared_settings, offline, server_args })
    }
}

impl Manager {
    /// The position of the first argument that is neither an option nor its value.
    fn operand(&self, args: &[String], mut at: usize) -> Option<usize> {
        while let Some(option) = args.get(at).filter(|arg| arg.starts_with('-')) {
            at += if self.valued.split_whitespace().any(|valued| valued == option) { 2 } else { 1 };
        }
        (at < args.len()).then_some(at)
    }
}

fn is_place(variable: &str) -> bool {
    ["npm_config_cache", "uv_cache_dir", "uv_tool_dir"].contains(&&*variable.to_lowercase())
}

fn is_about_sources(variable: &str) -> bool {
    let endings = ["registry", "index", "index_url", "find_links", "python", "exclude_newer"];
    endings.iter().any(|ending| variable.to_lowercase().ends_with(ending))
}

fn without_credentials(urls: &str) -> String {
    let strip = |url: &str| match (url.split_once("://"), url.rsplit_once('@')) {
        (Some((scheme, _)), Some((before, after))) if before.matches('/').count() == 2 => {
            format!("{scheme}://{after}")
        }
        _ => url.into(),
    };
    urls.split(' ').map(strip).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(line: &str) -> Program {
        let mut words = line.split(' ').map(String::from);
        let env = [("API_TOKEN".into(), "planted".into())].into();
        Program { command: words.next().unwrap(), args: words.collect(), env, cwd: None }
    }

    #[test]
    fn installing_names_the_package_but_does_not_run_it() {
        for (launch, expected) in [
            ("npx -y @a/b@1 -p x", "-y --package @a/b@1 --yes -- node --eval 0"),
            ("npx --package=a -- b x", "--package=a --yes -- node --eval 0"),
            ("/bin/uvx --python 3.12 a x", "--python 3.12 --from a python -c "),
            ("uv tool run --from a b x", "tool run --from a python -c "),
        ] {
            let program = program(launch);
            let installer = Installer::of(&program, "/nonexistent".as_ref()).unwrap();
            assert_eq!(installer.launch.args.join(" "), expected);
            assert_eq!(installer.server_args.last().unwrap(), "x");
            assert!(!installer.launch.env.contains_key("API_TOKEN"));
        }
    }

    #[test]
    fn the_users_registry_is_a_source_and_its_password_stays_with_the_installer() {
        let home = tempfile::tempdir().unwrap();
        let settings = "@a:registry=https://me:planted@npm.example.com/\n//npm.example.com/:_authToken=planted";
        std::fs::write(home.path().join(".npmrc"), settings).unwrap();
        let program = program("npx @a/b");
        let Installer { sources, offline, .. } = Installer::of(&program, home.path()).unwrap();
        assert!(sources.contains(&"npm.example.com:443".parse().unwrap()));
        assert!(
            offline.contains(&("npm_config_@a:registry".into(), "https://npm.example.com/".into()))
        );
        assert!(!format!("{offline:?}").contains("planted"));
    }
}
