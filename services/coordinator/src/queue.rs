//! An index of the queued and running runs: what may start next, and who holds what.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
};

use muster_protocol::{Lease, Run, RunId, RunStatus, TaskId};

/// Runs that share a limit on how many go at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Line {
    Agent(String),
    Lane(String),
    Unlimited,
}

impl Line {
    fn of(run: &Run) -> Self {
        let agent = run.agent.clone().map(Self::Agent);
        agent.or_else(|| run.lane.clone().map(Self::Lane)).unwrap_or(Self::Unlimited)
    }
}

/// Sorts in the order of service: by priority, then the oldest goal, so that work begun is finished first.
type Ticket = (Reverse<i32>, TaskId, RunId);

fn ticket(run: &Run) -> Ticket {
    (Reverse(run.priority), run.goal, run.id)
}

#[derive(Default)]
struct Traffic {
    waiting: BTreeSet<Ticket>,
    running: u32,
}

#[derive(Default)]
pub struct Queue {
    lines: HashMap<Line, Traffic>,
    /// By worker.
    leases: HashMap<String, HashSet<Lease>>,
}

impl Queue {
    pub fn insert(&mut self, run: &Run) {
        match (run.status, &run.worker) {
            (RunStatus::Queued, _) => {
                self.lines.entry(Line::of(run)).or_default().waiting.insert(ticket(run));
            }
            (RunStatus::Running, Some(worker)) => {
                self.lines.entry(Line::of(run)).or_default().running += 1;
                self.leases.entry(worker.clone()).or_default().insert(run.lease());
            }
            _ => {}
        }
    }

    /// The run must be as it was when it was inserted.
    pub fn remove(&mut self, run: &Run) {
        let line = Line::of(run);
        let Some(traffic) = self.lines.get_mut(&line) else { return };
        traffic.waiting.remove(&ticket(run));
        let leases = run.worker.as_ref().and_then(|worker| self.leases.get_mut(worker));
        if leases.is_some_and(|leases| leases.remove(&run.lease())) {
            traffic.running -= 1;
        }
        if traffic.waiting.is_empty() && traffic.running == 0 {
            self.lines.remove(&line);
        }
    }

    /// The first run whose line has room.
    pub fn next(&self, concurrency: impl Fn(&str) -> u32) -> Option<RunId> {
        let has_room = |(line, traffic): &(&Line, &Traffic)| match line {
            Line::Agent(agent) => traffic.running < concurrency(agent),
            Line::Lane(_) => traffic.running == 0,
            Line::Unlimited => true,
        };
        self.lines
            .iter()
            .filter(has_room)
            .filter_map(|(_, traffic)| traffic.waiting.first())
            .min()
            .map(|ticket| ticket.2)
    }

    /// How many runs an agent has, queued or running.
    pub fn load(&self, agent: &str) -> usize {
        self.lines
            .get(&Line::Agent(agent.to_owned()))
            .map_or(0, |traffic| traffic.waiting.len() + traffic.running as usize)
    }

    pub fn leases(&self, worker: &str) -> impl ExactSizeIterator<Item = Lease> {
        self.leases.get(worker).map(HashSet::iter).unwrap_or_default().copied()
    }

    pub fn running_count(&self) -> usize {
        self.leases.values().map(HashSet::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use muster_protocol::{RunKind, Task, TaskSpec, Timestamp};

    use super::*;

    fn queued(queue: &mut Queue, agent: Option<&str>, lane: Option<&str>, priority: i32) -> Run {
        let task = Task::new(TaskSpec { priority, ..TaskSpec::default() }, None, Timestamp(0));
        let run = Run::new(&task, RunKind::Work, agent.map(Into::into), lane.map(Into::into), Timestamp(0));
        queue.insert(&run);
        run
    }

    fn start(queue: &mut Queue, run: &mut Run) {
        assert_eq!(queue.next(|_| 1), Some(run.id));
        queue.remove(run);
        (run.status, run.worker) = (RunStatus::Running, Some("w".into()));
        queue.insert(run);
    }

    #[test]
    fn priority_goes_first_and_a_busy_agent_blocks_nobody_else() {
        let mut queue = Queue::default();
        let mut early = queued(&mut queue, Some("ada"), None, 0);
        let mut other = queued(&mut queue, Some("bo"), None, -1);
        let mut urgent = queued(&mut queue, Some("ada"), None, 5);
        start(&mut queue, &mut urgent);
        start(&mut queue, &mut other);
        assert_eq!(queue.next(|_| 1), None);
        queue.remove(&urgent);
        start(&mut queue, &mut early);
        assert_eq!(queue.leases("w").len(), 2);
    }

    #[test]
    fn a_lane_takes_one_run_at_a_time() {
        let mut queue = Queue::default();
        let [mut first, mut second] = [(); 2].map(|()| queued(&mut queue, None, Some("main"), 0));
        start(&mut queue, &mut first);
        assert_eq!(queue.next(|_| 9), None);
        queue.remove(&first);
        start(&mut queue, &mut second);
    }
}
