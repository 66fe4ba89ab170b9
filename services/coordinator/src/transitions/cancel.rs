use muster_protocol::{
    Costed, EventKind, RefMove, RunStatus, Task, TaskStatus,
    messages::{CancelTask, Fault},
};

use super::{Result, Transition, named_task, tree};
use crate::books::Books;

impl Transition for CancelTask {
    type Output = Costed<Task>;

    async fn apply(self, books: &mut Books) -> Result<Costed<Task>> {
        let task = named_task(books, self.0).await?;
        if matches!(task.status, TaskStatus::Done | TaskStatus::Failed) {
            return Err(Fault::Conflict(format!("task {} is {} already", task.id.short(), task.status)).into());
        }
        for id in tree(&task) {
            let member = books.task(id).await?;
            if member.status.is_finished() {
                continue;
            }
            let mut reason =
                if id == task.id { "A person cancelled it." } else { "Its goal was cancelled." }.to_owned();
            // The task keeps its run, which a retry takes up at the same step.
            if let Some(run) = member.run {
                books.recall(run).await?;
                if let Some(RefMove { branch, new, .. }) =
                    books.release(run, RunStatus::Cancelled, EventKind::RunEnded, "cancelled").await?.intent
                {
                    reason +=
                        &format!(" Outcome unknown: {} may have landed on {branch}. A retry finds out.", new.short());
                }
            }
            books.calm(id).await?;
            books.set_status(id, TaskStatus::Cancelled, Some(reason)).await?;
        }
        Ok(books.costed(task.id).await?)
    }
}
