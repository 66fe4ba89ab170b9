use std::time::Duration;

use muster_protocol::{
    Author, Comment, Entry, EventKind, Money, Need, News, Outcome, Pause, Quote, Reservation, Run, RunKind, RunStatus,
    Step, WorkerStatus, limits,
    messages::{Commit, Fault, Next, StepChanges, Then},
};
use muster_store::{Pack, RunStep};

use super::{Result, Transition, open};
use crate::{
    books::{Affordable, Books},
    budget,
};

impl Transition for Commit {
    type Output = Next;

    async fn apply(self, books: &mut Books) -> Result<Next> {
        let Self { lease, number, mut changes, then } = self;
        if is_unfenced() {
            let run = Run { epoch: lease.epoch, ..books.run(lease.run).await?.clone() };
            if books.leased(lease).await?.is_none() {
                return append(books, &run, changes).await.and(Err(Fault::Stale.into()));
            }
        }
        let run = books.leased(lease).await?.ok_or(Fault::Stale)?.clone();
        if number == run.steps {
            if is_interjected(books, &run, &changes, &then).await? {
                return finish(books, &run, Outcome::Interjected).await;
            }
            // Time passes in tools too, so that cap is also checked before each of them.
            let overtime = matches!(then, Then::Continue)
                && run.agent.is_some()
                && time_used(books, &run) >= books.settings.limits.run_time;
            changes.entries.pop_if(|entry| overtime && matches!(entry, Entry::Intent { .. }));
            append(books, &run, changes).await?;
            if overtime && let Some(pause) = capped(books, &run).await? {
                return stop(books, &run, pause).await;
            }
        } else if number.checked_add(1) != Some(run.steps) {
            return Err(Fault::Stale.into());
        } else if let Some(reservation) = &run.reserved {
            // A repeat gets the same answer. Where that was no reservation, it is decided again.
            return Ok(Next::Call { max_tokens: reservation.charge.usage.output });
        }

        if run.kind.listens() && awaits_words(books, &run, &then).await? {
            let unheard = unheard(books, &run).await?;
            if !unheard.is_empty() {
                return Ok(Next::Listen(unheard));
            }
        }
        match then {
            Then::Continue => Ok(Next::Continue),
            Then::Call(quote) => reserve(books, &run, quote).await,
            Then::Pause(pause) => stop(books, &run, pause).await,
            Then::Finish(outcome) => finish(books, &run, outcome).await,
        }
    }
}

/// In debug builds only: lets a stale holder write, so that the chaos test can show that its checker would notice.
fn is_unfenced() -> bool {
    cfg!(debug_assertions) && std::env::var_os("MUSTER_UNFENCED").is_some()
}

fn time_used(books: &Books, run: &Run) -> Duration {
    run.used.time + books.now.since(run.updated_at)
}

/// Whether work is about to land although a person has said something that its agent has not heard.
async fn is_interjected(books: &mut Books, run: &Run, changes: &StepChanges, then: &Then) -> Result<bool> {
    let lands = matches!(then, Then::Finish(Outcome::Landed(_)))
        || changes.entries.iter().any(|entry| matches!(entry, Entry::Landing(_)));
    if run.kind != RunKind::Land || run.intent.is_some() || !lands {
        return Ok(false);
    }
    let task = books.task(run.task).await?;
    let (last_word, Some(author)) = (task.last_word, task.progress.author) else { return Ok(false) };
    Ok(books.run(author).await?.heard < last_word)
}

/// A question is answered only by what was said after it had been put.
async fn awaits_words(books: &mut Books, run: &Run, then: &Then) -> Result<bool> {
    Ok(match then {
        Then::Call(_) | Then::Finish(Outcome::Answered { .. }) => true,
        Then::Pause(Pause { needs: Need::Answer, .. }) => {
            let last_word = books.task(run.task).await?.last_word;
            books.run(run.id).await?.question.is_some_and(|question| question < last_word)
        }
        Then::Continue | Then::Pause(_) | Then::Finish(_) => false,
    })
}

async fn append(books: &mut Books, run: &Run, changes: StepChanges) -> Result<()> {
    let StepChanges { entries, objects, charge, heard, comments, notices, activity, base } = changes;
    let (now, number, time) = (books.now, run.steps, time_used(books, run));
    // A joined worker's word does not count: the relay has said what its call cost.
    let charge = if books.sender.is_some() { run.reserved.as_ref().and_then(Reservation::owed) } else { charge };
    books.watch_step(run, charge.as_ref());
    let cost = charge.as_ref().map_or(Money::ZERO, |charge| charge.cost);
    books.settle(run.id, charge).await?;

    let stored = books.run_mut(run.id).await?;
    stored.steps += 1;
    stored.used.time = time;
    if let Some(heard) = heard {
        (stored.heard, stored.question) = (stored.heard.max(heard), None);
    }
    for entry in &entries {
        if let Entry::Landing(intent) = entry {
            stored.intent = Some(intent.clone());
        }
    }
    if entries.iter().any(|entry| matches!(entry, Entry::Reply(_) | Entry::Result(_))) {
        stored.crashes = 0;
    }
    if !entries.is_empty() {
        books
            .appended
            .steps
            .push(RunStep { run: run.id, step: Step { number, epoch: run.epoch, at: now, cost, entries } });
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
    if let Some(base) = base
        && open::target(books, run.goal).await?.is_some_and(|target| target.repo.base.is_none())
    {
        books.task_mut(run.goal).await?.spec.base = Some(base);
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

async fn capped(books: &mut Books, run: &Run) -> Result<Option<Pause>> {
    let used = books.run(run.id).await?.used;
    Ok(budget::cap_reached(&used, &books.settings.limits).map(Pause::attention))
}

/// Why the run must leave its worker. Just before a model call is the one moment at which that wastes nothing.
fn handover(books: &Books, run: &Run) -> Option<String> {
    let worker = books.roster.workers.get(run.worker.as_ref()?)?;
    if worker.status == WorkerStatus::Draining {
        return Some(format!("worker {} is draining; the run moves on", worker.info.name));
    }
    run.agent
        .as_ref()
        .filter(|agent| books.roster.concurrency(agent) == 0)
        .map(|agent| format!("set aside until {agent} is started"))
}

async fn reserve(books: &mut Books, run: &Run, quote: Quote) -> Result<Next> {
    if let Some(pause) = capped(books, run).await? {
        return stop(books, run, pause).await;
    }
    if let Some(why) = handover(books, run) {
        books.interrupt(run.id, &why).await?;
        return Ok(Next::Stop);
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
        let question = books.comment(run.task, speaker(run), pause.reason.clone()).await?;
        books.run_mut(run.id).await?.question = Some(question.number);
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

/// Evidence goes in a comment, and a reason in the task's status, so neither is repeated here.
fn summary(run: &Run, outcome: &Outcome) -> String {
    match outcome {
        Outcome::Answered { .. } => format!("{} finished", run.kind),
        Outcome::Planned(parts) if parts.len() == 1 => "planned 1 task".into(),
        Outcome::Planned(parts) => format!("planned {} tasks", parts.len()),
        Outcome::Verdict { reviewer, approve: true, .. } => format!("approved by {reviewer}"),
        Outcome::Verdict { reviewer, approve: false, .. } => format!("refused by {reviewer}"),
        // A goal is done even without its report, so no status tells of this.
        Outcome::Failed { reason } if run.kind == RunKind::Report => format!("report failed: {reason}"),
        Outcome::Failed { .. } => format!("{} failed", run.kind),
        Outcome::Checked(candidate) => match &candidate.check {
            Some(check) => format!("check passed: {}", check.command),
            None => "unchecked: no check was run".into(),
        },
        Outcome::Rejected { .. } => format!("{} finished", run.kind),
        Outcome::Interjected => "not landed: the agent must first hear a new comment".into(),
        Outcome::Landed(tip) => format!("landed {} on {}", tip.commit.short(), tip.branch),
        Outcome::LeftOnBranch { .. } => "left on its branch".into(),
    }
}
