use muster_protocol::TaskId;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};

/// The URL of a new, empty database on the scratch server.
pub fn fresh_database() -> String {
    let server = std::env::var("MUSTER_TEST_POSTGRES").expect("these tests need Postgres: run them with tests/run");
    let name = format!("test_{}", TaskId::generate().short());
    on_postgres(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
    format!("{server}/{name}")
}

/// Runs a statement, and gives the text that it selects, if any. Works inside a runtime too.
pub fn on_postgres(url: &str, statement: &str) -> Option<String> {
    let run = async {
        let mut connection = PgConnection::connect(url).await.unwrap();
        let rows = sqlx::raw_sql(AssertSqlSafe(statement)).fetch_all(&mut connection).await.unwrap();
        rows.first().map(|row| row.get(0))
    };
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::scope(|scope| scope.spawn(|| runtime().block_on(run)).join().unwrap())
}
