use muster_protocol::{
    Author, Brief, Comment, Pause, Repo, Run, RunKind, Target, Task,
    messages::{Fault, OpenRun},
};

use super::{Result, Transition};
use crate::books::Books;

impl Transition for OpenRun {
    type Output = Brief;

    async fn apply(self, books: &mut Books) -> Result<Brief> {
        let run = books.leased(self.0).await?.ok_or(Fault::Stale)?.clone();
        let task = books.task(run.task).await?.clone();
        let goal = books.tasks(task.parent.as_slice()).await?.pop();

        let agent = run.agent.as_ref().map(|name| books.roster.agents.find(name).cloned()).transpose();
        let repo = task.spec.repo.as_ref().map(|name| books.roster.repos.find(name).cloned()).transpose();
        let (agent, repo) = match (agent, repo) {
            (Ok(agent), Ok(repo)) => (agent, repo),
            (Err(gone), _) | (_, Err(gone)) => {
                books
                    .pause_run(run.id, Pause::attention(format!("Cannot go on: {gone}. Add it again, then retry.")))
                    .await?;
                return Err(Fault::Stale.into());
            }
        };
        let target = match repo.zip(task.target_branch.clone()) {
            Some((repo, branch)) => Some(target(books, goal.as_ref().unwrap_or(&task), repo, branch).await?),
            None => None,
        };
        let team = books.roster.agents.iter().filter(|agent| run.kind == RunKind::Plan && agent.takes_parts());
        Ok(Brief {
            team: team.cloned().collect(),
            instructions: agent
                .as_ref()
                .and_then(|agent| books.settings.roles.get(&agent.role))
                .cloned()
                .unwrap_or_default(),
            dependencies: books.tasks(&task.spec.depends_on).await?,
            children: books.tasks(&task.children).await?,
            guidance: guidance(books, &run).await?,
            run,
            task,
            goal,
            agent,
            target,
        })
    }
}

async fn target(books: &mut Books, goal: &Task, repo: Repo, branch: String) -> Result<Target> {
    let spec = goal.spec.clone();
    let dependencies = books.tasks(&spec.depends_on).await?.into_iter().filter(|other| other.spec.repo == spec.repo);
    Ok(Target {
        seeds: dependencies.filter_map(|dependency| Some(dependency.landed?.commit)).collect(),
        repo: Repo {
            base: spec.base.or(repo.base),
            setup: spec.setup.or(repo.setup),
            check: spec.check.or(repo.check),
            ..repo
        },
        unchecked: spec.unchecked,
        check_timeout: books.settings.limits.check_timeout,
        created_at: goal.created_at,
        branch,
    })
}

async fn guidance(books: &mut Books, run: &Run) -> Result<Vec<Comment>> {
    if run.agent.is_none() {
        return Ok(Vec::new());
    }
    let mut said = if run.goal == run.task { Vec::new() } else { books.comments(run.goal, 0).await? };
    said.extend(books.comments(run.task, 0).await?.into_iter().filter(|comment| comment.number <= run.heard));
    said.retain(|comment| comment.author != Author::Muster);
    Ok(said)
}
