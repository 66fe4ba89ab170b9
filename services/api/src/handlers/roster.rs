use muster_protocol::{
    Listed, Unit,
    messages::{GetRoster, PutAgent, PutRepo, RemoveAgent, RemoveRepo},
};

use super::{Result, pick, set_stopped};
use crate::{server::App, views::*};

pub async fn list_agents(app: &App) -> Result<Page<Agent>> {
    let roster = app.bus().request(&GetRoster).await?;
    let agents = roster.agents.into_iter().map(|agent| Agent::of(agent, &roster.stopped_agents));
    Ok(Page { items: agents.collect(), next: None })
}

pub async fn get_agent(app: &App, name: String) -> Result<Agent> {
    pick("agent", &name, list_agents(app).await?.items, |agent| &agent.name)
}

pub async fn put_agent(app: &App, name: String, agent: NewAgent) -> Result<Agent> {
    let request = PutAgent(agent.named(name)?);
    app.bus().request(&request).await?;
    get_agent(app, request.0.name).await
}

pub async fn remove_agent(app: &App, name: String) -> Result<Removed> {
    app.bus().request(&RemoveAgent(name.clone())).await?;
    Ok(Removed { name })
}

pub async fn stop_agent(app: &App, name: String) -> Result<Agent> {
    set_stopped(app, Unit::Agent(name.clone()), true).await?;
    get_agent(app, name).await
}

pub async fn start_agent(app: &App, name: String) -> Result<Agent> {
    set_stopped(app, Unit::Agent(name.clone()), false).await?;
    get_agent(app, name).await
}

pub async fn list_repos(app: &App) -> Result<Page<Repo>> {
    Ok(Page::whole(app.bus().request(&GetRoster).await?.repos))
}

pub async fn get_repo(app: &App, name: String) -> Result<Repo> {
    pick("repo", &name, list_repos(app).await?.items, |repo| &repo.name)
}

pub async fn put_repo(app: &App, name: String, repo: NewRepo) -> Result<Repo> {
    let request = PutRepo(repo.named(name));
    app.bus().request(&request).await?;
    Ok(Listed { item: request.0, declared: false }.into())
}

pub async fn remove_repo(app: &App, name: String) -> Result<Removed> {
    app.bus().request(&RemoveRepo(name.clone())).await?;
    Ok(Removed { name })
}
