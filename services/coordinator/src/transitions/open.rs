use muster_protocol::{
    Author, Brief, Comment, Pause, Repo, Run, RunKind, Target, TaskId,
    messages::{Fault, OpenRun},
};

use super::{Result, Transition, advance};
use crate::books::Books;

impl Transition for OpenRun {
    type Output = Brief;

    async fn apply(self, books: &mut Books) -> Result<Brief> {
        let mut run = books.leased(self.0).await?.ok_or(Fault::Stale)?.clone();
        let task = books.task(run.task).await?.clone();
        // Any orchestrator or reviewer can stand in for one that has gone.
        if run.agent.as_ref().is_some_and(|name| books.roster.agents.get(name).is_none())
            && let Ok(agent) = advance::staff(books, run.kind, &task)
        {
            run = books.move_run(run.id, |run| run.agent = agent).await?;
        }

        let agent = run.agent.as_ref().map(|name| books.roster.agents.find(name).cloned()).transpose();
        let repo = task.spec.repo.as_ref().map(|name| books.roster.repos.find(name)).transpose();
        let agent = match repo.and(agent) {
            Ok(agent) => agent,
            Err(gone) => {
                books
                    .pause_run(run.id, Pause::attention(format!("Cannot go on: {gone}. Add it again, then retry.")))
                    .await?;
                return Err(Fault::Stale.into());
            }
        };
        let mut target = target(books, run.goal).await?;
        if let Some(target) = target.as_mut().filter(|_| books.sender.is_some()) {
            // It may hold a password.
            target.repo.url.clear();
        }
        let team = books.roster.agents.iter().filter(|agent| run.kind == RunKind::Plan && agent.takes_parts());
        Ok(Brief {
            team: team.cloned().collect(),
            instructions: agent
                .as_ref()
                .and_then(|agent| books.settings.roles.get(&agent.role))
                .cloned()
                .unwrap_or_default(),
            goal: books.tasks(task.parent.as_slice()).await?.pop(),
            dependencies: books.tasks(&task.spec.depends_on).await?,
            children: books.tasks(&task.children).await?,
            guidance: guidance(books, &run).await?,
            run,
            task,
            agent,
            target,
        })
    }
}

pub async fn target(books: &mut Books, goal: TaskId) -> Result<Option<Target>> {
    let goal = books.task(goal).await?;
    let Some(branch) = goal.target_branch.clone() else { return Ok(None) };
    let (spec, created_at, landed) = (goal.spec.clone(), goal.created_at, goal.landed.clone());
    let Some(repo) = spec.repo.as_ref().and_then(|name| books.roster.repos.get(name)).cloned() else { return Ok(None) };
    let dependencies = books.tasks(&spec.depends_on).await?.into_iter().filter(|other| other.spec.repo == spec.repo);
    Ok(Some(Target {
        seeds: dependencies.filter_map(|dependency| Some(dependency.landed?.commit)).collect(),
        repo: Repo {
            base: spec.base.or(repo.base),
            setup: spec.setup.or(repo.setup),
            check: spec.check.or(repo.check),
            ..repo
        },
        unchecked: spec.unchecked,
        check_timeout: books.settings.limits.check_timeout,
        landed: landed.map(|tip| tip.commit),
        created_at,
        branch,
    }))
}

/// What is said on a goal after a part was made is copied to that part, and so is not repeated here.
async fn guidance(books: &mut Books, run: &Run) -> Result<Vec<Comment>> {
    if run.agent.is_none() {
        return Ok(Vec::new());
    }
    let made = books.task(run.task).await?.created_at;
    let mut said = if run.goal == run.task { Vec::new() } else { books.comments(run.goal, 0).await? };
    said.retain(|comment| comment.at <= made);
    said.extend(books.comments(run.task, 0).await?.into_iter().filter(|comment| comment.number <= run.heard));
    said.retain(|comment| comment.author != Author::Muster);
    Ok(said)
}
