use std::{collections::BTreeMap, time::Duration};

use secrecy::SecretString;
use serde::Deserialize;

use crate::Price;

/// A model server. It holds a key, so it cannot be serialised and never crosses the bus.
#[derive(Clone, Debug)]
pub struct Provider {
    pub kind: ProviderKind,
    /// Up to and including `/v1`.
    pub base_url: String,
    /// The variable that the key comes from, for error messages.
    pub api_key_env: Option<String>,
    pub api_key: Option<SecretString>,
    /// By model; overrides the bundled table.
    pub prices: BTreeMap<String, Price>,
    /// How long a reply may stay silent before it is given up.
    pub idle_timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    Openai,
    Anthropic,
}
