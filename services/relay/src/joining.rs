//! Lets workers in, and carries their large requests to the bus.

use bytes::Bytes;
use muster_bus::Guest;
use muster_protocol::{
    Bearer, Enrolment, Sponsor,
    messages::{Enrol, Fault},
};
use muster_uplink::wire::{Bulk, Hello, Welcome};

use crate::exchange::{Caller, Serve, Visit};

impl Serve for Hello {
    async fn serve(self, Visit { caller, .. }: &mut Visit) -> Result<Welcome, Fault> {
        let relay = &caller.relay;
        let Enrolment { id, digest, .. } = enrolment(caller, self).await?;
        let login = relay.gate.admit(Guest::Worker(id)).await.map_err(|error| match error {
            muster_bus::Error::Closed(why) => Fault::Invalid(why),
            error => Fault::Unavailable(error.to_string()),
        })?;
        let tunnelled = relay.gate.tunnel().is_some();
        Ok(Welcome { id, fleet: relay.fleet.clone(), credential: digest, login, tunnelled })
    }
}

async fn enrolment(caller: &Caller, Hello { name, ephemeral, credential }: Hello) -> Result<Enrolment, Fault> {
    let sponsor = match &caller.bearer {
        None => Sponsor::Deployment,
        // `exchange` lets only a join token get this far.
        Some(Bearer::Token(token)) => Sponsor::Token(token.id),
        Some(Bearer::Worker(enrolment)) if enrolment.name == name => return Ok(enrolment.clone()),
        Some(Bearer::Worker(Enrolment { name: owner, .. })) => {
            return Err(Fault::Denied(format!("the credential is {owner}'s; {name} needs a join token of its own")));
        }
    };
    caller.relay.ask(&Enrol { name, digest: credential, sponsor, ephemeral }).await
}

impl Serve for Bulk {
    async fn serve(self, Visit { caller, .. }: &mut Visit) -> Result<Bytes, Fault> {
        caller.relay.bus.forward(caller.worker()?.id, &self.subject, self.request).await
    }
}
