//! A worker's sessions. All its leases last as long as the session does.

use std::collections::HashSet;

use muster_protocol::{
    Worker, WorkerStatus,
    messages::{Abandon, Fault, Leave, Orders, Renew, Renewed},
};

use super::{Result, Transition};
use crate::books::Books;

impl Transition for Renew {
    type Output = Renewed;

    async fn apply(self, books: &mut Books) -> Result<Renewed> {
        let Self { worker: info, held } = self;
        match books.roster.workers.get(&info.name).cloned() {
            Some(known) if known.info.session == info.session && known.status == WorkerStatus::Down => {
                return Err(Fault::Stale.into());
            }
            // A late message from a session that a newer one has replaced.
            Some(known) if known.info.session > info.session && books.roster.present.contains(&known.info.session) => {
                return Err(Fault::Stale.into());
            }
            Some(known) if known.info.session != info.session => end_session(books, known, Some("was cut off")).await?,
            _ => {}
        }

        let granted: HashSet<_> = books.queue.leases(&info.name).collect();
        let held = HashSet::from_iter(held);
        let orders = Orders {
            start: granted.difference(&held).copied().collect(),
            stop: held.difference(&granted).copied().collect(),
        };
        let valid_for = books.settings.lease;
        books.roster.present.insert(info.session);
        let worker = Worker { info, status: WorkerStatus::Up, expires_at: books.now + valid_for };
        books.enrol(|roster| &mut roster.workers, worker).await?;
        Ok(Renewed { valid_for, orders })
    }
}

impl Transition for Leave {
    type Output = ();

    async fn apply(self, books: &mut Books) -> Result<()> {
        let leaving = books.roster.live_workers().find(|worker| worker.info.session == self.0).cloned();
        match leaving {
            Some(worker) => end_session(books, worker, None).await,
            None => Ok(()),
        }
    }
}

impl Transition for Abandon {
    type Output = ();

    async fn apply(self, books: &mut Books) -> Result<()> {
        books.leased(self.0).await?.ok_or(Fault::Stale)?;
        Ok(books.recover(self.0.run, "the run crashed; it resumes from its last step").await?)
    }
}

/// Marks a worker down and queues its runs again. `mishap` says what became of it, unless it left in good order.
pub async fn end_session(books: &mut Books, worker: Worker, mishap: Option<&str>) -> Result<()> {
    let name = &worker.info.name;
    for lease in books.queue.leases(name).collect::<Vec<_>>() {
        match mishap {
            Some(mishap) => {
                books.recover(lease.run, &format!("worker {name} {mishap}; the run resumes from its last step")).await?
            }
            None => {
                books
                    .interrupt(lease.run, &format!("worker {name} stopped; the run resumes from its last step"))
                    .await?
            }
        }
    }
    books.roster.present.remove(&worker.info.session);
    Ok(books.enrol(|roster| &mut roster.workers, Worker { status: WorkerStatus::Down, ..worker }).await?)
}
