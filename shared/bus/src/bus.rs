use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use muster_protocol::messages::{Fault, Hint, Request};
use tokio::{sync::Semaphore, time};

use crate::{
    Error, Responder, Subscription,
    backoff::Backoff,
    codec,
    local::Local,
    nats::Nats,
    responder::{send, unavailable},
    transport::{Listener, REQUEST_TIMEOUT, Server},
};

/// Unanswered requests that one subscription holds. Any more are refused as unavailable.
const IN_FLIGHT: usize = 4096;

#[derive(Clone)]
pub struct Bus(Transport);

#[derive(Clone)]
enum Transport {
    Local(Arc<Local>),
    Nats(Arc<Nats>),
}

impl Bus {
    pub fn in_process() -> Self {
        Self(Transport::Local(Arc::default()))
    }

    /// Connects, and from then on reconnects for ever. `url` may hold a user and password.
    pub async fn nats(url: &str, fleet: &str) -> Result<Self, Error> {
        Ok(Self(Transport::Nats(Arc::new(Nats::connect(url, token(fleet)?).await?))))
    }

    /// Makes one attempt. After `Fault::Unavailable`, the request may or may not have been carried out.
    pub async fn request<R: Request>(&self, request: &R) -> Result<R::Reply, Fault> {
        let request = codec::encode(request)?;
        let exchange = async {
            match &self.0 {
                Transport::Local(local) => local.request(R::SUBJECT, request).await,
                // Boxed, so that its size is not paid for by every future that awaits the bus.
                Transport::Nats(nats) => Box::pin(nats.request(R::SUBJECT, request)).await,
            }
        };
        match time::timeout(REQUEST_TIMEOUT, exchange).await {
            Ok(Ok(reply)) => codec::decode(&reply)?,
            Ok(Err(cause)) => Err(unavailable::<R>(&cause)),
            Err(_) => Err(unavailable::<R>(&format!("no answer came within {REQUEST_TIMEOUT:?}"))),
        }
    }

    /// Repeats a request for as long as it is unavailable, so it must be safe to carry out twice.
    pub async fn insist<R: Request>(&self, request: &R) -> Result<R::Reply, Fault> {
        let mut failures = 0;
        loop {
            match self.request(request).await {
                Err(Fault::Unavailable(cause)) if failures == 0 => tracing::warn!("{cause}; trying until it works"),
                Err(Fault::Unavailable(_)) => {}
                settled => return settled,
            }
            time::sleep(Backoff::pause_after(failures)).await;
            failures += 1;
        }
    }

    /// Answers requests from the moment it returns. Where several serve a subject, one of them gets each request.
    /// `handler` must not block: it passes the work to an actor or a task.
    pub async fn serve<R: Request>(
        &self,
        handler: impl Fn(R, Responder<R>) + Send + Sync + 'static,
    ) -> Result<Subscription, Error> {
        let permits = Arc::new(Semaphore::new(IN_FLIGHT));
        let server: Server = Arc::new(move |request, answer| {
            let Ok(permit) = permits.clone().try_acquire_owned() else {
                return send::<R>(answer, Err(unavailable::<R>("too many requests are waiting")));
            };
            let responder = Responder::new(answer, permit);
            match codec::decode(&request) {
                Ok(request) => contain(R::SUBJECT, || handler(request, responder)),
                Err(fault) => responder.reply(Err(fault)),
            }
        });
        match &self.0 {
            Transport::Local(local) => Ok(local.servers.add(R::SUBJECT.into(), server)),
            Transport::Nats(nats) => nats.serve(R::SUBJECT, server).await,
        }
    }

    /// Sends a hint to all who listen with the same `to`. It never blocks, and hints arrive in order or not at all.
    pub fn publish<H: Hint>(&self, to: Option<&str>, hint: &H) {
        match (subject::<H>(to), codec::encode(hint), &self.0) {
            (Ok(subject), Ok(hint), Transport::Local(local)) => local.publish(&subject, &hint),
            (Ok(subject), Ok(hint), Transport::Nats(nats)) => nats.publish(&subject, hint),
            (Err(cause), ..) => tracing::warn!("{} was not sent: {cause}", H::SUBJECT),
            (_, Err(cause), _) => tracing::warn!("{} was not sent: {cause}", H::SUBJECT),
        }
    }

    /// Hears hints from the moment it returns. `handler` must not block.
    pub async fn listen<H: Hint>(
        &self,
        to: Option<&str>,
        handler: impl Fn(H) + Send + Sync + 'static,
    ) -> Result<Subscription, Error> {
        let subject = subject::<H>(to)?;
        let listener: Listener = Arc::new(move |hint| match codec::decode(hint) {
            Ok(hint) => contain(H::SUBJECT, || handler(hint)),
            Err(cause) => tracing::warn!("{} was ignored: {cause}", H::SUBJECT),
        });
        match &self.0 {
            Transport::Local(local) => Ok(local.listeners.add(subject, listener)),
            Transport::Nats(nats) => nats.listen(&subject, listener).await,
        }
    }
}

fn subject<H: Hint>(to: Option<&str>) -> Result<String, Error> {
    Ok(match to {
        Some(to) => format!("{}.{}", H::SUBJECT, token(to)?),
        None => H::SUBJECT.into(),
    })
}

/// Refuses text that NATS would read as a wildcard or as several tokens.
fn token(text: &str) -> Result<&str, Error> {
    let plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    plain.then_some(text).ok_or_else(|| Error::Token(text.into()))
}

/// A handler's panic would otherwise end the sender in-process, and the subscription on NATS.
fn contain(subject: &str, handle: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(handle)).is_err() {
        tracing::error!("the handler of {subject} panicked");
    }
}
