//! Calls to model providers, and what they cost. A call is one attempt: retrying is the caller's job.

mod endpoint;
mod error;
mod prices;
mod protocols;
mod refusal;
mod response;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use endpoint::Endpoint;
pub use error::{Error, ErrorKind};
use muster_protocol::{Charge, Message, Price, Provider, Reply, ToolSpec};
use prices::Tariff;
use protocols::{Protocol, Target};

#[derive(Clone, Copy, Debug)]
pub struct Prompt<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec<'a>],
    pub max_tokens: u64,
}

/// What an attempt is booked at: its usage, or `worst` where that is not known; and nothing if it was refused.
pub fn charge_for(outcome: &Result<Reply, Error>, worst: Charge, price: impl Fn(u64) -> Price) -> Option<Charge> {
    match outcome.as_ref().map(|reply| reply.usage) {
        Ok(Some(usage)) => Some(Charge { usage, cost: price(usage.all_input()).of(&usage), assumed: false, ..worst }),
        Err(Error { billed: false, .. }) => None,
        Ok(None) | Err(_) => Some(worst),
    }
}

/// The configured providers. Clones share their connections.
#[derive(Clone)]
pub struct Models {
    endpoints: Arc<BTreeMap<String, Arc<Endpoint>>>,
    /// Kept, since a model learns from its server's refusals how to ask.
    models: Arc<Mutex<HashMap<String, Model>>>,
}

impl Models {
    /// Does no I/O: TLS roots and the price table are loaded when they are first needed.
    pub fn new(providers: BTreeMap<String, Provider>) -> Self {
        let endpoints =
            providers.into_iter().map(|(name, provider)| (name.clone(), Arc::new(Endpoint::new(name, provider))));
        Self { endpoints: Arc::new(endpoints.collect()), models: Arc::default() }
    }

    /// The model's own name may hold more slashes.
    pub fn get(&self, provider_slash_model: &str) -> Result<Model, Error> {
        let mut models = self.models.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(model) = models.get(provider_slash_model) {
            return Ok(model.clone());
        }
        let model = self.resolve(provider_slash_model)?;
        models.insert(provider_slash_model.to_owned(), model.clone());
        Ok(model)
    }

    fn resolve(&self, full_name: &str) -> Result<Model, Error> {
        let Some((provider, name)) = full_name.split_once('/').filter(|(_, name)| !name.is_empty()) else {
            return Err(Error::fatal(format!("{full_name:?} does not name a model: write it as provider/model")));
        };
        let Some(endpoint) = self.endpoints.get(provider) else {
            let known: Vec<_> = self.endpoints.keys().collect();
            return Err(Error::fatal(format!(
                "model {full_name:?} needs the provider {provider:?}, which is not configured: \
                 add [providers.{provider}] to muster.toml, or use one of {known:?}"
            )));
        };
        let base = endpoint.base_url().map_err(|error| endpoint.sign(name, error))?;
        let protocol = protocols::select(endpoint.provider.kind, Target::new(provider, name, &base));
        Ok(Model(Arc::new(Resolved {
            name: name.to_owned(),
            url: endpoint::join(&base, protocol.path()),
            tariff: Tariff::new(endpoint, &base, name),
            endpoint: endpoint.clone(),
            protocol,
        })))
    }
}

#[derive(Clone)]
pub struct Model(Arc<Resolved>);

struct Resolved {
    name: String,
    url: reqwest::Url,
    endpoint: Arc<Endpoint>,
    protocol: Box<dyn Protocol>,
    tariff: Tariff,
}

impl Model {
    /// The rates of a call with this much input, cached input included. Zero if they are unknown.
    pub fn price(&self, input_tokens: u64) -> Price {
        self.0.tariff.price(input_tokens)
    }

    /// The rates of its dearest tier, which pay for a call of any size.
    pub fn dearest_price(&self) -> Price {
        let (small, large) = (self.price(1), self.price(u32::MAX.into()));
        Price {
            input: small.input.max(large.input),
            cache_read: small.cache_read.max(large.cache_read),
            cache_write: small.cache_write.max(large.cache_write),
            output: small.output.max(large.output),
        }
    }

    /// Its calls may cost money that no budget sees.
    pub fn is_unpriced(&self) -> bool {
        self.0.tariff.is_unknown()
    }

    pub async fn call(&self, prompt: &Prompt<'_>) -> Result<Reply, Error> {
        self.attempt(prompt).await.map_err(|error| self.0.endpoint.sign(&self.0.name, error))
    }

    async fn attempt(&self, prompt: &Prompt<'_>) -> Result<Reply, Error> {
        let Resolved { url, endpoint, protocol, .. } = &*self.0;
        let patience = endpoint.provider.idle_timeout;
        let response = endpoint.post(url, protocol.as_ref(), prompt).await?;
        if !response.status().is_success() {
            let refusal = response::refusal(response, patience).await;
            let mut error = refusal.explain(&endpoint.provider);
            if protocol.adapt(&refusal.body) {
                error.kind = ErrorKind::Passing { retry_after: Some(Duration::ZERO) };
            }
            return Err(error);
        }
        let reply = response::reply(response, protocol.decoder(), &endpoint.provider).await?;
        Ok(protocols::tidy(reply, prompt.messages))
    }
}
