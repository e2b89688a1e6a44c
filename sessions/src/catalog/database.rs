//! A SQLite file that holds only what can be worked out again, so a damaged one is simply replaced.

use std::fs::OpenOptions;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

use hub_core::lock::Lock;
use hub_core::{Context, Result, digest, files};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

/// Another process may be indexing a large journal.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Database {
    path: PathBuf,
    schema: &'static str,
    connection: Option<Connection>,
}

impl Database {
    pub fn at(path: PathBuf, schema: &'static str) -> Self {
        Self { path, schema, connection: None }
    }

    pub fn read<T>(&mut self, mut query: impl FnMut(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.healing(|connection| query(connection))
    }

    pub fn write<T>(&mut self, mut change: impl FnMut(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.healing(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            change(&transaction).and_then(|result| transaction.commit().map(|()| result))
        })
    }

    fn healing<T>(&mut self, mut work: impl FnMut(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut attempt = |this: &mut Self| -> Result<rusqlite::Result<T>> {
            let connection = match this.connection.take() {
                Some(connection) => Ok(connection),
                None => this.open()?,
            };
            Ok(connection.and_then(|connection| work(this.connection.insert(connection))))
        };
        let first = attempt(self)?;
        let code = first.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        if !matches!(
            code,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::SchemaChanged)
        ) {
            return first.at(&self.path);
        }
        self.connection = None;
        ["db", "db-wal", "db-shm"]
            .iter()
            .try_for_each(|extension| files::remove(&self.path.with_extension(extension)))?;
        attempt(self)?.at(&self.path)
    }

    /// It quotes journals, so it is as private as they are.
    fn open(&self) -> Result<rusqlite::Result<Connection>> {
        let dir = self.path.parent().unwrap_or(&self.path);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(dir).at(dir)?;
        // SQLite fails one of two connections that set up a new file at once, where it might wait.
        let _alone = Lock::wait(&self.path.with_extension("lock"))?;
        // Closing any descriptor of an existing file would drop the locks of this process's other connections.
        if !self.path.exists() {
            OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path).at(&self.path)?;
        }
        Ok(self.connect())
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // The schema names its own version, so that a change to it starts a new file.
        let version = i32::from_str_radix(&digest::sha256(self.schema)[..7], 16).unwrap_or(1);
        let found: i32 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        let is_empty =
            || connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0));
        if found == 0 && is_empty()? {
            let schema = self.schema;
            connection.execute_batch(&format!("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {schema} PRAGMA user_version = {version}; COMMIT;"))?;
        } else if found != version {
            return Err(rusqlite::Error::SqliteFailure(
                rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_SCHEMA),
                None,
            ));
        }
        connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        Ok(connection)
    }
}
