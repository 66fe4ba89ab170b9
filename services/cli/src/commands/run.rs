use anyhow::{Result, anyhow};
use muster_api::views::NewTask;
use muster_config::NO_TEAM;

use super::{label, repo::Found};
use crate::{
    exit::{Exit, wrong_call},
    fleet::{BUILT_IN, Launch, Session},
    follow,
    terminal::{self, Output, dollars, one_line, paint, parse_dollars},
};

#[derive(clap::Args)]
#[command(after_help = "Stop it at any moment; the same command carries on from the step that it had reached.")]
pub struct Args {
    /// What you want done, in your own words and at any length
    goal: String,
    /// The repo to work in [default: the one that this folder is in]
    #[arg(long, value_name = "PATH_OR_NAME")]
    repo: Option<String>,
    #[command(flatten)]
    terms: Terms,
}

/// How a task is to be done.
#[derive(clap::Args)]
pub struct Terms {
    /// The command that must pass on the commit that lands [default: the repo's, or a guess]
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Run no check, and mark the result as unchecked
    #[arg(long, conflicts_with = "check")]
    no_check: bool,
    /// The command that fetches dependencies; "" for none [default: the repo's, or a guess]
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Give it all to this agent, with no plan
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The most that it may cost [default: 20, or the configuration's]
    #[arg(long, value_name = "USD", value_parser = parse_dollars, allow_negative_numbers = true)]
    budget: Option<f64>,
    #[command(flatten)]
    needs: label::Needs,
}

impl Terms {
    pub fn task(self, words: &str, place: Option<&Found>) -> NewTask {
        NewTask {
            agent: self.agent,
            repo: place.map(|place| place.repo.name.clone()),
            base: place.and_then(Found::base),
            budget_usd: self.budget,
            setup: self.setup,
            check: self.check,
            unchecked: self.no_check,
            labels: self.needs.into(),
            ..NewTask::from_words(words)
        }
    }
}

pub async fn execute(Args { goal, repo, terms }: Args, output: Output) -> Result<Exit> {
    if one_line(&goal).is_empty() {
        return Err(wrong_call("the goal is empty: say what you want done, as in `muster run \"Fix the typos\"`"));
    }
    Session::with(Launch::usual()?, async |session| {
        require_team(session).await?;
        // A fleet that was already up may have its workers elsewhere.
        if session.fleet.on_demand
            || session.api.list_workers().await?.items.iter().all(|worker| worker.name == BUILT_IN)
        {
            muster_guard::probe().await.map_err(|error| anyhow!("{error}"))?;
        }
        let place = Found::find(session, repo.as_deref().unwrap_or(".")).await?;
        let mut request = NewTask { resume: true, ..terms.task(&goal, Some(&place)) };
        settle_check(&mut request, &place, output).await?;

        let after = session.api.get_status().await?.last_event;
        let goal = session.api.create_task(None, &request).await?;
        if follow::is_new(&session.api, &goal, after).await? {
            explain_base(&place);
        } else {
            let spent = dollars(goal.cost_usd);
            terminal::note(format!("Resuming {} from where it stopped, with {spent} spent.", goal.id.short()));
        }
        follow::to_the_end(session, goal, after, output).await
    })
    .await
}

async fn require_team(session: &Session) -> Result<()> {
    if session.api.list_agents().await?.items.is_empty() {
        let restart =
            format!("\nThen restart the running fleet (pid {}), so that it sees the change.", session.fleet.pid);
        return Err(wrong_call(format!("{NO_TEAM}{}", if session.fleet.on_demand { "" } else { &restart })));
    }
    if let Some(chosen) = &session.fleet.team {
        terminal::note(paint::faint(chosen));
    }
    Ok(())
}

/// A guess is not passed on: the worker makes the same one, says so, and protects the script that it names.
async fn settle_check(request: &mut NewTask, place: &Found, output: Output) -> Result<()> {
    let is_open = request.check.is_none() && !request.unchecked && place.repo.check.is_none();
    let Some(local) = place.local.as_ref().filter(|_| is_open) else { return Ok(()) };
    if local.guess.check.is_some() {
        return Ok(());
    }
    if output.can_ask() {
        terminal::note("No check can be guessed from this repo. Work lands only if its check exits 0.");
        request.check = terminal::ask("Which command checks it?").await;
    }
    match request.check {
        Some(_) => Ok(()),
        None => Err(wrong_call(
            "this repo has no check, and none can be guessed: give one with --check CMD, or land unchecked work with \
             --no-check",
        )),
    }
}

fn explain_base(Found { repo, local }: &Found) {
    let Some(local) = local else { return };
    let base = repo.base.as_ref().unwrap_or(&local.head);
    if *base != local.head {
        let (base, head) = (paint::strong(base), one_line(&local.head));
        terminal::note(format!("Work starts from {base}, the base of the repo {}, and not from {head}.", repo.name));
    }
    if local.dirty {
        let base = paint::strong(base);
        terminal::note(format!("Uncommitted changes are left out, and untouched: work starts from the tip of {base}."));
    }
}
