//! The `[providers.NAME]` tables.

use std::{collections::BTreeMap, time::Duration};

use muster_protocol::{Price, Provider, ProviderKind};
use url::Url;

use crate::{
    env::Env,
    value::{Mistake, Value},
};

const KEYS: &[&str] = &["kind", "base_url", "api_key_env", "prices", "idle_timeout"];
const KINDS: &[(&str, ProviderKind)] = &[("openai", ProviderKind::Openai), ("anthropic", ProviderKind::Anthropic)];
const ROUTES: &[&str] = &["/chat/completions", "/messages"];
/// Reasoning models and local ones are silent for long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5 * 60);

pub fn read(value: &Value, env: Env) -> Result<Provider, Mistake> {
    let table = value.table(KEYS)?;
    let kind = table.need("kind", |value| value.choice(KINDS))?;
    let named_variable = table.get("api_key_env", |value| value.text(variable))?;
    // The maker's key is sent unasked only to the maker.
    let (url, variable) = match table.get("base_url", |value| value.text(base_url))? {
        Some(url) => (url, named_variable),
        None => (makers_url(kind).into(), named_variable.or(Some(makers_variable(kind).into()))),
    };
    let prices = table.get("prices", Value::any_table)?.unwrap_or_default();
    Ok(Provider {
        prices: prices.each(|model, value| Ok((model.to_owned(), price(value)?)))?,
        idle_timeout: table.get("idle_timeout", Value::duration)?.unwrap_or(IDLE_TIMEOUT),
        ..new(kind, url, variable, env)
    })
}

pub fn new(kind: ProviderKind, base_url: String, api_key_env: Option<String>, env: Env) -> Provider {
    let api_key = api_key_env.as_deref().and_then(|name| env.text(name)).map(Into::into);
    Provider { kind, base_url, api_key_env, api_key, prices: BTreeMap::new(), idle_timeout: IDLE_TIMEOUT }
}

pub fn makers_url(kind: ProviderKind) -> &'static str {
    match kind {
        ProviderKind::Openai => "https://api.openai.com/v1",
        ProviderKind::Anthropic => "https://api.anthropic.com/v1",
    }
}

pub fn makers_variable(kind: ProviderKind) -> &'static str {
    match kind {
        ProviderKind::Openai => "OPENAI_API_KEY",
        ProviderKind::Anthropic => "ANTHROPIC_API_KEY",
    }
}

/// Routes are appended to it, and errors show it, so it has no query and no credentials.
pub fn base_url(text: &str) -> Result<String, String> {
    let bare = |url: &Url| {
        url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none()
    };
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && bare(&url) => {
            let route = ROUTES.iter().find(|route| url.path().trim_end_matches('/').ends_with(*route));
            let url = url.as_str().trim_end_matches('/');
            match route {
                Some(route) => {
                    Err(format!("must not end in {route}, which Muster adds: write {:?}", url.trim_end_matches(route)))
                }
                None => Ok(url.into()),
            }
        }
        _ => Err("must be an http:// or https:// URL with no password or query".into()),
    }
}

fn variable(text: &str) -> Result<String, String> {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        Ok(text.into())
    } else {
        Err("must be the name of an environment variable, such as \"OPENAI_API_KEY\", and not the key itself".into())
    }
}

fn price(value: &Value) -> Result<Price, Mistake> {
    let keys = ["input", "output", "cache_read", "cache_write"];
    let table = value.table(&keys).map_err(|mistake| Mistake {
        problem: format!("{}. A model's name that has a dot goes in quotes", mistake.problem),
        ..mistake
    })?;
    let input = table.need("input", Value::usd)?;
    Ok(Price {
        input,
        output: table.need("output", Value::usd)?,
        cache_read: table.get("cache_read", Value::usd)?.unwrap_or(input),
        cache_write: table.get("cache_write", Value::usd)?.unwrap_or(input),
    })
}
