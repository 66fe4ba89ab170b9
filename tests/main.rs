//! End-to-end tests of the `muster` binary, and tests that need a real Postgres. Run them with `tests/run`.

#[macro_use]
mod support;

mod agent_loop;
mod api;
mod bad_input;
mod budgets;
mod chaos;
mod cli;
mod crashes;
mod deploy;
mod goals;
mod injection;
mod joining;
mod landing;
mod leases;
mod replicas;
mod sandbox;
mod spawners;
mod store;
mod tasks;
mod telemetry;
