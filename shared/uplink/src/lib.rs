//! A joined worker's way to the fleet: joining, and the relay's client.

mod access;
mod error;
mod joining;
mod link;
mod origin;
pub mod wire;

use std::sync::Arc;

pub use error::Error;
pub use joining::Join;
use link::Link;
use muster_bus::Bus;
use muster_models::Prompt;
use muster_protocol::{Lease, WorkerId, messages::Fault};
pub use origin::Origin;
use wire::{Call, CallOutcome, GetPrice, Pricing, Tool};

/// Every request waits for as long as the fleet is out of reach. The end of the run's lease is what stops it.
#[derive(Clone)]
pub struct Uplink {
    id: WorkerId,
    bus: Bus,
    link: Arc<Link>,
}

impl Uplink {
    pub fn id(&self) -> WorkerId {
        self.id
    }

    pub fn bus(&self) -> Bus {
        self.bus.clone()
    }

    /// Returns, with the reason, once the fleet has removed this worker or has become another release.
    pub async fn dismissed(&self) -> String {
        let mut dismissal = self.link.dismissal.subscribe();
        dismissal.wait_for(Option::is_some).await.ok().and_then(|why| why.clone()).unwrap_or_default()
    }

    /// The price of the model of the run's agent.
    pub async fn price(&self, lease: Lease) -> Result<Pricing, Fault> {
        self.link.insist(&GetPrice(lease)).await
    }

    /// Makes the call that the run has reserved. One that may have been made is never asked for again.
    pub async fn call(&self, lease: Lease, prompt: &Prompt<'_>) -> CallOutcome {
        let tools = prompt.tools.iter().map(|tool| Tool {
            name: tool.name.into(),
            description: tool.description.into(),
            parameters: tool.parameters.into(),
        });
        let call = Call {
            lease,
            system: prompt.system.into(),
            messages: prompt.messages.into(),
            tools: tools.collect(),
            max_tokens: prompt.max_tokens,
        };
        let lost = || muster_models::Error::passing("the connection to the relay was lost during the call").billed();
        match self.link.insist_with(&call, None).await {
            Ok(((), mut rest)) => rest.message::<CallOutcome>().await.unwrap_or_else(|_| Err(lost())),
            // An earlier attempt was admitted, and word of that was lost.
            Err(Fault::Conflict(_)) => Err(lost()),
            Err(stale @ Fault::Stale) => Err(muster_models::Error::passing(stale.to_string())),
            Err(refusal) => Err(muster_models::Error::fatal(refusal.to_string())),
        }
    }

    /// The repo of the lease, for `Mirrors::open_relayed`.
    pub fn origin(&self, lease: Lease) -> Origin {
        Origin { link: self.link.clone(), lease }
    }
}
