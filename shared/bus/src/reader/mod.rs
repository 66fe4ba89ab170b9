//! Subscriptions to the subjects that guests publish on.
//!
//! The server passes on any bytes as a subject, an inbox or headers. The NATS client hangs up on those that it cannot
//! read, and so loses everyone else's messages. A reader has a connection of its own, on which it only listens, and
//! needs nothing of a message but its length.

mod frames;
mod wire;

use async_nats::Client;
pub use frames::Heard;
use frames::Op;
use tokio::time::{sleep, timeout};
use wire::{CONNECT_TIMEOUT, Wire};

use crate::{
    Backoff, Error, NatsLogin, Subscription,
    connection::{DISCONNECTED, despite_reloads},
};

pub struct Reader {
    pub login: NatsLogin,
    /// Knows the cluster's servers, and which of them are up.
    pub guide: Client,
    pub subject: String,
    /// Each message goes to only one of those who share the subject.
    pub shared: bool,
}

impl Reader {
    /// Returns once the server knows of the subscription, and reconnects for ever. `hear` must not block.
    pub async fn start(self, hear: impl Fn(Heard) + Send + Sync + 'static) -> Result<Subscription, Error> {
        let failed = |cause| Error::Subscribe { subject: self.subject.clone(), cause };
        let mut wire = despite_reloads(|| async { self.connect(&hear).await.map_err(failed) }).await?;
        Ok(Subscription::of_task(tokio::spawn(async move {
            let mut backoff = Backoff::default();
            loop {
                while until_pong(&mut wire, &hear).await.is_ok() {}
                // A server that still counts it in would give it a share of the messages.
                drop(wire);
                wire = loop {
                    sleep(backoff.fail()).await;
                    match self.connect(&hear).await {
                        Ok(wire) => break wire,
                        Err(cause) => tracing::debug!("NATS: cannot subscribe to {} again: {cause}", self.subject),
                    }
                };
            }
        })))
    }

    async fn connect(&self, hear: &impl Fn(Heard)) -> Result<Wire, String> {
        // The client does not answer while it is reconnecting.
        let servers = timeout(CONNECT_TIMEOUT, self.guide.server_pool()).await;
        let mut servers = servers.ok().and_then(Result::ok).ok_or(DISCONNECTED)?;
        servers.sort_by_key(|server| (server.failed_attempts, !server.did_connect));
        let mut failures = Vec::new();
        for server in servers {
            let subscribe = async {
                let mut wire = Wire::open(&server, &self.login).await?;
                wire.subscribe(&self.subject, self.shared).await?;
                until_pong(&mut wire, hear).await.map(|()| wire)
            };
            match subscribe.await {
                Ok(wire) => return Ok(wire),
                Err(cause) => failures.push(format!("{}:{}: {cause}", server.addr.host(), server.addr.port())),
            }
        }
        Err(failures.join("; "))
    }
}

/// The server works in order, so a pong says that it has taken all that came before the ping.
async fn until_pong(wire: &mut Wire, hear: &impl Fn(Heard)) -> std::io::Result<()> {
    loop {
        match wire.next().await? {
            Op::Message(message) => hear(message),
            Op::Ping => wire.send("PONG").await?,
            Op::Pong => return Ok(()),
            Op::Refusal(why) => {
                tracing::warn!("NATS: {why}");
                return Err(std::io::Error::other(why));
            }
            Op::Info(_) | Op::Other => {}
        }
    }
}
