//! Where Kordon keeps its files.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

#[derive(Debug, Clone)]
pub struct Home {
    config: PathBuf,
    state: PathBuf,
}

impl Home {
    /// `KORDON_HOME`, or else the platform's folders.
    pub fn locate() -> io::Result<Self> {
        if let Some(folder) = std::env::var_os("KORDON_HOME").filter(|folder| !folder.is_empty()) {
            return Ok(Self::at(std::path::absolute(folder)?));
        }
        let platform = etcetera::choose_base_strategy().map_err(io::Error::other)?;
        let state = platform.state_dir().unwrap_or_else(|| platform.data_dir());
        Ok(Self { config: platform.config_dir().join("kordon"), state: state.join("kordon") })
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { config: folder.clone(), state: folder }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("kordon.toml")
    }

    pub fn state(&self) -> &Path {
        &self.state
    }

    /// Holds what the user has trusted, and the backups of clients' files.
    pub fn setup(&self) -> PathBuf {
        self.state.join("setup")
    }

    pub fn trust_file(&self) -> PathBuf {
        self.setup().join("trusted.json")
    }

    /// The variables that lead a process with a bare environment to these folders.
    pub fn variables(&self) -> Vec<(&'static str, &Path)> {
        if self.config == self.state {
            return vec![("KORDON_HOME", &self.config)];
        }
        let home = etcetera::home_dir().unwrap_or_default();
        [
            ("XDG_CONFIG_HOME", &self.config, ".config"),
            ("XDG_STATE_HOME", &self.state, ".local/state"),
        ]
        .into_iter()
        .filter_map(|(name, folder, usual)| {
            Some((name, folder.parent().filter(|base| *base != home.join(usual))?))
        })
        .collect()
    }
}
