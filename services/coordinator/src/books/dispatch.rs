//! Gives queued runs to workers with free slots, in the transaction that queued the run or freed the slot.

use muster_protocol::{EventKind, RunStatus, WorkerInfo};
use muster_store::Result;

use super::Books;

impl Books {
    pub async fn dispatch(&mut self) -> Result<()> {
        // An agent that has been removed still gets a turn, in which its run says so.
        while let Some(id) = self.queue.next(|name| self.roster.agents.get(name).map_or(1, |agent| agent.concurrency))
            && let Some(worker) = self.freest_worker()
        {
            let (name, session) = (worker.name.clone(), worker.session);
            let run = self
                .move_run(id, |run| {
                    run.status = RunStatus::Running;
                    run.epoch.0 += 1;
                    run.worker = Some(name.clone());
                    run.activity = "starting".into();
                })
                .await?;
            self.outbox.orders.entry(session).or_default().start.push(run.lease());
            self.set_status(run.task, run.kind.task_status(), None).await?;

            let by = run.agent.map(|agent| format!(" by {agent}")).unwrap_or_default();
            let text = match run.steps {
                0 => format!("{} started{by} on {name}", run.kind),
                step => format!("{} resumed{by} on {name}, at step {step}", run.kind),
            };
            self.record(run.task, Some(id), EventKind::RunStarted, &text).await?;
        }
        Ok(())
    }

    fn freest_worker(&self) -> Option<&WorkerInfo> {
        let free = |worker: &&WorkerInfo| (worker.slots as usize).saturating_sub(self.queue.leases(&worker.name).len());
        self.roster.present_workers().max_by_key(free).filter(|worker| free(worker) > 0)
    }
}
