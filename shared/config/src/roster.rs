//! The `[agents.NAME]` and `[repos.NAME]` tables.

use std::collections::BTreeMap;

use muster_protocol::{Agent, Land, Provider, Repo, TOOL_NAMES, ToolPolicy, limits::MIN_REPLY_TOKENS};

use crate::{
    Home,
    env::Env,
    value::{Mistake, Value, argument, filled, suggest},
};

const AGENT_KEYS: &[&str] = &["role", "model", "concurrency", "max_tokens", "workdir", "tools", "daily_usd", "labels"];
const REPO_KEYS: &[&str] = &["url", "base", "setup", "check", "land", "protect", "labels"];
const POLICIES: &[(&str, ToolPolicy)] = &[("auto", ToolPolicy::Auto), ("deny", ToolPolicy::Deny)];
const LANDINGS: &[(&str, Land)] = &[("branch", Land::Branch), ("merge", Land::Merge)];

/// What agents and repos can refer to.
pub struct Context<'a> {
    pub home: &'a Home,
    pub env: Env<'a>,
    pub providers: &'a BTreeMap<String, Provider>,
    pub roles: &'a BTreeMap<String, String>,
}

impl Context<'_> {
    pub fn agent(&self, name: &str, value: &Value) -> Result<Agent, Mistake> {
        let agent = value.table(AGENT_KEYS)?;
        let tools = agent.section("tools", TOOL_NAMES)?;
        let concurrency = agent.get("concurrency", |value| value.count(1..=4096))?;
        let max_tokens = agent.get("max_tokens", |value| value.count(MIN_REPLY_TOKENS..=10_000_000))?;
        Ok(Agent {
            name: name.into(),
            role: agent.need("role", |value| value.text(|text| self.role(text)))?,
            model: agent.need("model", |value| value.text(|text| self.model(text)))?,
            concurrency: concurrency.unwrap_or(Agent::DEFAULT_CONCURRENCY),
            max_tokens: max_tokens.unwrap_or(Agent::DEFAULT_MAX_TOKENS),
            workdir: agent.get("workdir", |value| value.text(|text| self.home.resolve(text, self.env)))?,
            tools: tools.each(|tool, policy| Ok((tool.to_owned(), policy.choice(POLICIES)?)))?,
            daily_budget: agent.get("daily_usd", Value::usd)?,
            labels: agent.labels()?,
        })
    }

    pub fn repo(&self, name: &str, value: &Value) -> Result<Repo, Mistake> {
        let repo = value.table(REPO_KEYS)?;
        Ok(Repo {
            name: name.into(),
            url: repo.need("url", |value| value.text(|text| self.repo_url(text)))?,
            base: repo.get("base", |value| value.text(argument))?,
            setup: repo.get("setup", |value| value.text(|text| Ok(text.into())))?,
            check: repo.get("check", |value| value.text(filled))?,
            land: repo.get("land", |value| value.choice(LANDINGS))?.unwrap_or_default(),
            protect: repo.get("protect", |value| value.list(filled))?,
            labels: repo.labels()?,
        })
    }

    fn role(&self, text: &str) -> Result<String, String> {
        if self.roles.contains_key(text) {
            return Ok(text.into());
        }
        let roles = suggest(text, &Vec::from_iter(self.roles.keys()));
        Err(format!("is an unknown role. {roles}. A role of your own is a file, roles/NAME.md"))
    }

    fn model(&self, text: &str) -> Result<String, String> {
        match text.split_once('/') {
            None | Some((_, "")) => Err("must be \"PROVIDER/MODEL\"".into()),
            Some((provider, _)) if self.providers.contains_key(provider) => Ok(text.into()),
            Some((provider, _)) => {
                let providers = suggest(provider, &Vec::from_iter(self.providers.keys()));
                Err(format!("names an unknown provider. {providers}. Declare one as [providers.NAME]"))
            }
        }
    }

    /// As git sees it, a colon before any slash makes a URL, such as `https://host/app` or `host:app`.
    fn repo_url(&self, text: &str) -> Result<String, String> {
        if text.split('/').next().is_some_and(|start| start.contains(':')) {
            return argument(text);
        }
        self.home
            .resolve(text, self.env)?
            .into_os_string()
            .into_string()
            .map_err(|_| "leads to a path that is not UTF-8".into())
    }
}
