//! `muster start` and `muster stop`.

use anyhow::Result;
use muster_api::{Client, views::PoolKind};
use serde::Serialize;

use crate::{
    exit::{Exit, wrong_call},
    fleet::{Launch, Session},
    terminal::{Output, one_line},
};

#[derive(clap::Args)]
pub struct Args {
    /// An agent, a worker, a pool or a machine; KIND/NAME, such as agent/ada, if several have the name
    name: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Kind {
    Agent,
    Worker,
    Pool,
    Machine,
}

#[derive(Serialize)]
struct Switched {
    kind: Kind,
    name: String,
    stopped: bool,
}

pub async fn execute(Args { name }: Args, stopped: bool, output: Output) -> Result<Exit> {
    Session::with(Launch::usual()?, async |Session { api, .. }| {
        let (kind, name) = find(api, &name).await?;
        if stopped {
            stop(api, kind, &name).await?
        } else {
            start(api, kind, &name).await?
        }
        output.show(&Switched { kind, name, stopped }, describe)?;
        Ok(Exit::Success)
    })
    .await
}

async fn find(api: &Client, wanted: &str) -> Result<(Kind, String)> {
    let agents = api.list_agents().await?.items.into_iter().map(|agent| (Kind::Agent, agent.name));
    let pools = api.list_pools().await?.items.into_iter();
    let pools = pools.map(|pool| (if pool.kind == PoolKind::Ssh { Kind::Machine } else { Kind::Pool }, pool.name));
    // A machine stands for its worker.
    let workers =
        api.list_workers().await?.items.into_iter().filter(|worker| worker.pool.as_ref() != Some(&worker.name));
    let all = agents.chain(pools).chain(workers.map(|worker| (Kind::Worker, worker.name)));

    let full = |(kind, name): &(Kind, String)| format!("{kind}/{name}");
    let mut found: Vec<_> = all.filter(|unit| unit.1 == wanted || full(unit) == wanted).collect();
    match found.len() {
        0 => Err(wrong_call(format!("no agent, worker, pool or machine is named {wanted:?}; `muster ps` lists them"))),
        1 => Ok(found.remove(0)),
        _ => {
            let choices = found.iter().map(full).collect::<Vec<_>>().join(" or ");
            Err(wrong_call(format!("{wanted:?} is ambiguous: write {choices}")))
        }
    }
}

async fn stop(api: &Client, kind: Kind, name: &str) -> Result<()> {
    match kind {
        Kind::Agent => drop(api.stop_agent(name).await?),
        Kind::Worker => drop(api.drain_worker(name).await?),
        Kind::Pool | Kind::Machine => drop(api.stop_pool(name).await?),
    }
    Ok(())
}

async fn start(api: &Client, kind: Kind, name: &str) -> Result<()> {
    match kind {
        Kind::Agent => drop(api.start_agent(name).await?),
        Kind::Worker => {
            let worker = api.start_worker(name).await?;
            if let Some(pool) = worker.pool.filter(|_| worker.stopped) {
                return Err(wrong_call(format!("its pool is stopped: run `muster start pool/{pool}`")));
            }
        }
        Kind::Pool => drop(api.start_pool(name).await?),
        Kind::Machine => {
            api.start_pool(name).await?;
            if api.list_workers().await?.items.iter().any(|worker| worker.name == name && worker.stopped) {
                api.start_worker(name).await?;
            }
        }
    }
    Ok(())
}

fn describe(Switched { kind, name, stopped }: &Switched) -> String {
    let name = one_line(name);
    match (stopped, kind) {
        (false, _) => format!("Started the {kind} {name}."),
        (true, Kind::Agent) => format!("Stopped the agent {name}. Its runs wait at their next step."),
        (true, _) => format!("Stopped the {kind} {name}. Its runs move elsewhere at their next step."),
    }
}
