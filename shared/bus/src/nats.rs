//! The NATS transport. What does not fit in a NATS message goes through the responder's [`Door`].

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use async_nats::{
    Client, ConnectOptions, Event, HeaderMap, Message, RequestErrorKind, ServerAddr, Subject, Subscriber,
    connection::State,
};
use bytes::Bytes;
use futures::StreamExt;
use percent_encoding::percent_decode_str;
use tokio::{
    runtime::Handle,
    sync::{Mutex, Notify, mpsc},
};

use crate::{
    Error,
    backoff::Backoff,
    door::{Door, Ticket, Visitor},
    local::Handlers,
    transport::{Listener, NO_RESPONDER, REQUEST_TIMEOUT, Server, Subscription},
};

/// On an empty request: asks for a URL to post the real one to.
const WANTS_URL: &str = "Muster-Wants-Url";
/// On an empty reply: where to post the request, or to fetch the reply. Without it, an empty reply is a refusal.
const URL: &str = "Muster-Url";
const QUEUE_GROUP: &str = "muster";
const WAITING_HINTS: usize = 8192;
/// Longer than a supervisor waits before a restart.
const HANDOVER: Duration = Duration::from_secs(3);
const DISCONNECTED: &str = "the connection to NATS is down";

pub struct Nats {
    client: Client,
    prefix: String,
    hints: mpsc::Sender<(String, Bytes)>,
    disconnected: Arc<Notify>,
    servers: Arc<Handlers<Server>>,
    intakes: Mutex<HashMap<&'static str, Weak<Subscription>>>,
    door: Door,
    visitor: Visitor,
}

impl Nats {
    pub async fn connect(url: &str, fleet: &str) -> Result<Self, Error> {
        let address: ServerAddr = url.parse().map_err(Error::Url)?;
        let server = format!("{}:{}", address.host(), address.port());
        let prefix = format!("muster.{fleet}.");
        let disconnected = Arc::new(Notify::new());
        let on_disconnect = disconnected.clone();
        let client = credentials(&address)
            .name("muster")
            .custom_inbox_prefix(format!("{prefix}inbox"))
            .request_timeout(None)
            .max_reconnects(None)
            .reconnect_delay_callback(|attempt| Backoff::pause_after(attempt.saturating_sub(1)))
            .event_callback(move |event| {
                if event == Event::Disconnected {
                    on_disconnect.notify_waiters();
                }
                log(&event);
                async {}
            })
            .connect(address)
            .await
            .map_err(|cause| Error::Connect { server, cause })?;
        let (hints, waiting) = mpsc::channel(WAITING_HINTS);
        tokio::spawn(send_hints(client.clone(), waiting));
        Ok(Self {
            client,
            prefix,
            hints,
            disconnected,
            servers: Arc::default(),
            intakes: Mutex::default(),
            door: Door::default(),
            visitor: Visitor::default(),
        })
    }

    pub async fn request(&self, subject: &str, request: Bytes) -> Result<Bytes, String> {
        let (message, too_large) = if request.len() > self.client.max_payload() {
            (async_nats::Request::new().headers(header(WANTS_URL, "yes")), request)
        } else {
            (async_nats::Request::new().payload(request), Bytes::new())
        };
        let reply = self.exchange(self.full(subject), message).await?;
        match value(&reply, URL) {
            Some(url) => self.visitor.redeem(url, too_large).await,
            None if reply.payload.is_empty() => Err(NO_RESPONDER.into()),
            None => Ok(reply.payload),
        }
    }

    /// Unsubscribing loses the requests that are on their way, and their senders would wait out the time-out. So
    /// the subject's intake outlasts its last server for a while: it refuses requests, until another takes it over.
    pub async fn serve(self: &Arc<Self>, subject: &'static str, server: Server) -> Result<Subscription, Error> {
        let serving = self.servers.add(subject.into(), server);
        let (intake, runtime) = (self.intake(subject).await?, Handle::current());
        Ok(Subscription::ended_by(move || {
            drop(serving);
            runtime.spawn(async move {
                tokio::time::sleep(HANDOVER).await;
                drop(intake);
            });
        }))
    }

    pub fn publish(&self, subject: &str, hint: Bytes) {
        if self.hints.try_send((self.full(subject), hint)).is_err() {
            tracing::debug!("{subject} was not sent: too many hints are waiting for NATS");
        }
    }

    pub async fn listen(&self, subject: &str, listener: Listener) -> Result<Subscription, Error> {
        let mut hints = self.confirm(subject, self.client.subscribe(self.full(subject)).await).await?;
        Ok(Subscription::of_task(tokio::spawn(async move {
            while let Some(hint) = hints.next().await {
                listener(&hint.payload);
            }
        })))
    }

    fn full(&self, subject: &str) -> String {
        format!("{}{subject}", self.prefix)
    }

    /// This connection's one NATS subscription to a subject's requests.
    async fn intake(self: &Arc<Self>, subject: &'static str) -> Result<Arc<Subscription>, Error> {
        let mut intakes = self.intakes.lock().await;
        if let Some(intake) = intakes.get(subject).and_then(Weak::upgrade) {
            return Ok(intake);
        }
        let subscribed = self.client.queue_subscribe(self.full(subject), QUEUE_GROUP.into()).await;
        let requests = self.confirm(subject, subscribed).await?;
        let intake = Arc::new(Subscription::of_task(tokio::spawn(self.clone().take_in(subject, requests))));
        intakes.insert(subject, Arc::downgrade(&intake));
        Ok(intake)
    }

    async fn take_in(self: Arc<Self>, subject: &str, mut requests: Subscriber) {
        while let Some(request) = requests.next().await {
            let wants_url = value(&request, WANTS_URL).is_some();
            let Some(inbox) = request.reply else { continue };
            match self.servers.newest(subject) {
                None => self.clone().reply(inbox, Bytes::new()).await,
                Some(server) if wants_url => self.send_url(inbox, Ticket::Request(server)).await,
                Some(server) => {
                    let (nats, runtime) = (self.clone(), Handle::current());
                    server(request.payload, Box::new(move |reply| drop(runtime.spawn(nats.reply(inbox, reply)))));
                }
            }
        }
    }

    /// Gives up as soon as the connection does, since the reply is then lost.
    async fn exchange(&self, subject: String, request: async_nats::Request) -> Result<Message, String> {
        let disconnected = self.disconnected.notified();
        if self.client.connection_state() != State::Connected {
            return Err(DISCONNECTED.into());
        }
        tokio::select! {
            () = disconnected => Err(DISCONNECTED.into()),
            reply = self.client.send_request(subject, request) => reply.map_err(|error| match error.kind() {
                RequestErrorKind::NoResponders => NO_RESPONDER.into(),
                _ => error.to_string(),
            }),
        }
    }

    /// Waits until the server knows of a subscription. The client's `flush` only empties its own buffer; but the
    /// server works in order, so its word that nobody serves a later request will do.
    async fn confirm(
        &self,
        subject: &str,
        subscribed: Result<Subscriber, async_nats::SubscribeError>,
    ) -> Result<Subscriber, Error> {
        let failed = |cause| Error::Subscribe { subject: self.full(subject), cause };
        let subscriber = subscribed.map_err(|cause| failed(cause.to_string()))?;
        let probe = async_nats::Request::new().timeout(Some(REQUEST_TIMEOUT));
        match self.exchange(self.client.new_inbox(), probe).await {
            Err(cause) if cause != NO_RESPONDER => Err(failed(cause)),
            _ => Ok(subscriber),
        }
    }

    async fn reply(self: Arc<Self>, inbox: Subject, reply: Bytes) {
        if reply.len() > self.client.max_payload() {
            self.send_url(inbox, Ticket::Reply(reply)).await;
        } else if let Err(cause) = self.client.publish(inbox, reply).await {
            tracing::warn!("a reply was not sent: {cause}");
        }
    }

    async fn send_url(&self, inbox: Subject, ticket: Ticket) {
        let sent = async {
            let url = self.door.issue(ticket).await?;
            self.client.publish_with_headers(inbox, header(URL, &url), Bytes::new()).await?;
            Ok::<_, async_nats::Error>(())
        };
        if let Err(cause) = sent.await {
            tracing::warn!("a large message cannot be passed over HTTP: {cause}");
        }
    }
}

/// The client takes no credentials from the URL by itself.
fn credentials(address: &ServerAddr) -> ConnectOptions {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    match (address.username(), address.password()) {
        (Some(user), Some(password)) => ConnectOptions::with_user_and_password(decode(user), decode(password)),
        (Some(token), None) => ConnectOptions::with_token(decode(token)),
        (None, _) => ConnectOptions::new(),
    }
}

fn log(event: &Event) {
    match event {
        Event::SlowConsumer(_) | Event::ServerError(_) => tracing::warn!("NATS: {event}"),
        _ => tracing::debug!("NATS: {event}"),
    }
}

async fn send_hints(client: Client, mut waiting: mpsc::Receiver<(String, Bytes)>) {
    while let Some((subject, hint)) = waiting.recv().await {
        if let Err(cause) = client.publish(subject, hint).await {
            tracing::warn!("a hint was not sent: {cause}");
        }
    }
}

fn header(name: &'static str, value: &str) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(name, value);
    headers
}

fn value<'a>(message: &'a Message, name: &'static str) -> Option<&'a str> {
    Some(message.headers.as_ref()?.get(name)?.as_str())
}
