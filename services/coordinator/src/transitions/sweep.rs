use std::time::Duration;

use muster_protocol::{Need, TaskStatus, limits, messages::ListTasks};

use super::{Result, Transition, resume};
use crate::books::{Books, Ending};

const ASK_AGAIN_AFTER: Duration = Duration::from_secs(2);
const FORGET_AFTER: Duration = Duration::from_secs(60 * 60);
const MOST_ASKED_AGAIN: usize = 1000;

/// Does what the passing of time calls for, and repairs what lost messages left undone.
pub struct Sweep;

impl Transition for Sweep {
    type Output = ();

    async fn apply(self, books: &mut Books) -> Result<()> {
        let now = books.now;
        let expired: Vec<_> = books.roster.live_workers().filter(|worker| worker.expires_at <= now).cloned().collect();
        for worker in expired {
            books.end_session(worker, Ending::Suspect("did not renew its lease")).await?;
        }

        let workers = books.roster.workers.iter().map(|worker| (&worker.info.name, worker.expires_at));
        let newcomers =
            books.roster.enrolments.iter().filter(|enrolment| books.roster.workers.get(&enrolment.name).is_none());
        let last_seen = workers.chain(newcomers.map(|enrolment| (&enrolment.name, enrolment.created_at)));
        let gone = last_seen.filter(|(name, seen)| now.since(*seen) >= FORGET_AFTER && books.is_ephemeral(name));
        for name in gone.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            books.dismiss(&name).await?;
        }
        books.explain_unplaced_runs().await?;

        let overdue = books.awaiting.iter().filter(|(_, asked)| now.since(**asked) >= ASK_AGAIN_AFTER);
        for task in overdue.map(|(task, _)| *task).take(MOST_ASKED_AGAIN).collect::<Vec<_>>() {
            books.ask_orchestrator(task);
        }

        // A new day brings new daily budgets, and so may a new configuration.
        if books.swept_day.replace(now.day()) != Some(now.day()) {
            resume_daily_work(books).await?;
        }
        Ok(())
    }
}

pub async fn resume_daily_work(books: &mut Books) -> Result<()> {
    let mut query =
        ListTasks { status: Some(TaskStatus::NeedsInput), limit: limits::PAGE_ITEMS, ..ListTasks::default() };
    loop {
        let page = books.database().await?.tasks(&query).await?;
        for task in page.items.iter().filter(|task| task.item.needs == Some(Need::DailyBudget)) {
            resume::if_affordable(books, task.item.id).await?;
        }
        query.after = page.next;
        if query.after.is_none() {
            return Ok(());
        }
    }
}
