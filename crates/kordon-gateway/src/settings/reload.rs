//! Takes up edits to the configuration and its Cedar files.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Weak;
use std::time::Duration;

use kordon_config::{Config, ConfigError, Home};
use tokio::time::sleep;

use super::Settings;
use crate::Gateway;

const INTERVAL: Duration = Duration::from_millis(300);
/// An editor may write a file in pieces, and half a file could lack its `deny` list.
const SETTLING: Duration = Duration::from_millis(100);

pub(crate) async fn keep_reloading(gateway: Weak<Gateway>, mut files: Vec<PathBuf>) {
    let mut seen = stamps(&files);
    loop {
        sleep(INTERVAL).await;
        let now = stamps(&files);
        if now == seen {
            continue;
        }
        sleep(SETTLING).await;
        let Some(gateway) = gateway.upgrade() else { return };
        if stamps(&files) != now {
            continue;
        }
        seen = now;
        match load(&gateway, &mut files) {
            Ok(settings) => {
                gateway.apply(settings);
                tracing::info!("reloaded the configuration");
            }
            Err(error) => tracing::error!("the last good configuration stays in force: {error}"),
        }
    }
}

/// Also notes which files to watch now, so that mending a new, broken policy file is noticed.
fn load(gateway: &Gateway, files: &mut Vec<PathBuf>) -> Result<Settings, ConfigError> {
    let old = gateway.core.settings();
    let path = old.config.path.clone();
    let home = Home::locate().map_err(|error| ConfigError::new(&path, error))?;
    let config = Config::load(Some(&path), &home).inspect_err(|_| {
        // Trusting the file may be all that it takes.
        files.retain(|file| *file != home.trust_file());
        files.push(home.trust_file());
    })?;
    if config.servers.is_empty() {
        return Err(ConfigError::new(&path, "it lists no servers"));
    }
    *files = [vec![path], config.policy_paths()?].concat();
    Ok(Settings::new(config, gateway.core.store.paths())?.offering(old.only.clone()))
}

fn stamps(files: &[PathBuf]) -> Vec<Option<(u64, u64, i64, i64)>> {
    let stamp = |file: std::fs::Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
    files.iter().map(|path| path.metadata().ok().map(stamp)).collect()
}
