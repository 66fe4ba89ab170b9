//! A joined worker's transport: small messages over NATS, as its own user, and bulk data over HTTP.

use std::{sync::Arc, time::Duration};

use async_nats::{Request, Subscriber};
use bytes::Bytes;
use futures::{StreamExt, future::BoxFuture};
use muster_protocol::{WorkerId, messages::Reach};
use tokio::{sync::watch, time};

use crate::{
    Error, NatsLogin,
    backoff::Backoff,
    connection::{Connection, DISCONNECTED, unless_refused, value},
    local::Handlers,
    subjects::{self, Subjects},
    transport::{BULK_BYTES, Listener, REQUEST_TIMEOUT, Subscription},
};

/// On an empty reply: the real one is bulk data, so ask again over HTTP.
pub const TOO_LARGE: &str = "Muster-Too-Large";
/// How long a request waits for a link that is being made.
const LINK_PATIENCE: Duration = Duration::from_secs(2);

/// A worker's way to the fleet's relay. An error is its cause, in words.
pub trait JoinedAccess: Send + Sync + 'static {
    /// Called for each connection, since a login may be short-lived.
    fn login(&self) -> impl Future<Output = Result<NatsLogin, String>> + Send;

    /// Takes an encoded request to `Bus::forward`, and brings back what that gives.
    fn bulk(&self, subject: &str, request: Bytes) -> impl Future<Output = Result<Bytes, String>> + Send;
}

type Bulk = Box<dyn Fn(&'static str, Bytes) -> BoxFuture<'static, Result<Bytes, String>> + Send + Sync>;

pub struct Joined {
    id: WorkerId,
    subjects: Subjects,
    bulk: Bulk,
    connection: watch::Receiver<Option<Connection>>,
    listeners: Arc<Handlers<Listener>>,
    _linking: Subscription,
}

impl Joined {
    pub fn start(id: WorkerId, subjects: Subjects, access: impl JoinedAccess) -> Self {
        let (access, listeners) = (Arc::new(access), Arc::<Handlers<Listener>>::default());
        let (current, connection) = watch::channel(None);
        let link =
            Link { id, subjects: subjects.clone(), access: access.clone(), listeners: listeners.clone(), current };
        let bulk: Bulk = Box::new(move |subject, request| {
            let access = access.clone();
            Box::pin(async move { access.bulk(subject, request).await })
        });
        Self { id, subjects, bulk, connection, listeners, _linking: Subscription::of_task(tokio::spawn(link.keep())) }
    }

    pub async fn request(&self, subject: &'static str, reach: Reach, request: Bytes) -> Result<Bytes, String> {
        if reach == Reach::Workers && request.len() <= BULK_BYTES {
            let connection = self.connected().await.ok_or(DISCONNECTED)?;
            if request.len() <= connection.largest() {
                let message = Request::new().payload(request.clone());
                let reply = connection.exchange(self.subjects.sent_by(self.id, subject), message).await?;
                if value(&reply, TOO_LARGE).is_none() {
                    return unless_refused(reply.payload);
                }
            }
        }
        (self.bulk)(subject, request).await
    }

    pub fn listen(&self, subject: String, listener: Listener) -> Result<Subscription, Error> {
        if subject != subjects::orders(self.id) {
            return Err(Error::NotForWorkers(subject));
        }
        Ok(self.listeners.add(subject, listener))
    }

    async fn connected(&self) -> Option<Connection> {
        let mut connection = self.connection.clone();
        time::timeout(LINK_PATIENCE, connection.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }
}

struct Link<A> {
    id: WorkerId,
    subjects: Subjects,
    access: Arc<A>,
    listeners: Arc<Handlers<Listener>>,
    current: watch::Sender<Option<Connection>>,
}

impl<A: JoinedAccess> Link<A> {
    async fn keep(self) {
        let (mut backoff, mut last_cause) = (Backoff::default(), None);
        loop {
            let attempt = time::timeout(REQUEST_TIMEOUT, self.connect()).await;
            match attempt.unwrap_or_else(|_| Err(format!("no answer came within {REQUEST_TIMEOUT:?}"))) {
                Ok((connection, orders)) => {
                    if last_cause.take().is_some() {
                        tracing::info!("reached the fleet again");
                    }
                    self.hold(connection, orders).await;
                }
                Err(cause) if last_cause.as_ref() == Some(&cause) => {}
                Err(cause) => {
                    tracing::warn!("cannot reach the fleet, and will keep trying: {}", last_cause.insert(cause))
                }
            }
            time::sleep(backoff.fail()).await;
        }
    }

    async fn connect(&self) -> Result<(Connection, Subscriber), String> {
        let login = self.access.login().await?;
        let connect = async {
            // The client must not go on trying a login that has ended. It needs an attempt for each server, though.
            let connection = Connection::open(&login, self.subjects.sent_by(self.id, "nobody"), |options| {
                let options = options.custom_inbox_prefix(self.subjects.inbox_of(self.id));
                options.max_reconnects(login.urls.len()).ignore_discovered_servers()
            })
            .await?;
            let orders = connection.subscribe(self.subjects.full(subjects::orders(self.id)), false).await?;
            Ok((connection, orders))
        };
        connect.await.map_err(|cause: Error| cause.to_string())
    }

    async fn hold(&self, connection: Connection, mut orders: Subscriber) {
        self.current.send_replace(Some(connection.clone()));
        let hear = async {
            while let Some(hint) = orders.next().await {
                self.listeners.tell(self.subjects.short(&hint.subject), &hint.payload);
            }
        };
        tokio::select! {
            () = hear => {}
            () = connection.lost() => {}
        }
        self.current.send_replace(None);
    }
}
