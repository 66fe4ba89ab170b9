//! What is valid in a configuration, and yet will not work as it is meant to.

use std::path::PathBuf;

use muster_protocol::{Agent, Repo, role};
use url::Url;

use crate::Config;

impl Config {
    /// Each says what is wrong and what to do.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.about_providers();
        warnings.extend(self.about_the_team());
        warnings.extend(self.repos.iter().filter_map(about_repo));
        warnings
    }

    fn about_providers(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (name, provider) in &self.providers {
            let models = self.agents.iter().filter_map(|agent| agent.model.split_once('/'));
            let used: Vec<_> = models.filter(|(owner, _)| owner == name).map(|(_, model)| model).collect();
            if let Some(variable) = &provider.api_key_env
                && provider.api_key.is_none()
                && !used.is_empty()
            {
                warnings
                    .push(format!("{variable} is not set, so calls to the provider {name} fail. Set it to the key"));
            }
            warnings.extend(provider.prices.keys().filter(|model| !used.contains(&model.as_str())).map(|model| {
                format!(
                    "`providers.{name}.prices` has {model:?}, which no agent here uses. The key must be what follows \
                     \"{name}/\" in an agent's `model`"
                )
            }));
        }
        warnings
    }

    fn about_the_team(&self) -> impl Iterator<Item = String> {
        let has = |role| self.agents.iter().any(|agent| agent.role == role);
        let needs = [
            (role::ORCHESTRATOR, has(role::ORCHESTRATOR), "a goal cannot be planned"),
            (role::IMPLEMENTER, self.agents.iter().any(Agent::takes_parts), "nobody can do a goal's parts"),
            (role::REVIEWER, has(role::REVIEWER), "work on a repo is refused"),
        ];
        needs.into_iter().filter(|(_, is_met, _)| !is_met && !self.agents.is_empty()).map(|(role, _, outcome)| {
            format!("The team has no {role}, so {outcome}. Add an agent with role = \"{role}\"")
        })
    }
}

fn about_repo(Repo { name, url, .. }: &Repo) -> Option<String> {
    let path = if url.starts_with("file://") { Url::parse(url).ok()?.to_file_path().ok()? } else { PathBuf::from(url) };
    (path.is_absolute() && !path.exists())
        .then(|| format!("The repo {name} is at {}, which does not exist. Correct `repos.{name}.url`", path.display()))
}
