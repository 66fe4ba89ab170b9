use std::path::PathBuf;

use anyhow::Result;
use muster_api::{
    Client,
    views::{Agent, NewAgent},
};
use muster_protocol::{ToolPolicy, role};

use super::{label, source};
use crate::{
    exit::{Exit, wrong_call},
    fleet::{Launch, Session},
    terminal::{Output, Table, dollars, fields, one_line, parse_dollars},
};

#[derive(clap::Subcommand)]
pub enum Verb {
    /// List the team
    #[command(alias = "ls")]
    List,
    /// Show an agent
    Show { name: String },
    /// Add an agent to the team
    #[command(alias = "add")]
    Create(Create),
    /// Remove an agent that the configuration does not declare
    #[command(alias = "rm")]
    Remove { name: String },
}

#[derive(clap::Args)]
pub struct Create {
    name: String,
    /// A provider from the configuration, and one of its models
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: String,
    /// orchestrator, implementer, reviewer, assistant, or a role of your own
    #[arg(long, default_value = role::IMPLEMENTER)]
    role: String,
    /// Runs at once
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
    /// The longest reply, in tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// A fixed folder for tasks that name no repo
    #[arg(long, value_name = "PATH")]
    workdir: Option<PathBuf>,
    /// A tool that it may not use; repeat for more
    #[arg(long, value_name = "TOOL")]
    deny: Vec<String>,
    /// The most that it may spend in a day
    #[arg(long, value_name = "USD", value_parser = parse_dollars)]
    daily_budget: Option<f64>,
    #[command(flatten)]
    needs: label::Needs,
    /// Replace the agent of this name, if there is one
    #[arg(long)]
    replace: bool,
}

pub async fn execute(verb: Verb, output: Output) -> Result<Exit> {
    Session::with(Launch::usual()?, async |Session { api, .. }| match verb {
        Verb::List => output.show(&api.list_agents().await?, |page| table(&page.items)),
        Verb::Show { name } => output.show(&api.get_agent(name).await?, describe),
        Verb::Create(args) => output.show(&create(api, args).await?, describe),
        Verb::Remove { name } => {
            output.show(&api.remove_agent(name).await?, |gone| format!("Removed the agent {}.", one_line(&gone.name)))
        }
    })
    .await?;
    Ok(Exit::Success)
}

async fn create(api: &Client, args: Create) -> Result<Agent> {
    if !args.replace && api.list_agents().await?.items.iter().any(|agent| agent.name == args.name && !agent.declared) {
        return Err(wrong_call(format!(
            "there is already an agent {:?}: add --replace, or pick another name",
            args.name
        )));
    }
    let agent = NewAgent {
        role: Some(args.role),
        model: args.model,
        concurrency: args.concurrency,
        max_tokens: args.max_tokens,
        workdir: args.workdir.map(absolute).transpose()?,
        tools: args.deny.into_iter().map(|tool| (tool, ToolPolicy::Deny)).collect(),
        daily_budget_usd: args.daily_budget,
        labels: args.needs.into(),
    };
    Ok(api.put_agent(args.name, &agent).await?)
}

fn absolute(folder: PathBuf) -> Result<PathBuf> {
    Ok(super::repo::utf8(&std::path::absolute(folder)?)?.into())
}

fn table(agents: &[Agent]) -> String {
    let rows = agents.iter().map(|agent| {
        [&agent.name, &agent.role, &agent.model, &agent.concurrency.to_string(), &source(agent.declared)]
            .map(|cell| one_line(cell))
    });
    Table::new(["NAME", "ROLE", "MODEL", "AT ONCE", "FROM"], rows).or(muster_config::NO_TEAM)
}

fn describe(agent: &Agent) -> String {
    let denied = agent.tools.iter().filter(|(_, policy)| **policy == ToolPolicy::Deny).map(|(tool, _)| one_line(tool));
    fields([
        ("Agent", Some(one_line(&agent.name))),
        ("Role", Some(one_line(&agent.role))),
        ("Model", Some(one_line(&agent.model))),
        ("At once", Some(agent.concurrency.to_string())),
        ("Max tokens", Some(agent.max_tokens.to_string())),
        ("Workdir", agent.workdir.as_ref().map(|folder| one_line(&folder.to_string_lossy()))),
        ("Denied", denied.reduce(|list, tool| format!("{list}, {tool}"))),
        ("Daily budget", agent.daily_budget_usd.map(dollars)),
        ("Labels", label::describe(&agent.labels)),
        ("Stopped", agent.stopped.then(|| "yes; `muster start` starts it".into())),
        ("From", Some(source(agent.declared))),
    ])
}
