use std::{
    fmt::Display,
    path::{Path, PathBuf},
    time::Duration,
};

use sqlx::{
    ConnectOptions, Connection as _, PgPool, SqlSafeStr, SqlitePool,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
    pool::PoolOptions,
    postgres::PgConnectOptions,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
};

use crate::{Connection, Error, Result};

/// One writer, and the readers beside it.
const CONNECTIONS: u32 = 5;
/// Room for every shape of multi-row insert.
const CACHED_STATEMENTS: usize = 256;

const SQLITE_MIGRATIONS: &[&str] = &[include_str!("../migrations/sqlite/0001_fleet.sql")];
const POSTGRES_MIGRATIONS: &[&str] = &[include_str!("../migrations/postgres/0001_fleet.sql")];

#[derive(Clone)]
pub enum Database {
    Sqlite(PathBuf),
    /// A `postgres://` URL, which may hold a password.
    Postgres(String),
}

#[derive(Clone)]
pub struct Store(Pool);

#[derive(Clone)]
enum Pool {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

impl Store {
    /// Opens the database, creating or migrating its tables as needed.
    pub async fn open(database: &Database) -> Result<Self> {
        Ok(Self(match database {
            Database::Sqlite(file) => Pool::Sqlite(sqlite(file).await?),
            Database::Postgres(url) => Pool::Postgres(postgres(url).await?),
        }))
    }

    /// The database's file, if it has one.
    pub(crate) fn file(&self) -> Option<PathBuf> {
        match &self.0 {
            Pool::Sqlite(pool) => Some(pool.connect_options().get_filename().to_owned()),
            Pool::Postgres(_) => None,
        }
    }

    pub async fn read(&self) -> Result<Connection> {
        Ok(match &self.0 {
            Pool::Sqlite(pool) => Connection::sqlite(pool.acquire().await?),
            Pool::Postgres(pool) => Connection::postgres(pool.acquire().await?),
        })
    }

    /// Waits for every connection to be given back.
    pub async fn close(&self) {
        match &self.0 {
            Pool::Sqlite(pool) => pool.close().await,
            Pool::Postgres(pool) => pool.close().await,
        }
    }
}

async fn sqlite(file: &Path) -> Result<SqlitePool> {
    let place = format!("the database {}", file.display());
    let failed = |cause: &dyn Display| {
        refusal(&place, cause, "Check the file, its folder's permissions and the disk's free space")
    };
    let options = SqliteConnectOptions::new()
        .filename(file)
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        // On macOS a plain fsync stops at the drive's cache.
        .pragma("fullfsync", "ON")
        .statement_cache_capacity(CACHED_STATEMENTS)
        .disable_statement_logging();
    let pool = pool_options().test_before_acquire(false).connect_with(options).await.map_err(|e| failed(&e))?;
    migrator(SQLITE_MIGRATIONS).run(&pool).await.map_err(|e| migration_fault(e, failed))?;
    Ok(pool)
}

async fn postgres(url: &str) -> Result<PgPool> {
    const REMEDY: &str = "Check `database` in muster.toml (or MUSTER_DATABASE_URL), and that the server is up";
    let options: PgConnectOptions = url.parse().map_err(|e| refusal("Postgres", &e, REMEDY))?;
    let place = format!("Postgres at {}:{}", options.get_host(), options.get_port());
    let failed = |cause: &dyn Display| refusal(&place, cause, REMEDY);
    let options = options.statement_cache_capacity(CACHED_STATEMENTS).disable_statement_logging();
    // A pool would retry a refused connection until it timed out, and hide the cause.
    let mut first = options.connect().await.map_err(|e| failed(&e))?;
    migrator(POSTGRES_MIGRATIONS).run_direct(None, &mut first, false).await.map_err(|e| migration_fault(e, failed))?;
    first.close().await?;
    Ok(pool_options().connect_lazy_with(options))
}

fn pool_options<D: sqlx::Database>() -> PoolOptions<D> {
    PoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(Duration::from_secs(5))
}

fn migrator(scripts: &[&'static str]) -> Migrator {
    let migration = |(version, script): (i64, &&'static str)| {
        Migration::new(version, format!("format {version}").into(), MigrationType::Simple, script.into_sql_str(), false)
    };
    Migrator::with_migrations((1..).zip(scripts).map(migration).collect())
}

fn migration_fault(error: MigrateError, failed: impl Fn(&dyn Display) -> Error) -> Error {
    match error {
        MigrateError::VersionMissing(version) => Error::Newer(version),
        other => failed(&other),
    }
}

pub(crate) fn refusal(place: &str, cause: &dyn Display, remedy: &'static str) -> Error {
    Error::Open { place: place.to_owned(), cause: cause.to_string(), remedy }
}
