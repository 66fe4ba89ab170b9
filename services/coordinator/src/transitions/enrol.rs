//! Agents and repos that are made through the API.

use muster_protocol::{
    TOOL_NAMES, Task, Unit, limits,
    messages::{Fault, PutAgent, PutRepo, RemoveAgent, RemoveRepo},
};
use muster_store::{Member, Stop};

use super::{
    Result, Transition,
    sweep::resume_daily_work,
    validate::{self, require},
};
use crate::books::Books;

impl Transition for PutAgent {
    type Output = ();

    async fn apply(self, books: &mut Books) -> Result<()> {
        let (agent, settings) = (self.0, &books.settings);
        validate::name(&agent.name)?;
        books.roster.agents.check_changeable(&agent.name)?;
        require(settings.roles.contains_key(&agent.role), || {
            let roles: Vec<_> = settings.roles.keys().map(String::as_str).collect();
            format!("there is no role named {:?}; the roles are {}", agent.role, roles.join(", "))
        })?;
        let names_a_provider =
            |(provider, model): (&str, &str)| !model.is_empty() && settings.providers.iter().any(|p| p == provider);
        require(agent.model.split_once('/').is_some_and(names_a_provider), || {
            format!(
                "`model` is {:?}, but must be provider/model; the providers are: {}",
                agent.model,
                settings.providers.join(", ")
            )
        })?;
        validate::argument("model", Some(&agent.model))?;
        require(agent.concurrency > 0, || "`concurrency` must be at least 1".into())?;
        require(agent.max_tokens >= limits::MIN_REPLY_TOKENS, || {
            format!("`max_tokens` must be at least {}", limits::MIN_REPLY_TOKENS)
        })?;
        require(agent.workdir.as_ref().is_none_or(|folder| folder.is_absolute()), || {
            "`workdir` must be an absolute path".into()
        })?;
        if let Some(unknown) = agent.tools.keys().find(|tool| !TOOL_NAMES.contains(&tool.as_str())) {
            let known = TOOL_NAMES.join(", ");
            return Err(Fault::Invalid(format!("there is no tool named {unknown:?}; the tools are {known}")).into());
        }
        validate::labels(&agent.labels)?;
        books.told.clear();
        books.enrol(|roster| &mut roster.agents, agent).await?;
        resume_daily_work(books).await
    }
}

impl Transition for RemoveAgent {
    type Output = ();

    async fn apply(self, books: &mut Books) -> Result<()> {
        books.roster.agents.find(&self.0).map_err(Fault::NotFound)?;
        books.roster.agents.check_changeable(&self.0)?;
        check_unused(&self.0, books.database().await?.unfinished_task(Some(&self.0), None).await?)?;
        books.strike(|roster| &mut roster.agents, &self.0).await?;
        Ok(books.strike(|roster| &mut roster.stops, Stop::from(Unit::Agent(self.0)).name()).await?)
    }
}

impl Transition for PutRepo {
    type Output = ();

    async fn apply(self, books: &mut Books) -> Result<()> {
        let repo = self.0;
        validate::name(&repo.name)?;
        books.roster.repos.check_changeable(&repo.name)?;
        validate::argument("url", Some(&repo.url))?;
        require(repo.url.starts_with('/') || repo.url.contains(':'), || {
            "`url` must be an absolute path or a git URL".into()
        })?;
        validate::labels(&repo.labels)?;
        validate::commands(&repo.base, &repo.setup, &repo.check)?;
        if books.roster.repos.get(&repo.name).is_some_and(|known| known.url != repo.url) {
            check_unused(&repo.name, books.database().await?.unfinished_task(None, Some(&repo.name)).await?)?;
        }
        books.told.clear();
        Ok(books.enrol(|roster| &mut roster.repos, repo).await?)
    }
}

impl Transition for RemoveRepo {
    type Output = ();

    async fn apply(self, books: &mut Books) -> Result<()> {
        books.roster.repos.find(&self.0).map_err(Fault::NotFound)?;
        books.roster.repos.check_changeable(&self.0)?;
        check_unused(&self.0, books.database().await?.unfinished_task(None, Some(&self.0)).await?)?;
        Ok(books.strike(|roster| &mut roster.repos, &self.0).await?)
    }
}

fn check_unused(name: &str, user: Option<Task>) -> std::result::Result<(), Fault> {
    user.map_or(Ok(()), |task| {
        Err(Fault::Conflict(format!("task {} still needs {name}; let it finish, or cancel it", task.id.short())))
    })
}
