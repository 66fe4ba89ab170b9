//! Pools and machines, with real processes, the real Docker engine and a real `sshd` on loopback.

mod containers;
mod machines;
mod processes;

use std::{
    fs,
    ops::{Deref, DerefMut},
    path::Path,
    thread::sleep,
    time::Duration,
};

use muster_scripted::KEY;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// Long enough for a spawner to do something that it should not.
const SEVERAL_ROUNDS: Duration = Duration::from_secs(4);

/// A fleet with no worker of its own. Spawned workers outlive a fleet, so this ends them.
struct Spawning(Fleet);

impl Spawning {
    fn new(plan: Plan) -> Self {
        let mut fleet = plan.set("server.slots", 0).configure();
        fleet.set("server.nats_listen", fleet.address().replace(":7411", ":7412"));
        Self(fleet)
    }

    fn workers(&self, status: &str) -> Vec<String> {
        let workers = self.items("/workers").into_iter().filter(|worker| worker["status"] == status);
        workers.map(|worker| text(&worker["name"]).to_owned()).collect()
    }

    #[track_caller]
    fn until_up(&self, names: &[&str]) {
        until(&format!("just {names:?} to be up"), || (self.workers("up") == names).then_some(()));
    }

    #[track_caller]
    fn until_problem(&self, pool: &str, part: &str) -> String {
        let problem = || self.ok("GET", &format!("/pools/{pool}"), Value::Null)["problem"].as_str().map(String::from);
        until(&format!("a problem that says {part:?}"), || problem().filter(|problem| problem.contains(part)))
    }

    /// The ids of this test's worker processes, here and behind its `sshd`.
    fn processes(&self) -> Vec<i32> {
        let own = format!("MUSTER_HOME={}/", self.root.path().display());
        let mut found = processes_with("--give-up-after");
        found.retain(|pid| environment(*pid).contains(&own) && is_session_leader(*pid));
        found.sort();
        found
    }

    #[track_caller]
    fn until_processes(&self, count: usize) -> Vec<i32> {
        until(&format!("{count} worker processes"), || Some(self.processes()).filter(|found| found.len() == count))
    }

    /// Has `ada` do a task, and says which worker it ran on.
    #[track_caller]
    fn finish_a_task(&self) -> String {
        let id = self.submit(json!({"agent": "ada"}));
        self.settled(&id, "done");
        self.each(&format!("/runs?task={id}"), "worker").remove(0)
    }
}

impl Deref for Spawning {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.0
    }
}

impl DerefMut for Spawning {
    fn deref_mut(&mut self) -> &mut Fleet {
        &mut self.0
    }
}

impl Drop for Spawning {
    fn drop(&mut self) {
        if self.is_up() {
            let process = self.process.take().unwrap();
            process.signal(Signal::INT);
            process.finish();
        }
        self.processes().into_iter().for_each(kill);
    }
}

fn kill(pid: i32) {
    let _ = kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL);
}

fn environment(pid: i32) -> String {
    fs::read_to_string(format!("/proc/{pid}/environ")).unwrap_or_default()
}

/// Not a child that a worker has just forked.
fn is_session_leader(pid: i32) -> bool {
    rustix::process::getsid(Pid::from_raw(pid)).ok() == Pid::from_raw(pid)
}

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none())
}

fn plain() -> Plan {
    Plan::new(Setup::default()).agent("ada", steps([shell("echo done > x")]))
}
