use muster_protocol::{
    Author, Comment, Entry, EventKind, Money, Need, News, Outcome, Pause, Quote, Run, RunStatus, Step, limits,
    messages::{Commit, Fault, Next, StepChanges, Then},
};
use muster_store::{Pack, RunStep};

use super::{Result, Transition};
use crate::{
    books::{Affordable, Books},
    budget,
};

impl Transition for Commit {
    type Output = Next;

    async fn apply(self, books: &mut Books) -> Result<Next> {
        let run = books.leased(self.lease).await?.ok_or(Fault::Stale)?.clone();
        if self.number == run.steps {
            append(books, &run, self.changes).await?;
        } else if self.number + 1 == run.steps {
            // A repeat of the last commit: only what was to follow it is decided again.
            books.settle(run.id, None).await?;
        } else {
            return Err(Fault::Stale.into());
        }

        let awaits_words = match &self.then {
            Then::Call(_) | Then::Finish(Outcome::Answered { .. }) => true,
            Then::Pause(pause) => pause.needs == Need::Answer,
            Then::Continue | Then::Finish(_) => false,
        };
        if awaits_words && run.kind.listens() {
            let unheard = unheard(books, &run).await?;
            if !unheard.is_empty() {
                return Ok(Next::Listen(unheard));
            }
        }
        match self.then {
            Then::Continue => Ok(Next::Continue),
            Then::Call(quote) => reserve(books, &run, quote).await,
            Then::Pause(pause) => stop(books, &run, pause).await,
            Then::Finish(outcome) => finish(books, &run, outcome).await,
        }
    }
}

async fn append(books: &mut Books, run: &Run, changes: StepChanges) -> Result<()> {
    let StepChanges { entries, objects, charge, heard, comments, notices, activity } = changes;
    let (now, number) = (books.now, run.steps);
    let cost = charge.as_ref().map_or(Money::ZERO, |charge| charge.cost);
    books.settle(run.id, charge).await?;

    let stored = books.run_mut(run.id).await?;
    stored.steps += 1;
    stored.used.time += now.since(run.updated_at);
    stored.heard = stored.heard.max(heard.unwrap_or(0));
    if entries.iter().any(|entry| matches!(entry, Entry::Reply(_) | Entry::Result(_))) {
        stored.crashes = 0;
    }
    if !entries.is_empty() {
        books.appended.steps.push(RunStep { run: run.id, step: Step { number, at: now, cost, entries } });
    }
    books.appended.packs.extend(objects.map(|bytes| Pack { run: run.id, step: number, bytes }));
    for body in comments {
        if books.task(run.task).await?.comments < limits::COMMENTS_PER_TASK {
            books.comment(run.task, speaker(run), body).await?;
        }
    }
    for notice in notices {
        books.record(run.task, Some(run.id), EventKind::Notice, &notice).await?;
    }
    if let Some(activity) = activity {
        books.set_activity(run.id, &activity).await?;
    }
    Ok(())
}

fn speaker(run: &Run) -> Author {
    run.agent.clone().map_or(Author::Muster, Author::Agent)
}

async fn unheard(books: &mut Books, run: &Run) -> Result<Vec<Comment>> {
    let heard = books.run(run.id).await?.heard;
    let mut comments = books.comments(run.task, heard).await?;
    let last = comments.last().map(|comment| comment.number);
    comments.retain(|comment| !matches!(comment.author, Author::Agent(_)));
    if let Some(last) = last.filter(|_| comments.is_empty()) {
        books.run_mut(run.id).await?.heard = last;
    }
    Ok(comments)
}

async fn reserve(books: &mut Books, run: &Run, quote: Quote) -> Result<Next> {
    let used = books.run(run.id).await?.used;
    if let Some(reason) = budget::cap_reached(&used, &books.settings.limits) {
        return stop(books, run, Pause::attention(reason)).await;
    }
    match books.afford(run.id, &quote).await? {
        Affordable::Now { max_tokens } => {
            books.reserve(run.id, Quote { max_tokens, ..quote }.worst_case()).await?;
            Ok(Next::Call { max_tokens })
        }
        Affordable::Later => Ok(Next::Wait),
        Affordable::No(pause) => {
            books.run_mut(run.id).await?.unaffordable = Some(quote);
            stop(books, run, pause).await
        }
    }
}

async fn stop(books: &mut Books, run: &Run, pause: Pause) -> Result<Next> {
    if pause.needs == Need::Answer {
        books.comment(run.task, speaker(run), pause.reason.clone()).await?;
    }
    books.pause_run(run.id, pause).await?;
    Ok(Next::Stop)
}

async fn finish(books: &mut Books, run: &Run, outcome: Outcome) -> Result<Next> {
    books.release(run.id, RunStatus::Finished, EventKind::RunEnded, &summary(run, &outcome)).await?;
    if let Outcome::Landed(tip) = &outcome {
        for id in [run.task, run.goal] {
            books.task_mut(id).await?.landed = Some(tip.clone());
        }
    }
    let task = books.task_mut(run.task).await?;
    task.run = None;
    task.news = Some(News::Ended(run.id, outcome));
    books.stir(run.task).await?;
    Ok(Next::Stop)
}

fn summary(run: &Run, outcome: &Outcome) -> String {
    match outcome {
        Outcome::Answered { .. } => format!("{} finished", run.kind),
        Outcome::Planned(parts) if parts.len() == 1 => "planned 1 task".into(),
        Outcome::Planned(parts) => format!("planned {} tasks", parts.len()),
        Outcome::Verdict { reviewer, approve: true, .. } => format!("approved by {reviewer}"),
        Outcome::Verdict { reviewer, approve: false, .. } => format!("refused by {reviewer}"),
        Outcome::Failed { reason } => format!("{} failed: {reason}", run.kind),
        Outcome::Checked(candidate) => match &candidate.check {
            Some(check) => format!("check passed: {}", check.command),
            None => "unchecked: no check was run".into(),
        },
        Outcome::Rejected { evidence, .. } => evidence.clone(),
        Outcome::Landed(tip) => format!("landed {} on {}", tip.commit.short(), tip.branch),
        Outcome::LeftOnBranch { reason } => reason.clone(),
    }
}
