//! Opens the database and brings its tables up to date.
//!
//! All SQL in this crate keeps to what SQLite and PostgreSQL have in common.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use sqlx::any::AnyPoolOptions;
use sqlx::{AnyPool, Connection, Executor};

use crate::{At, Keys, Result, StoreError, blocking};

/// The format version is the number of these that have run. Released ones never change.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];
const CONNECTIONS: u32 = 16;
/// A connection that has been idle for this long may have outlived a restart of the database.
const SUSPECT: Duration = Duration::from_secs(1);

pub(crate) async fn sqlite(path: &Path) -> Result<AnyPool> {
    // Switching a new database to WAL does not wait for other processes, so they take turns.
    let lock_path = path.with_extension("lock");
    let _turn = blocking(move || {
        let lock = open_private(&lock_path).at(&lock_path)?;
        lock.lock().at(&lock_path).map(|()| lock)
    })
    .await?;
    // SQLite gives its side files the mode of this one.
    if !path.exists() {
        open_private(path).at(path)?;
    }

    sqlx::any::install_default_drivers();
    let location = url::Url::from_file_path(std::path::absolute(path).at(path)?);
    let location = location.map_err(|()| StoreError::Database("its path is not valid".into()))?;
    let pool = AnyPoolOptions::new()
        .max_connections(2)
        .acquire_timeout(Duration::from_secs(10))
        .test_before_acquire(false)
        // The pool would retry a failure here until it timed out. The next statement reports it.
        .after_connect(|connection, _| {
            Box::pin(async move {
                let _ = connection.execute("PRAGMA synchronous = NORMAL").await;
                Ok(())
            })
        })
        .connect_lazy(&format!("sqlite://{}", location.path()))?;
    let prepared = async {
        pool.execute("PRAGMA journal_mode = WAL").await?;
        migrate(&pool, "").await
    };
    match prepared.await {
        Err(StoreError::Database(cause)) => {
            Err(StoreError::Database(format!("{}: {cause}", path.display())))
        }
        prepared => prepared.map(|()| pool),
    }
}

/// No error quotes `url`, which may hold a password.
pub(crate) async fn postgres(url: &str, keys: &Keys) -> Result<AnyPool> {
    if !matches!(url.split_once("://"), Some(("postgres" | "postgresql", _))) {
        return Err(StoreError::Database("`database` must start with postgres://".into()));
    }
    sqlx::any::install_default_drivers();
    // The pool would retry, and report only that it timed out.
    let first =
        tokio::time::timeout(Duration::from_secs(10), sqlx::AnyConnection::connect(url)).await;
    first.map_err(|_| StoreError::Database("it does not answer".into()))??.close().await?;
    let pool = AnyPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(Duration::from_secs(2))
        .test_before_acquire(false)
        .before_acquire(|connection, age| {
            Box::pin(async move { Ok(age.idle_for < SUSPECT || connection.ping().await.is_ok()) })
        })
        .connect_lazy(url)?;
    let lock =
        "SET LOCAL client_min_messages = warning; SELECT pg_advisory_xact_lock(hashtext('kordon'))";
    migrate(&pool, lock).await?;
    check_key(&pool, keys).await?;
    Ok(pool)
}

/// `lock` makes processes that start together take turns.
async fn migrate(pool: &AnyPool, lock: &'static str) -> Result<()> {
    let mut transaction = pool.begin().await?;
    transaction.execute(lock).await?;
    transaction
        .execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")
        .await?;
    let current: i64 =
        sqlx::query_scalar("SELECT COUNT(*) FROM migrations").fetch_one(&mut *transaction).await?;
    if current > MIGRATIONS.len() as i64 {
        return Err(StoreError::TooNew(current));
    }
    for (version, migration) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > current) {
        transaction.execute(*migration).await?;
        let record = sqlx::query("INSERT INTO migrations (version) VALUES ($1)");
        transaction.execute(record.bind::<i64>(version)).await?;
    }
    Ok(transaction.commit().await?)
}

/// Under another key, the digests of what sessions have seen would match nothing.
async fn check_key(pool: &AnyPool, keys: &Keys) -> Result<()> {
    let query = sqlx::query_scalar(
        "INSERT INTO installation VALUES (1, $1)
         ON CONFLICT (id) DO UPDATE SET id = 1 RETURNING public_key",
    );
    let known: String = query.bind(keys.public_key()).fetch_one(pool).await?;
    if known == keys.public_key() { Ok(()) } else { Err(StoreError::OtherKey) }
}

fn open_private(path: &Path) -> std::io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}
