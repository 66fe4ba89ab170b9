//! One connection to NATS.

use std::{sync::Arc, time::Duration};

use async_nats::{
    Client, ConnectOptions, Event, HeaderMap, Message, Request, RequestErrorKind, Subject, Subscriber,
    connection::State,
};
use bytes::Bytes;
use tokio::sync::Notify;

use crate::{
    Error, NatsLogin,
    backoff::Backoff,
    transport::{NO_RESPONDER, REQUEST_TIMEOUT},
};

pub const DISCONNECTED: &str = "the connection to NATS is down";
/// The client gives a link up after three such silences.
pub const PING_INTERVAL: Duration = Duration::from_secs(2);
const RETRIES: usize = 6;
pub const QUEUE_GROUP: &str = "muster";
/// A larger message would hold up the leases' renewals behind it, whatever the server allows.
const LARGEST_BYTES: usize = 1024 * 1024;

#[derive(Clone)]
pub struct Connection {
    pub client: Client,
    disconnected: Arc<Notify>,
    /// A subject that it may publish to, and that nobody serves.
    unserved: String,
}

impl Connection {
    pub async fn open(
        login: &NatsLogin,
        unserved: String,
        adjust: impl FnOnce(ConnectOptions) -> ConnectOptions,
    ) -> Result<Self, Error> {
        let addresses = login.addresses()?;
        let disconnected = Arc::new(Notify::new());
        let on_disconnect = disconnected.clone();
        let options = login
            .options()?
            .name("muster")
            .request_timeout(None)
            .ping_interval(PING_INTERVAL)
            .max_reconnects(None)
            .reconnect_delay_callback(|attempt| Backoff::default().pause_after(attempt.saturating_sub(1)))
            .event_callback(move |event| {
                if event == Event::Disconnected {
                    on_disconnect.notify_waiters();
                }
                log(&event);
                async {}
            });
        let client = adjust(options).connect(&addresses).await.map_err(|cause| {
            let servers: Vec<_> = addresses.iter().map(|at| format!("{}:{}", at.host(), at.port())).collect();
            Error::Connect { server: servers.join(", "), cause }
        })?;
        Ok(Self { client, disconnected, unserved })
    }

    pub fn is_up(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Returns when the link is down.
    pub async fn lost(&self) {
        let disconnected = self.disconnected.notified();
        if self.is_up() {
            disconnected.await;
        }
    }

    /// Gives up as soon as the connection does, since the reply is then lost.
    pub async fn exchange(&self, subject: String, request: Request) -> Result<Message, String> {
        tokio::select! {
            biased;
            () = self.lost() => Err(DISCONNECTED.into()),
            reply = self.client.send_request(subject, request) => reply.map_err(|error| match error.kind() {
                RequestErrorKind::NoResponders => NO_RESPONDER.into(),
                _ => error.to_string(),
            }),
        }
    }

    /// With `shared`, each message goes to only one of those who share the subject.
    ///
    /// Returns once the server knows of the subscription. The client's `flush` only empties its own buffer; but the
    /// server works in order, so its word that nobody serves a later request will do.
    pub async fn subscribe(&self, subject: String, shared: bool) -> Result<Subscriber, Error> {
        let subscribed = match shared {
            true => self.client.queue_subscribe(subject.clone(), QUEUE_GROUP.into()).await,
            false => self.client.subscribe(subject.clone()).await,
        };
        let failed = |cause| Error::Subscribe { subject: subject.clone(), cause };
        let subscriber = subscribed.map_err(|cause| failed(cause.to_string()))?;
        let confirm = || async {
            match self.exchange(self.unserved.clone(), Request::new().timeout(Some(REQUEST_TIMEOUT))).await {
                Err(cause) if cause != NO_RESPONDER => Err(failed(cause)),
                _ => Ok(()),
            }
        };
        despite_reloads(confirm).await.map(|()| subscriber)
    }

    /// The most bytes to send in one message.
    pub fn largest(&self) -> usize {
        self.client.max_payload().min(LARGEST_BYTES)
    }

    pub async fn reply(&self, inbox: Subject, headers: HeaderMap, payload: Bytes) {
        if let Err(cause) = self.client.publish_with_headers(inbox, headers, payload).await {
            tracing::warn!("a reply was not sent: {cause}");
        }
    }
}

/// Tries a few times, since a server that reloads its users hangs up on whoever is in the middle of connecting.
pub async fn despite_reloads<T, F: Future<Output = Result<T, Error>>>(attempt: impl Fn() -> F) -> Result<T, Error> {
    for failures in 0..RETRIES {
        if let Ok(done) = attempt().await {
            return Ok(done);
        }
        tokio::time::sleep(Backoff::default().pause_after(failures)).await;
    }
    attempt().await
}

fn log(event: &Event) {
    match event {
        Event::SlowConsumer(_) | Event::ServerError(_) => tracing::warn!("NATS: {event}"),
        _ => tracing::debug!("NATS: {event}"),
    }
}

pub fn header(name: &'static str, value: &str) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(name, value);
    headers
}

pub fn value<'a>(message: &'a Message, name: &'static str) -> Option<&'a str> {
    Some(message.headers.as_ref()?.get(name)?.as_str())
}

/// No encoded reply is empty: an empty one is a refusal.
pub fn unless_refused(reply: Bytes) -> Result<Bytes, String> {
    if reply.is_empty() { Err(NO_RESPONDER.into()) } else { Ok(reply) }
}
