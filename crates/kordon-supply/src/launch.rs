//! From a command to its code, and back.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Code, Reference, Result, SupplyError, files, resolve};

/// A server's command, with its variables filled in.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Launch {
    pub command: String,
    pub args: Vec<String>,
    /// All that the server gets, `PATH` and `HOME` included, so that a registry is chosen here as
    /// it will be there.
    pub env: BTreeMap<String, String>,
    /// Absolute.
    pub cwd: PathBuf,
}

impl Launch {
    /// The code that would run now. For a package this asks its registry, and may pull an image.
    pub fn resolve(&self) -> Result<Code> {
        let reference = self.reference();
        let package = reference.as_ref().map(|it| resolve::package(it, self)).transpose()?;
        Ok(Code { package, files: files::digests(self)? })
    }

    /// This launch with the pinned version named in it. It starts nothing and uses no network.
    pub fn hold_to(&self, pin: &Code) -> Result<Self> {
        let mut held = self.clone();
        let package = match (self.reference(), &pin.package) {
            (None, _) => None,
            (Some(reference), Some(package)) if reference.is_answered_by(package) => {
                reference.name_version(&mut held.args, &package.version);
                Some(package.clone())
            }
            (Some(reference), _) => {
                let change = format!("the command now asks for {reference}");
                return Err(SupplyError::Changed(vec![change]));
            }
        };
        unchanged(pin, &Code { package, files: files::digests(self)? }).map(|()| held)
    }

    /// Holds it to the first of the `approved` that fits, and returns that too. `offered` is what
    /// its registry gave when it was last asked, which shows a release that has been replaced.
    pub fn hold_to_any(&self, approved: Vec<Code>, offered: Option<&Code>) -> Result<(Self, Code)> {
        let version = |code: &Code| code.package.as_ref().map(|it| it.version.clone());
        let mut refusal = None;
        for pin in approved {
            if let Some(offered) = offered.filter(|it| it.package != pin.package)
                && version(offered) == version(&pin)
            {
                unchanged(&pin, offered)?;
            }
            match self.hold_to(&pin) {
                Ok(held) => return Ok((held, pin)),
                Err(error) => _ = refusal.get_or_insert(error),
            }
        }
        Err(refusal.unwrap_or(SupplyError::Unpinnable))
    }

    /// What its pin is kept under: its package, or else the words of its command line that name
    /// code, since the others may be credentials. `None` if it names no code that can be pinned.
    pub fn pin_name(&self) -> Option<String> {
        if let Some(reference) = Reference::of(&self.command, &self.args) {
            return (!reference.name.is_empty()).then(|| reference.to_string());
        }
        let scripts = files::scripts(self);
        if scripts.is_empty() && files::is_interpreter(&self.command) {
            return None;
        }
        let is_path = self.command.contains('/');
        let command = if is_path { self.cwd.join(&self.command) } else { (&self.command).into() };
        let paths = std::iter::once(command).chain(scripts.into_iter().map(|(_, path)| path));
        let words = paths.map(|path| PathBuf::from_iter(path.components()).display().to_string());
        Some(words.collect::<Vec<_>>().join(" "))
    }

    pub fn is_program(&self, executable: &Path) -> bool {
        let found = self.find(&self.command).ok().and_then(|path| path.canonicalize().ok());
        found.is_some() && found == executable.canonicalize().ok()
    }

    /// What the command takes from a registry, unless the project has its own copy.
    pub(crate) fn reference(&self) -> Option<Reference> {
        Reference::of(&self.command, &self.args).filter(|it| files::installed(it, self).is_none())
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn find(&self, program: &str) -> Result<PathBuf> {
        which::which_in(program, self.variable("PATH"), &self.cwd)
            .map_err(|_| SupplyError::NotInstalled(program.into()))
    }
}

fn unchanged(pin: &Code, now: &Code) -> Result<()> {
    let changes = pin.changes(now);
    if changes.is_empty() { Ok(()) } else { Err(SupplyError::Changed(changes)) }
}

/// Arguments and variables may be credentials.
impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").field("command", &self.command).finish_non_exhaustive()
    }
}
