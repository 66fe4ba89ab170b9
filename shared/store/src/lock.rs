//! The right to write, which keeps two coordinators from taking turns at fencing each other. It ends with its holder.

use std::{
    fs::{File, TryLockError},
    path::Path,
    time::Duration,
};

use tokio::time::{Instant, sleep};

use crate::{Connection, Error, Result, open::refusal, sql::Sql};

const PATIENCE: Duration = Duration::from_secs(3);
/// "muster" in ASCII.
const ADVISORY_LOCK: i64 = 0x6d75_7374_6572;
const LOCK_NOT_AVAILABLE: &str = "55P03";

pub async fn sqlite(database: &Path) -> Result<File> {
    let (path, deadline) = (database.with_added_extension("lock"), Instant::now() + PATIENCE);
    let failed = |cause| refusal(&path.display().to_string(), &cause, "Keep the home on a local disk with free space");
    let file = File::create(&path).map_err(failed)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(PATIENCE / 100).await,
            Err(TryLockError::WouldBlock) => return Err(Error::Superseded),
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
        }
    }
}

pub async fn postgres(connection: &mut Connection, most_silence: Option<Duration>) -> Result<()> {
    let set = |names, time: Duration| {
        let sql = Sql::new("SELECT set_config(name, ?, false) FROM pg_settings WHERE name IN ");
        sql.then(names).bind(&*time.as_millis().to_string())
    };
    connection.execute(set("('lock_timeout')", PATIENCE)).await?;
    if let Some(time) = most_silence {
        let names = "('idle_session_timeout', 'idle_in_transaction_session_timeout', 'tcp_user_timeout')";
        connection.execute(set(names, time)).await?;
    }
    // A server that is tuned for speed must still sync our commits. Stronger settings are left alone.
    let sync =
        "SELECT set_config(name, 'on', false) FROM pg_settings WHERE name = 'synchronous_commit' AND setting = 'off'";
    connection.execute(Sql::new(sync)).await?;
    match connection.execute(Sql::new("SELECT pg_advisory_lock(?)").bind(ADVISORY_LOCK)).await {
        Err(Error::Sql(sqlx::Error::Database(refusal))) if refusal.code().as_deref() == Some(LOCK_NOT_AVAILABLE) => {
            Err(Error::Superseded)
        }
        other => other,
    }
}
