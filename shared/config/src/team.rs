//! The team for those who have configured none.

use muster_protocol::{Agent, Price, Provider, ProviderKind, role};

use crate::{
    Config, Error,
    env::Env,
    ollama::Ollama,
    providers::{self, base_url, makers_url, makers_variable},
};

const ANTHROPIC_MODEL: &str = "claude-sonnet-5-5";
/// From GPT-5.6 on, Chat Completions refuses tools unless reasoning is turned off.
const OPENAI_MODEL: &str = "gpt-5.5";
const TEAM: [(&str, &str); 3] = [("lead", role::ORCHESTRATOR), ("ada", role::IMPLEMENTER), ("rex", role::REVIEWER)];

/// What to tell someone who has no agents, even after [`Config::with_default_team`].
pub const NO_TEAM: &str = "Muster has no model to work with. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or start Ollama \
    with a model that supports tools, or declare agents in muster.toml (`muster init` writes one). To see Muster work \
    without any of these, run `muster demo`.";

struct Choice {
    name: &'static str,
    provider: Provider,
    model: String,
    found: String,
}

impl Config {
    /// If there are no agents, adds a team on the first provider that the environment offers, and says which.
    pub async fn with_default_team(self) -> Result<(Self, Option<String>), Error> {
        self.with_default_team_in(Env::PROCESS).await
    }

    pub(crate) async fn with_default_team_in(mut self, env: Env<'_>) -> Result<(Self, Option<String>), Error> {
        let choice = if self.agents.is_empty() { choose(env).await? } else { None };
        let Some(Choice { name, provider, model, found }) = choice else { return Ok((self, None)) };
        let model = format!("{name}/{model}");
        self.providers.entry(name.into()).or_insert(provider);
        self.agents = TEAM.map(|(agent, role)| Agent::new(agent, role, &model)).into();
        let line = format!(
            "Using the default team on {}, since {found}. MUSTER_MODEL picks another model.",
            model.escape_debug()
        );
        Ok((self, Some(line)))
    }
}

async fn choose(env: Env<'_>) -> Result<Option<Choice>, Error> {
    let wanted = env.text("MUSTER_MODEL");
    let has_key = |kind| env.text(makers_variable(kind)).is_some();
    let on_key = |name, kind, url: Option<String>, model: &str| {
        let (url, variable) = (url.unwrap_or_else(|| makers_url(kind).into()), makers_variable(kind));
        let provider = providers::new(kind, url, Some(variable.into()), env);
        let model = wanted.clone().unwrap_or_else(|| model.into());
        Some(Choice { name, provider, model, found: format!("{variable} is set") })
    };
    if has_key(ProviderKind::Anthropic) {
        // Anthropic's SDKs add the version to this variable; OpenAI's do not.
        let url = env.parsed("ANTHROPIC_BASE_URL", base_url)?.map(|url| format!("{}/v1", url.trim_end_matches("/v1")));
        return Ok(on_key("anthropic", ProviderKind::Anthropic, url, ANTHROPIC_MODEL));
    }
    if has_key(ProviderKind::Openai) {
        return Ok(on_key("openai", ProviderKind::Openai, env.parsed("OPENAI_BASE_URL", base_url)?, OPENAI_MODEL));
    }
    let ollama = Ollama::locate(env)?;
    Ok(ollama.model(wanted).await.map(|model| {
        let mut provider = providers::new(ProviderKind::Openai, format!("{}/v1", ollama.url), None, env);
        // It runs here, whatever a hosted model of the same name costs.
        provider.prices.insert(model.clone(), Price::default());
        Choice { name: "ollama", provider, model, found: format!("Ollama answers at {}", ollama.url) }
    }))
}
