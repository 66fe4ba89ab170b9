//! A worker holds leases and carries out runs, each in an actor of its own.
//!
//! It keeps nothing that matters. A run's transcript and files are in its journal, and its folder is thrown away.

mod actor;
mod bench;
mod journal;
mod prompts;
mod runs;
mod site;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use muster_bus::{Bus, Supervised};
use muster_git::Mirrors;
use muster_guard::{Access, Sandbox};
use muster_models::Models;
use muster_protocol::SessionId;

pub struct Settings {
    pub name: String,
    pub slots: u32,
    /// Muster's home, which no command may reach.
    pub home: PathBuf,
    /// For the folders of runs. This worker owns all that is in it.
    pub work: PathBuf,
    /// For mirrors and dependency caches.
    pub cache: PathBuf,
    pub models: Models,
}

pub async fn start(bus: Bus, settings: Settings) -> Result<Supervised, muster_bus::Error> {
    let mirrors = Mirrors::new(settings.cache.join("mirrors"));
    let host = Host { bus, mirrors, settings, stamp: SessionId::generate().short(), folders: AtomicU64::new(0) };
    muster_bus::supervise("worker", actor::Worker(Arc::new(host)), ()).await
}

/// What the runs on one worker share.
struct Host {
    bus: Bus,
    mirrors: Mirrors,
    settings: Settings,
    /// Tells this process's folders from those that a killed one left.
    stamp: String,
    folders: AtomicU64,
}

impl Host {
    /// A path that nothing has used. It is short, since the path of a socket inside it is limited.
    fn new_folder(&self) -> PathBuf {
        self.settings.work.join(format!("{}-{}", self.stamp, self.folders.fetch_add(1, Ordering::Relaxed)))
    }

    fn sandbox(&self, workspace: PathBuf, temp: PathBuf) -> Sandbox {
        let hidden = vec![self.settings.home.clone()];
        Sandbox { workspace, temp, readable: Vec::new(), cache: None, hidden, access: Access::Confined }
    }
}
