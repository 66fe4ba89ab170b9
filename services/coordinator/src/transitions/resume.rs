//! The ways in which stopped work starts again: a retry, a comment, an approval, or money.

use muster_protocol::{
    Author, Comment, Costed, Effort, EventKind, Need, News, Stage, Task, TaskId, TaskStatus, limits,
    messages::{AddComment, ApproveTask, Commented, Fault, RetryTask},
};
use muster_store::Claim;

use super::{
    Result, Transition, named_task, tree,
    validate::{self, require},
};
use crate::books::{Affordable, Books};

impl Transition for RetryTask {
    type Output = Costed<Task>;

    async fn apply(self, books: &mut Books) -> Result<Costed<Task>> {
        let task = named_task(books, self.0).await?;
        let refuse = |why: String| Err(Fault::Conflict(format!("task {} {why}", task.id.short())).into());
        if let Some(parent) = task.parent {
            let goal = books.task(parent).await?;
            let is_watching = goal.progress.stage == Stage::Children && !goal.status.is_finished();
            let is_awaited = is_watching && current_parts(goal).contains(&task.id);
            if !is_awaited && task.status.is_finished() {
                return refuse(format!("is {}, and its goal {} has moved on", task.status, parent.short()));
            }
        }
        if !retry_tree(books, task.id).await? {
            return refuse(match task.needs {
                Some(_) => {
                    "waits for an answer or an approval, which a retry cannot give; comment on it or approve it".into()
                }
                None => format!("is {}, so there is nothing to retry", task.status),
            });
        }
        Ok(books.costed(task.id).await?)
    }
}

/// Retries a task and its current parts, as far as a retry helps. Says whether anything was.
pub async fn retry_tree(books: &mut Books, id: TaskId) -> Result<bool> {
    let task = books.task(id).await?.clone();
    let a_retry_helps = |task: &Task| matches!(task.needs, Some(Need::Attention | Need::Budget | Need::DailyBudget));
    let was_cancelled = task.status == TaskStatus::Cancelled;
    let mut stopped =
        Vec::from_iter((a_retry_helps(&task) || was_cancelled || task.status == TaskStatus::Failed).then_some(id));
    for part in books.tasks(current_parts(&task)).await? {
        if a_retry_helps(&part) || (was_cancelled && part.status == TaskStatus::Cancelled) {
            stopped.push(part.id);
        }
    }
    for id in &stopped {
        books.record(*id, None, EventKind::TaskUpdated, "retried by a person").await?;
        resume(books, *id, News::Retried).await?;
    }
    Ok(!stopped.is_empty())
}

fn current_parts(goal: &Task) -> &[TaskId] {
    goal.children.get(goal.progress.superseded..).unwrap_or_default()
}

impl Transition for AddComment {
    type Output = Commented;

    async fn apply(self, books: &mut Books) -> Result<Commented> {
        let task = named_task(books, self.task).await?;
        validate::text("body", &self.body)?;
        self.key.as_deref().map(validate::key).transpose()?;
        let key = self.key.as_ref().map(|key| format!("comment/{key}"));
        if let Some(key) = &key
            && let Some(earlier) = books.database().await?.claim(key).await?
        {
            return Ok(Commented { comment: repeated(books, &self, earlier).await?, is_new: false });
        }
        require(task.comments < limits::COMMENTS_PER_TASK || task.needs.is_some(), || {
            format!("the task has {} comments, which is the limit", limits::COMMENTS_PER_TASK)
        })?;
        let comment = books.comment(task.id, Author::Person, self.body.clone()).await?;
        books.appended.claims.extend(key.map(|key| Claim {
            key,
            task: task.id,
            fingerprint: comment.number.to_string(),
        }));
        let mut parts = books.tasks(current_parts(&task)).await?.into_iter();
        match task.needs {
            // It answers the one part that the goal's reason quotes, and no other's question.
            Some(Need::Child) => {
                if let Some(quoted) = parts.find(|part| part.needs.is_some()) {
                    books.comment(quoted.id, Author::Person, self.body).await?;
                    resume(books, quoted.id, News::Commented).await?;
                }
            }
            Some(_) => resume(books, task.id, News::Commented).await?,
            None => {
                for part in parts.filter(|part| !part.status.is_finished()) {
                    books.comment(part.id, Author::Person, format!("(On the whole goal.) {}", self.body)).await?;
                }
            }
        }
        Ok(Commented { comment, is_new: true })
    }
}

/// The comment that holds the claim, if the request is for the same one.
async fn repeated(books: &mut Books, request: &AddComment, claim: Claim) -> Result<Comment> {
    let before = claim.fingerprint.parse().unwrap_or(1) - 1;
    let first = books.comments(claim.task, before).await?.into_iter().next();
    first.filter(|first| first.task == request.task && first.body == request.body).ok_or_else(|| {
        Fault::Conflict(format!("this idempotency key made another comment, on task {}; use a new key", claim.task))
            .into()
    })
}

impl Transition for ApproveTask {
    type Output = Costed<Task>;

    async fn apply(self, books: &mut Books) -> Result<Costed<Task>> {
        let task = named_task(books, self.0).await?;
        let mut waiting = books.tasks(&tree(&task).collect::<Vec<_>>()).await?;
        waiting.retain(|task| task.needs == Some(Need::Approval));
        // An approval is for one change that the person has seen, never for whatever else is waiting.
        let approved = match &waiting[..] {
            [only] => only.id,
            [] => {
                return Err(Fault::Conflict(format!("task {} is not waiting for an approval", task.id.short())).into());
            }
            several => {
                let ids: Vec<_> = several.iter().map(|task| task.id.short()).collect();
                return Err(Fault::Conflict(format!(
                    "several parts wait for an approval; name each: {}",
                    ids.join(", ")
                ))
                .into());
            }
        };
        books.record(approved, None, EventKind::TaskUpdated, "protected change approved by a person").await?;
        resume(books, approved, News::Approved).await?;
        Ok(books.costed(task.id).await?)
    }
}

/// Resumes a task that ran out of money, if the call that it stopped at now fits.
pub async fn if_affordable(books: &mut Books, id: TaskId) -> Result<()> {
    let task = books.task(id).await?;
    if let Some(run) = task.run.filter(|_| task.status == TaskStatus::NeedsInput)
        && let Some(quote) = books.run(run).await?.unaffordable.clone()
    {
        match books.afford(run, &quote).await? {
            Affordable::No(pause) => books.pause_task(id, pause).await?,
            Affordable::Now { .. } | Affordable::Later => books.enqueue(run).await?,
        }
    }
    Ok(())
}

/// A stopped run goes on from its step. With none, the orchestrator hears the news.
async fn resume(books: &mut Books, id: TaskId, news: News) -> Result<()> {
    let task = books.task(id).await?;
    let (current, author) = (task.run, task.progress.author);
    for run in [current, author].into_iter().flatten() {
        let run = books.run_mut(run).await?;
        (run.used, run.crashes) = (Effort::default(), 0);
    }
    if let Some(run) = current {
        return Ok(books.enqueue(run).await?);
    }
    // A run that ended just before a cancel must still be acted on.
    books.task_mut(id).await?.news.get_or_insert(news);
    books.set_status(id, TaskStatus::InProgress, None).await?;
    Ok(books.stir(id).await?)
}
