//! How clients and hooks start Kordon, so that all of them find one configuration.

use std::io;
use std::path::{Path, PathBuf};

use kordon_config::{Client, Home, save};
use kordon_hooks::Host;

use crate::find_program;

#[derive(Debug, Clone)]
pub struct Launcher {
    pub(crate) home: Home,
    pub(crate) program: String,
    /// The user's PATH.
    pub(crate) search_path: String,
    pub(crate) variables: Vec<(String, String)>,
    /// A configuration other than the usual one.
    config: Option<String>,
    /// This binary, if it lies in a cache and `program` is to be a copy.
    fleeting: Option<PathBuf>,
}

impl Launcher {
    pub fn this(home: Home, config: Option<&Path>) -> io::Result<Self> {
        Self::of(std::env::current_exe()?.canonicalize()?, home, config)
    }

    /// For the binary at `own`.
    pub fn of(own: PathBuf, home: Home, config: Option<&Path>) -> io::Result<Self> {
        let search_path = std::env::var("PATH").unwrap_or_default();
        // A link on the PATH outlasts an upgrade that moves the file behind it.
        let linked = find_program("kordon", &search_path, &std::env::current_dir()?)
            .filter(|link| link.canonicalize().is_ok_and(|file| file == own));
        let fleeting = is_fleeting(&own).then(|| own.clone());
        let program = match fleeting {
            Some(_) => home.setup().join("bin/kordon"),
            None => linked.unwrap_or(own),
        };
        let variable = |(name, folder): (&str, &Path)| Ok((name.into(), text(folder)?));
        Ok(Self {
            program: text(&program)?,
            variables: home.variables().into_iter().map(variable).collect::<io::Result<_>>()?,
            config: config.map(|file| text(&std::path::absolute(file)?)).transpose()?,
            home,
            search_path,
            fleeting,
        })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.as_ref().map_or_else(|| self.home.config_file(), Into::into)
    }

    /// Makes sure that the program will still be there tomorrow.
    pub(crate) fn settle(&self) -> io::Result<()> {
        let copy = |own| save(Path::new(&self.program), &std::fs::read(own)?, 0o700);
        self.fleeting.as_ref().map_or(Ok(()), copy)
    }

    /// Replaces an earlier copy, which is how users of a runner upgrade.
    pub fn refresh(&self) -> io::Result<()> {
        if Path::new(&self.program).exists() { self.settle() } else { Ok(()) }
    }

    /// `choice` is `--server` or `--only`.
    pub(crate) fn run_args(&self, client: Client, choice: &str, servers: &str) -> Vec<String> {
        self.args(&["run", "--client", &client.to_string(), choice, servers])
    }

    /// For a POSIX shell.
    pub(crate) fn hook_command(&self, host: Host) -> String {
        let mut words: Vec<_> =
            self.variables.iter().map(|(name, it)| format!("{name}={it}")).collect();
        if !words.is_empty() {
            words.insert(0, "env".into());
        }
        words.push(self.program.clone());
        words.extend(self.args(&["hook", &host.to_string()]));
        // Only a null character cannot be quoted, and no path has one.
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }

    /// Whether Kordon, started with these arguments and variables, reads this configuration.
    pub(crate) fn is_meant(&self, args: &[String], variables: &[(String, String)]) -> bool {
        let home = variables.iter().find(|(name, _)| name == "KORDON_HOME");
        let of_home = home.map(|(_, folder)| Home::at(folder.into()).config_file());
        let named = value_of("--config", args).map(PathBuf::from).or(of_home);
        named.unwrap_or_else(|| self.home.config_file()) == self.config_file()
    }

    /// Whether a client that names `program` would fail to start it.
    pub(crate) fn is_gone(&self, program: &str) -> bool {
        find_program(program, &self.search_path, Path::new("/")).is_none()
            && (program.starts_with('/') || !program.contains(['/', '$']))
    }

    fn args(&self, words: &[&str]) -> Vec<String> {
        let config = self.config.iter().flat_map(|file| ["--config", file]);
        words.iter().copied().chain(config).map(Into::into).collect()
    }
}

pub(crate) fn value_of<'a>(option: &str, args: &'a [String]) -> Option<&'a str> {
    args.iter().skip_while(|arg| *arg != option).nth(1).map(String::as_str)
}

pub(crate) fn is_kordon(program: &str) -> bool {
    Path::new(program).file_stem().is_some_and(|name| name == "kordon")
}

/// `uvx` and `pipx run` unpack into caches, which they clear.
fn is_fleeting(program: &Path) -> bool {
    let path = program.to_string_lossy();
    let caches = ["/archive-v", "/pipx/.cache/", "/.cache/pipx/", "/Caches/pipx/"];
    caches.iter().any(|cache| path.contains(cache))
}

fn text(path: &Path) -> io::Result<String> {
    let unusable = || io::Error::other(format!("{} is not a UTF-8 path", path.display()));
    path.to_str().map(Into::into).ok_or_else(unusable)
}
