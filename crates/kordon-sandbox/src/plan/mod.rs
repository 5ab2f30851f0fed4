//! Works out how a server is confined, from how it is launched.

mod container;
mod explain;
mod folders;
mod hosts;
mod install;
mod needs;
mod runtime;

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kordon_labels::Host;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

use folders::Folders;
use install::Installer;
use needs::Needs;
pub(crate) use runtime::system;

use crate::gate::Reach;
use crate::orders::{Confinement, Install, Limits, Phase, Question, Step};
use crate::{Gate, Grants, Program, Setting, environment, probe};

/// What Kordon knows about a server, besides its launch.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub setting: &'a Setting,
    /// Folders that it may read and write.
    pub scope: &'a [PathBuf],
    pub pack: Option<&'a str>,
    /// A folder for this server alone, which is created. It may lie in a protected one.
    pub state: &'a Path,
    /// What no setting opens: Kordon's own files, clients' configurations, secrets' files.
    pub protect: &'a [PathBuf],
    pub gate: &'a Gate,
}

/// A server that is ready to start, any number of times.
#[derive(Clone, Debug)]
pub struct Plan {
    program: Program,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Off,
    Container(Program),
    Sandbox(Arc<Sandbox>),
}

#[derive(Debug)]
struct Sandbox {
    confinement: Confinement,
    protected: Vec<PathBuf>,
    gate: Gate,
    installing: Reach,
    serving: Reach,
}

impl Plan {
    /// Looks at the disk as it is now, so plan again when the scope changes or the server restarts.
    pub fn new(program: Program, context: Context<'_>) -> io::Result<Self> {
        let Setting::On(grants) = context.setting else { return Ok(program.into()) };
        let needs = Needs::of(context.pack)?;
        let grants = grants.clone().and(&needs.grants(&program));
        let defaults = Limits::default();
        let limits = Limits {
            memory_mb: grants.memory_mb.map_or(defaults.memory_mb, Into::into),
            processes: grants.processes.map_or(defaults.processes, Into::into),
        };
        let is_offline = needs.offline && grants.hosts.is_empty();
        let kind = match container::restricted(&program, limits, is_offline) {
            Some(launch) => Kind::Container(launch),
            None => Kind::Sandbox(Sandbox::new(&program, context, &needs, grants, limits)?.into()),
        };
        Ok(Self { program, kind })
    }

    /// The launch as the user configured it.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Whether no host is named for the server.
    pub fn is_offline(&self) -> bool {
        matches!(&self.kind, Kind::Sandbox(sandbox) if sandbox.serving.hosts.is_empty() && !sandbox.serving.is_browser)
    }

    /// Starts the server with all three streams piped. Closing its input ends it.
    ///
    /// Fails with [`Unavailable`](crate::Unavailable) where the sandbox cannot be enforced.
    pub fn spawn(&self) -> io::Result<Child> {
        match &self.kind {
            Kind::Off => self.program.spawn(),
            Kind::Container(launch) => launch.spawn(),
            Kind::Sandbox(sandbox) => {
                probe().map_err(io::Error::other)?;
                let (warden, line) = sandbox.confinement.warden()?;
                line.set_nonblocking(true)?;
                tokio::spawn(sandbox.clone().answer(UnixStream::from_std(line)?));
                Command::from(warden).spawn()
            }
        }
    }

    /// If the sandbox may have caused a failure, says what it refused and which line would allow
    /// that. `complaint` is the server's own account: its last log lines, or a tool's error.
    pub fn explain(&self, complaint: &str) -> Option<String> {
        let Kind::Sandbox(sandbox) = &self.kind else { return None };
        explain::path(complaint, &sandbox.confinement.server, &sandbox.protected)
            .or_else(|| explain::host(complaint, &sandbox.gate.refused()))
    }
}

/// With the sandbox off.
impl From<Program> for Plan {
    fn from(program: Program) -> Self {
        Self { program, kind: Kind::Off }
    }
}

impl Sandbox {
    fn new(
        configured: &Program,
        context: Context<'_>,
        needs: &Needs,
        mut grants: Grants,
        limits: Limits,
    ) -> io::Result<Self> {
        let cache = context.state.join("cache");
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&cache)?;
        let cache = cache.canonicalize()?;
        let inherited = configured.clone().with_defaults(environment::inherited());
        let mut folders = Folders::new(&inherited, context.protect, &cache)?;
        runtime::grant(&inherited, &mut folders);

        // The user's own variables come first, then the sandbox's, then the inherited ones.
        let surround = |program: Program| {
            let program = program.with_defaults(needs.variables(folders.home(), &cache));
            program.with_defaults(environment::inherited())
        };
        let mut program = surround(configured.clone());
        let (mut install, mut installing) = (None, Reach::default());
        let mut own_args = configured.args.as_slice();
        if let Some(installer) = Installer::of(configured, folders.home()) {
            let launch = surround(installer.launch);
            let mut files = folders.clone();
            installer.settings.iter().for_each(|file| files.read_named(file));
            installer.shared_settings.iter().for_each(|file| folders.read_named(file));
            let digest = blake3::hash(launch.args.join("\0").as_bytes());
            let stamp = cache.with_file_name(format!("installed-{:.16}", digest.to_hex()));
            installing.hosts = [installer.sources, grants.hosts.clone()].concat();
            install =
                Some(Install { step: step(Phase::Installing, launch, files, &installing), stamp });
            program = program.with_defaults(installer.offline);
            own_args = installer.server_args;
        }

        context.scope.iter().for_each(|folder| folders.write(folder));
        grants.read.iter().for_each(|path| folders.read_named(path));
        grants.write.iter().for_each(|path| folders.write_named(path));
        grants.hosts.extend(hosts::named_in(own_args, &configured.env));
        let serving = Reach { hosts: grants.hosts, is_browser: needs.browser };
        let sockets: Vec<_> =
            grants.sockets.iter().filter_map(|path| folders.unprotected(path)).collect();
        let protected = folders.protected().to_vec();
        let mut server = step(Phase::Serving, program, folders, &serving);
        server.sockets = [sockets, vec![cache]].concat();

        let confinement = Confinement { install, server, limits };
        Ok(Self { confinement, protected, gate: context.gate.clone(), installing, serving })
    }

    /// Answers a warden's questions until it exits.
    async fn answer(self: Arc<Self>, mut line: UnixStream) -> io::Result<()> {
        let (questions, mut answers) = line.split();
        let mut questions = BufReader::new(questions).lines();
        while let Some(text) = questions.next_line().await? {
            let (phase, question): (Phase, Question) = serde_json::from_str(&text)?;
            let reach = if phase == Phase::Installing { &self.installing } else { &self.serving };
            answers.write_u8(self.gate.answer(reach, &question).into()).await?;
        }
        Ok(())
    }
}

fn step(phase: Phase, program: Program, folders: Folders, reach: &Reach) -> Step {
    let local: Vec<_> = ["localhost", "127.0.0.1"].into_iter().flat_map(Host::parse).collect();
    let local = reach.hosts.iter().filter(|rule| local.iter().any(|host| rule.matches(host, None)));
    let local_ports = local.filter_map(|rule| rule.port()).collect();
    Step { phase, program, files: folders.into_files(), sockets: Vec::new(), local_ports }
}
