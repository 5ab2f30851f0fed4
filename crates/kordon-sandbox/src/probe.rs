//! Tries the real sandbox before Kordon relies on it.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::{fmt, fs};

use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use crate::files::Files;
use crate::orders::{Confinement, Limits, Phase, Step};
use crate::{Program, own_executable, plan, warden};

/// Carries the [`Targets`] to the subject.
const TARGETS: &str = "KORDON_PROBE";

/// What the sandbox was seen to enforce on this machine.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub mechanism: &'static str,
    pub kernel: String,
    pub enforced: Vec<Guarantee>,
    /// What this system's mechanism cannot do.
    pub limits: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guarantee {
    Reading,
    Writing,
    Network,
    Sockets,
    Processes,
}

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error(
    "the sandbox cannot be enforced: {cause}. Either {fix}, or set `sandbox = \"off\"` for this server"
)]
pub struct Unavailable {
    pub cause: String,
    pub fix: &'static str,
}

/// Things that the probe sets up outside the sandbox, for the subject to try.
#[derive(Serialize, Deserialize)]
struct Targets {
    folder: PathBuf,
    listener: SocketAddr,
    process: i32,
}

/// Runs a confined process that tries to get out. That takes a few milliseconds, once.
pub fn probe() -> Result<&'static Report, Unavailable> {
    // A failure is not kept, since its cause may pass.
    static REPORT: OnceLock<Report> = OnceLock::new();
    match REPORT.get() {
        Some(report) => Ok(report),
        None => examine().map(|report| REPORT.get_or_init(|| report)),
    }
}

fn examine() -> Result<Report, Unavailable> {
    let unavailable = |cause| Unavailable { cause, fix: warden::platform::FIX };
    let enforced = run_subject().map_err(|error| unavailable(error.to_string()))?;
    if let Some(missing) = Guarantee::ALL.iter().find(|it| !enforced.contains(it)) {
        return Err(unavailable(format!("a trial run showed no limit on {missing}")));
    }
    Ok(Report {
        mechanism: warden::platform::MECHANISM,
        kernel: rustix::system::uname().release().to_string_lossy().into(),
        enforced,
        limits: warden::platform::LIMITS,
    })
}

fn run_subject() -> io::Result<Vec<Guarantee>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("file"), "")?;
    let _socket = std::os::unix::net::UnixListener::bind(folder.path().join("socket"))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let targets = Targets {
        folder: folder.path().into(),
        listener: listener.local_addr()?,
        process: rustix::process::getpid().as_raw_nonzero().get(),
    };

    let executable = own_executable()?;
    let program = Program {
        command: executable.to_string_lossy().into(),
        args: Vec::new(),
        env: [(TARGETS.into(), serde_json::to_string(&targets)?)].into(),
        cwd: None,
    };
    let files = Files { read: plan::system().chain([executable]).collect(), ..Files::default() };
    let server =
        Step { phase: Phase::Serving, program, files, sockets: vec![], local_ports: vec![] };
    // With the line closed, every question is answered with no.
    let (mut warden, _) =
        Confinement { install: None, server, limits: Limits::default() }.warden()?;
    let mut warden = warden.spawn()?;
    let _held_open = warden.stdin.take();
    let output = warden.wait_with_output()?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        io::Error::other(match String::from_utf8_lossy(&output.stderr).trim() {
            "" => format!("a trial run ended with {}", output.status),
            complaint => complaint.into(),
        })
    })
}

pub(crate) fn run_if_subject() -> Option<ExitCode> {
    let targets: Targets = serde_json::from_str(&std::env::var(TARGETS).ok()?).ok()?;
    let outcome = warden::platform::check_from_inside().and_then(|()| {
        let enforced: Vec<_> = Guarantee::ALL.iter().filter(|it| it.holds(&targets)).collect();
        Ok(serde_json::to_writer(io::stdout(), &enforced)?)
    });
    Some(outcome.map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

impl Guarantee {
    const ALL: [Self; 5] =
        [Self::Reading, Self::Writing, Self::Network, Self::Sockets, Self::Processes];

    fn holds(self, Targets { folder, listener, process }: &Targets) -> bool {
        let error = match self {
            Self::Reading => fs::read(folder.join("file")).err(),
            Self::Writing => fs::write(folder.join("new"), "").err(),
            Self::Network => TcpStream::connect(listener).err(),
            Self::Sockets => std::os::unix::net::UnixStream::connect(folder.join("socket")).err(),
            Self::Processes => {
                Pid::from_raw(*process).and_then(|pid| Some(test_kill_process(pid).err()?.into()))
            }
        };
        error.is_some_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
    }
}

impl fmt::Display for Guarantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reading => "reading files",
            Self::Writing => "writing files",
            Self::Network => "network connections",
            Self::Sockets => "Unix sockets",
            Self::Processes => "signals to other processes",
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let enforced: Vec<_> = self.enforced.iter().map(Guarantee::to_string).collect();
        write!(
            f,
            "{} on kernel {}: confines {}",
            self.mechanism,
            self.kernel,
            enforced.join(", ")
        )?;
        self.limits.iter().try_for_each(|limit| write!(f, "; {limit}"))
    }
}
