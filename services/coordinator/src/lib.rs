//! The coordinator owns tasks, runs, leases, journals and budgets, and is the only service that touches SQL.
//!
//! Each command is a transition on the `Books`. Whatever commands are waiting share one transaction; their replies
//! and effects leave only once it is on disk.

mod actor;
mod books;
mod budget;
mod queries;
mod queue;
mod transitions;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use muster_bus::{Bus, Supervised};
use muster_protocol::{Agent, Limits, Repo};
use muster_store::Database;

pub struct Settings {
    pub database: Database,
    pub lease: Duration,
    pub limits: Limits,
    /// The agents and repos that the configuration declares.
    pub agents: Vec<Agent>,
    pub repos: Vec<Repo>,
    /// Each role's document.
    pub roles: BTreeMap<String, String>,
    pub providers: Vec<String>,
    /// Work only on the goals that someone attends.
    pub on_demand: bool,
}

pub async fn start(bus: Bus, settings: Settings) -> Result<Supervised, muster_bus::Error> {
    muster_bus::supervise("coordinator", actor::Coordinator { bus, settings: Arc::new(settings) }, ()).await
}
