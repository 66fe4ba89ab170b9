//! How a worker reaches models and repos: itself, or through the relay.

use muster_agent::{Halt, Mind};
use muster_git::Mirror;
use muster_models::{Error, Model, Models, Prompt};
use muster_protocol::{Lease, Price, Reply, Repo};
use muster_uplink::{Uplink, wire::Pricing};

use crate::Host;

pub enum Upstream {
    Direct(Models),
    Relay(Uplink),
}

pub enum Reached<'a> {
    Direct(Model),
    Relayed { uplink: &'a Uplink, lease: Lease, price: Pricing },
}

impl Host {
    pub async fn model(&self, name: &str, lease: Lease) -> Result<Reached<'_>, Halt> {
        Ok(match &self.settings.upstream {
            Upstream::Direct(models) => Reached::Direct(models.get(name)?),
            Upstream::Relay(uplink) => Reached::Relayed { price: uplink.price(lease).await?, uplink, lease },
        })
    }

    pub async fn mirror(&self, repo: &Repo, lease: Lease) -> muster_git::Result<Mirror> {
        match &self.settings.upstream {
            Upstream::Direct(_) => self.mirrors.open(&repo.url).await,
            Upstream::Relay(uplink) => self.mirrors.open_relayed(&repo.name, uplink.origin(lease)).await,
        }
    }
}

impl Reached<'_> {
    /// Its calls may cost money that no budget sees.
    pub fn is_unpriced(&self) -> bool {
        match self {
            Self::Direct(model) => model.is_unpriced(),
            Self::Relayed { price, .. } => price.is_unknown,
        }
    }
}

impl Mind for Reached<'_> {
    fn price(&self, input_tokens: u64) -> Price {
        match self {
            Self::Direct(model) => model.price(input_tokens),
            Self::Relayed { price, .. } => price.dearest,
        }
    }

    async fn call(&self, prompt: &Prompt<'_>) -> Result<Reply, Error> {
        match self {
            Self::Direct(model) => model.call(prompt).await,
            Self::Relayed { uplink, lease, .. } => Box::pin(uplink.call(*lease, prompt)).await,
        }
    }
}
