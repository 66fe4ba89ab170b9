use muster_protocol::{
    Listed,
    messages::{Fault, GetRoster, PutAgent, PutRepo, RemoveAgent, RemoveRepo},
};

use super::Result;
use crate::{server::App, views::*};

pub async fn list_agents(app: &App) -> Result<Page<Agent>> {
    Ok(Page::whole(app.bus.request(&GetRoster).await?.agents))
}

pub async fn get_agent(app: &App, name: String) -> Result<Agent> {
    pick("agent", &name, list_agents(app).await?.items, |agent| &agent.name)
}

pub async fn put_agent(app: &App, name: String, agent: NewAgent) -> Result<Agent> {
    let request = PutAgent(agent.named(name)?);
    app.bus.request(&request).await?;
    Ok(Listed { item: request.0, declared: false }.into())
}

pub async fn remove_agent(app: &App, name: String) -> Result<Removed> {
    app.bus.request(&RemoveAgent(name.clone())).await?;
    Ok(Removed { name })
}

pub async fn list_repos(app: &App) -> Result<Page<Repo>> {
    Ok(Page::whole(app.bus.request(&GetRoster).await?.repos))
}

pub async fn get_repo(app: &App, name: String) -> Result<Repo> {
    pick("repo", &name, list_repos(app).await?.items, |repo| &repo.name)
}

pub async fn put_repo(app: &App, name: String, repo: NewRepo) -> Result<Repo> {
    let request = PutRepo(repo.named(name));
    app.bus.request(&request).await?;
    Ok(Listed { item: request.0, declared: false }.into())
}

pub async fn remove_repo(app: &App, name: String) -> Result<Removed> {
    app.bus.request(&RemoveRepo(name.clone())).await?;
    Ok(Removed { name })
}

pub async fn list_workers(app: &App) -> Result<Page<Worker>> {
    Ok(Page::whole(app.bus.request(&GetRoster).await?.workers))
}

fn pick<T>(noun: &str, name: &str, all: Vec<T>, name_of: fn(&T) -> &String) -> Result<T> {
    let missing = || Fault::NotFound(format!("there is no {noun} {name:?}; `muster {noun} list` shows them")).into();
    all.into_iter().find(|item| name_of(item) == name).ok_or_else(missing)
}
