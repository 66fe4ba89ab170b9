use std::ops::{Deref, DerefMut};

use muster_protocol::Timestamp;

use crate::{Connection, Error, Member, Record, Result, Store, sql::Sql};

const MOST_ROWS_PER_INSERT: usize = 64;
/// "muster" in ASCII.
const ADVISORY_LOCK: i64 = 0x6d75_7374_6572;
const LOCK_NOT_AVAILABLE: &str = "55P03";

/// The one connection that writes. Dropping it rolls back whatever was not committed.
pub struct Writer {
    connection: Connection,
    term: i64,
}

impl Store {
    /// Begins a new term, which fences out every earlier writer.
    pub async fn writer(&self) -> Result<Writer> {
        let mut connection = self.read().await?;
        connection.close_on_drop();
        if connection.is_postgres() {
            take_over_postgres(&mut connection).await?;
        }
        let term = connection.number(Sql::new("UPDATE coordinator SET term = term + 1 RETURNING term")).await?;
        Ok(Writer { connection, term })
    }
}

/// The lock keeps two fleets from taking turns at fencing each other. It ends with its holder's connection.
async fn take_over_postgres(connection: &mut Connection) -> Result<()> {
    // A server that is tuned for speed must still sync our commits. Stronger settings are left alone.
    let sync =
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
    connection.execute(Sql::new(sync)).await?;
    connection.execute(Sql::new("SET lock_timeout = '3s'")).await?;
    match connection.execute(Sql::new("SELECT pg_advisory_lock(?)").bind(ADVISORY_LOCK)).await {
        Err(Error::Sql(sqlx::Error::Database(refusal))) if refusal.code().as_deref() == Some(LOCK_NOT_AVAILABLE) => {
            Err(Error::Superseded)
        }
        other => other,
    }
}

impl Writer {
    /// Starts a transaction, unless a later writer has taken over, and gives the database's time.
    pub async fn begin(&mut self) -> Result<Timestamp> {
        let (begin, lock) = if self.is_postgres() { ("BEGIN", " FOR SHARE") } else { ("BEGIN IMMEDIATE", "") };
        self.execute(Sql::new(begin)).await?;
        let fence = Sql::new("SELECT term, ").then(self.clock()).then(" FROM coordinator").then(lock);
        match self.rows::<(i64, i64)>(fence).await?[..] {
            [(term, now)] if term == self.term => Ok(Timestamp(now)),
            _ => Err(Error::Superseded),
        }
    }

    /// Returns once the transaction is on disk.
    pub async fn commit(&mut self) -> Result<()> {
        self.execute(Sql::new("COMMIT")).await
    }

    /// No two of the records may have the same key.
    pub async fn put<R: Record>(&mut self, mut records: &[R]) -> Result<()> {
        while !records.is_empty() {
            // Powers of two keep the number of distinct statements small enough to stay prepared.
            let (rows, rest) = records.split_at(1 << records.len().min(MOST_ROWS_PER_INSERT).ilog2());
            let sql = rows.iter().enumerate().fold(Sql::new(R::INSERT), |sql, (position, record)| {
                record.bind(sql.then(if position == 0 { "" } else { "," }).then(R::ROW))
            });
            self.execute(sql.then(R::ON_CONFLICT)).await?;
            records = rest;
        }
        Ok(())
    }

    pub async fn remove<M: Member>(&mut self, name: &str) -> Result<()> {
        self.execute(Sql::new("DELETE FROM roster WHERE kind = ? AND name = ?").bind(M::KIND).bind(name)).await
    }
}

impl Deref for Writer {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for Writer {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}
