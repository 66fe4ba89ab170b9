use std::{collections::BTreeMap, path::PathBuf};

use muster_protocol::{self as protocol, Land, Listed, Money, NotDollars, ToolPolicy, WorkerStatus};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAgent {
    /// `implementer` by default.
    pub role: Option<String>,
    /// `provider/model`.
    pub model: String,
    /// Runs at once, across the fleet.
    pub concurrency: Option<u32>,
    pub max_tokens: Option<u64>,
    /// A fixed folder for tasks that name no repo.
    #[schema(value_type = Option<String>)]
    pub workdir: Option<PathBuf>,
    #[serde(default)]
    pub tools: BTreeMap<String, ToolPolicy>,
    pub daily_budget_usd: Option<f64>,
}

impl NewAgent {
    pub(crate) fn named(self, name: String) -> Result<protocol::Agent, NotDollars> {
        Ok(protocol::Agent {
            name,
            role: self.role.unwrap_or_else(|| protocol::role::IMPLEMENTER.into()),
            model: self.model,
            concurrency: self.concurrency.unwrap_or(protocol::Agent::DEFAULT_CONCURRENCY),
            max_tokens: self.max_tokens.unwrap_or(protocol::Agent::DEFAULT_MAX_TOKENS),
            workdir: self.workdir,
            tools: self.tools,
            daily_budget: self.daily_budget_usd.map(Money::from_usd).transpose()?,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub name: String,
    pub role: String,
    pub model: String,
    pub concurrency: u32,
    pub max_tokens: u64,
    #[schema(value_type = Option<String>)]
    pub workdir: Option<PathBuf>,
    pub tools: BTreeMap<String, ToolPolicy>,
    pub daily_budget_usd: Option<f64>,
    /// It comes from the configuration, so the API cannot change it.
    pub declared: bool,
}

impl From<Listed<protocol::Agent>> for Agent {
    fn from(Listed { item, declared }: Listed<protocol::Agent>) -> Self {
        let protocol::Agent { name, role, model, concurrency, max_tokens, workdir, tools, daily_budget } = item;
        let daily_budget_usd = daily_budget.map(Money::usd);
        Self { name, role, model, concurrency, max_tokens, workdir, tools, daily_budget_usd, declared }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRepo {
    /// An absolute path, or any git URL.
    pub url: String,
    /// The branch that work starts from; by default, the one that the repo's `HEAD` names.
    pub base: Option<String>,
    /// Fetches dependencies. Guessed if absent; empty for none.
    pub setup: Option<String>,
    /// Must exit 0 on the commit that lands. Guessed if absent.
    pub check: Option<String>,
    #[serde(default)]
    pub land: Land,
    /// Gitignore-style patterns for changes that need a person; by default, CI configuration and the check's script.
    pub protect: Option<Vec<String>>,
}

impl NewRepo {
    pub(crate) fn named(self, name: String) -> protocol::Repo {
        let Self { url, base, setup, check, land, protect } = self;
        protocol::Repo { name, url, base, setup, check, land, protect }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Repo {
    pub name: String,
    pub url: String,
    pub base: Option<String>,
    pub setup: Option<String>,
    pub check: Option<String>,
    pub land: Land,
    pub protect: Option<Vec<String>>,
    /// It comes from the configuration, so the API cannot change it.
    pub declared: bool,
}

impl From<Listed<protocol::Repo>> for Repo {
    fn from(Listed { item, declared }: Listed<protocol::Repo>) -> Self {
        let protocol::Repo { name, url, base, setup, check, land, protect } = item;
        Self { name, url, base, setup, check, land, protect, declared }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Removed {
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Worker {
    pub name: String,
    pub status: WorkerStatus,
    pub slots: u32,
    pub labels: BTreeMap<String, String>,
    /// When its leases end, unless it renews them.
    #[schema(format = DateTime)]
    pub expires_at: String,
}

impl From<protocol::Worker> for Worker {
    fn from(protocol::Worker { info, status, expires_at }: protocol::Worker) -> Self {
        Self { name: info.name, status, slots: info.slots, labels: info.labels, expires_at: expires_at.to_string() }
    }
}
