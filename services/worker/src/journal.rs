//! A run's journal, as its holder reads and writes it.

use muster_agent::{Halt, Journal};
use muster_bus::Bus;
use muster_git::Workspace;
use muster_protocol::{
    Entry, Lease, Run, RunId, limits,
    messages::{Commit, Fault, Next, ReadJournal, ReadObjects, Request, StepChanges, Then},
};

pub struct RunJournal<'a> {
    bus: &'a Bus,
    lease: Lease,
    next_step: u32,
    changes: StepChanges,
}

impl<'a> RunJournal<'a> {
    pub fn new(bus: &'a Bus, run: &Run) -> Self {
        Self { bus, lease: run.lease(), next_step: run.steps, changes: StepChanges::default() }
    }

    /// Gives each entry so far to `visit`, in order.
    pub async fn replay(&self, mut visit: impl FnMut(Entry)) -> Result<(), Halt> {
        let mut query = ReadJournal { run: self.lease.run, after: None, limit: limits::PAGE_ITEMS / 10 };
        let mut more = self.next_step > 0;
        while more {
            let page = ask(self.bus, &query).await?;
            page.items.into_iter().flat_map(|step| step.entries).for_each(&mut visit);
            (query.after, more) = (page.next, page.next.is_some());
        }
        Ok(())
    }

    /// Brings the git objects that a run has committed into a workspace.
    pub async fn fetch_objects(&self, run: RunId, workspace: &Workspace) -> Result<(), Halt> {
        let mut query = ReadObjects { run, after: None };
        loop {
            let page = ask(self.bus, &query).await?;
            for pack in page.items {
                workspace.import(pack).await?;
            }
            query.after = page.next;
            if query.after.is_none() {
                return Ok(());
            }
        }
    }

    /// Commits what the run is about to do, for those who watch.
    pub async fn announce(&mut self, activity: String) -> Result<(), Halt> {
        self.changes.activity = Some(activity);
        self.commit(Then::Continue).await.map(drop)
    }
}

impl Journal for RunJournal<'_> {
    fn changes(&mut self) -> &mut StepChanges {
        &mut self.changes
    }

    async fn commit(&mut self, then: Then) -> Result<Next, Halt> {
        let changes = std::mem::take(&mut self.changes);
        let next = ask(self.bus, &Commit { lease: self.lease, number: self.next_step, changes, then }).await?;
        self.next_step += 1;
        Ok(next)
    }
}

/// Waits out a coordinator that is down. The worker ends the run if that outlasts the lease.
pub async fn ask<R: Request>(bus: &Bus, request: &R) -> Result<R::Reply, Halt> {
    bus.insist(request).await.map_err(|fault| if fault == Fault::Stale { Halt::LeaseLost } else { fault.into() })
}
