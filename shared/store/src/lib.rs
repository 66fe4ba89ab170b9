//! Muster's state in SQLite or Postgres.
