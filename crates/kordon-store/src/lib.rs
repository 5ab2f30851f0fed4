//! What Kordon keeps on disk: a key, one database, and an audit journal for each process.

mod approvals;
pub mod audit;
mod budgets;
pub mod console;
pub mod credentials;
mod database;
mod errands;
mod keys;
mod marks;
mod pins;
mod response;
mod slots;
mod tokens;

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sqlx::AnyPool;

pub use approvals::{Answer, Approval, Held, Question, Standing, State};
pub use errands::Errand;
pub use keys::{Keys, random};
pub use marks::{Mark, MarkKind, MarkVersion, SessionSummary};
pub use pins::{Offer, Pin, PinKind, Review};
pub use response::{Alert, Hold, HoldKind};
pub use slots::SLOT_LIFETIME;
pub use tokens::{Token, TokenDigest};

const SERVERS_FOLDER: &str = "server-caches";

/// A handle on the state that all of one user's Kordon processes share.
#[derive(Debug, Clone)]
pub struct Store {
    pool: AnyPool,
    keys: Arc<Keys>,
    folder: Arc<Path>,
    is_shared: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("the database failed: {0}")]
    Database(String),
    #[error("the database has format {0}, which is newer than this Kordon; upgrade Kordon")]
    TooNew(i64),
    #[error(
        "the database belongs to another key; all replicas need the same state folder, with its file `key`"
    )]
    OtherKey,
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

impl Store {
    /// With a SQLite database in `folder`.
    pub async fn open(folder: &Path) -> Result<Self> {
        Self::connect(folder, None).await
    }

    /// The key and the journals stay in `folder` even where `postgres` gives the URL of a database.
    pub async fn connect(folder: &Path, postgres: Option<&str>) -> Result<Self> {
        create_private_folder(folder)?;
        let keys = Keys::load_or_create(&folder.join("key"))?;
        let pool = match postgres {
            Some(url) => database::postgres(url, &keys).await?,
            None => database::sqlite(&folder.join("state.db")).await?,
        };
        Ok(Self { pool, keys: keys.into(), folder: folder.into(), is_shared: postgres.is_some() })
    }

    /// Whether replicas on other machines may be using it.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    pub async fn ping(&self) -> Result<()> {
        Ok(sqlx::query("SELECT 1 FROM migrations").execute(&self.pool).await.map(drop)?)
    }

    /// The files and folders that hold the state.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        Self::paths_in(&self.folder)
    }

    /// The same, of a store that is not open.
    pub fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
        let names = [
            "key",
            "state.db",
            "state.db-wal",
            "state.db-shm",
            "state.db-journal",
            "state.lock",
            "audit",
            SERVERS_FOLDER,
        ];
        names.into_iter().map(|name| folder.join(name))
    }

    /// Holds each confined server's own cache.
    pub fn servers_folder(&self) -> PathBuf {
        self.folder.join(SERVERS_FOLDER)
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Database(format!("a row is damaged: {error}"))
    }
}

trait At<T> {
    /// Names the file that an error is about.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| StoreError::File { path: path.into(), cause })
    }
}

fn create_private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at(path)
}

/// Runs file work off the thread that relays calls.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| StoreError::Database(error.to_string()))?
}

/// Times are stored as milliseconds since 1970, which both databases can compare.
fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn millis(duration: std::time::Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX / 2)
}

fn from_millis(millis: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(millis).unwrap_or_default()
}
