//! The services' NATS transport.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use async_nats::{Client, HeaderMap, Message, Request, Subject};
use bytes::Bytes;
use futures::{StreamExt, stream};
use muster_protocol::WorkerId;
use tokio::{
    runtime::Handle,
    sync::{Mutex, OnceCell, mpsc},
};

use crate::{
    Error, NatsLogin,
    connection::{Connection, despite_reloads, header, unless_refused},
    joined::TOO_LARGE,
    local::Handlers,
    parcels::{self, Parcels},
    subjects::Subjects,
    transport::{Answer, BULK_BYTES, Listener, Server, Service, Subscription},
};

const WAITING_HINTS: usize = 8192;
/// Longer than a supervisor waits before a restart.
const HANDOVER: Duration = Duration::from_secs(3);

/// How a request has come.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    Service,
    Relay,
    /// Nothing in it can be trusted but its subject, which the server has checked.
    Worker,
}

pub struct Nats {
    pub connection: Connection,
    pub subjects: Subjects,
    login: NatsLogin,
    for_workers: OnceCell<Connection>,
    hints: mpsc::Sender<(String, Bytes)>,
    servers: Arc<Handlers<Server>>,
    intakes: Mutex<HashMap<&'static str, Weak<Subscription>>>,
    parcels: Parcels,
}

impl Nats {
    pub async fn connect(login: &NatsLogin, subjects: Subjects) -> Result<Self, Error> {
        let connection = open(login, &subjects).await?;
        let parcels = Parcels::open(connection.clone(), &subjects).await?;
        let (hints, waiting) = mpsc::channel(WAITING_HINTS);
        tokio::spawn(send_hints(connection.client.clone(), waiting));
        Ok(Self {
            connection,
            subjects,
            login: login.clone(),
            for_workers: OnceCell::new(),
            hints,
            servers: Arc::default(),
            intakes: Mutex::default(),
            parcels,
        })
    }

    /// Another connection, to hear guests on. The client hangs up on a message whose headers it cannot read, and
    /// that must cost the services nothing.
    pub async fn connect_apart(&self) -> Result<Connection, Error> {
        despite_reloads(|| open(&self.login, &self.subjects)).await
    }

    pub async fn request(&self, sender: Option<WorkerId>, subject: &str, request: Bytes) -> Result<Bytes, String> {
        let subject = match sender {
            Some(worker) => self.subjects.relayed_for(worker, subject),
            None => self.subjects.full(subject),
        };
        let reply = if request.len() > self.connection.largest() {
            let offer = self.parcels.offer(request);
            self.connection.exchange(subject, Request::new().headers(offer.note.clone())).await?
        } else {
            self.connection.exchange(subject, Request::new().payload(request)).await?
        };
        match parcels::note(&reply) {
            Some(note) => parcels::pull(&self.connection, &note).await,
            None => unless_refused(reply.payload),
        }
    }

    /// Unsubscribing loses the requests that are on their way, and their senders would wait out the time-out. So a
    /// shared subject's intake outlasts its last server for a while: it refuses requests, until another takes it over.
    pub async fn serve(self: &Arc<Self>, service: Service, server: Server) -> Result<Subscription, Error> {
        if service.alone {
            return self.intake(service, move || Some(server.clone())).await;
        }
        let serving = self.servers.add(service.subject.into(), server);
        let (intake, runtime) = (self.shared_intake(service).await?, Handle::current());
        Ok(Subscription::ended_by(move || {
            drop(serving);
            runtime.spawn(async move {
                tokio::time::sleep(HANDOVER).await;
                drop(intake);
            });
        }))
    }

    pub fn publish(&self, subject: &str, hint: Bytes) {
        if self.hints.try_send((self.subjects.full(subject), hint)).is_err() {
            tracing::debug!("{subject} was not sent: too many hints are waiting for NATS");
        }
    }

    pub async fn listen(&self, subject: &str, listener: Listener) -> Result<Subscription, Error> {
        let mut hints = self.connection.subscribe(self.subjects.full(subject), false).await?;
        Ok(Subscription::of_task(tokio::spawn(async move {
            while let Some(hint) = hints.next().await {
                listener(&hint.payload);
            }
        })))
    }

    /// This connection's one share of a subject's requests.
    async fn shared_intake(self: &Arc<Self>, service: Service) -> Result<Arc<Subscription>, Error> {
        let mut intakes = self.intakes.lock().await;
        if let Some(intake) = intakes.get(service.subject).and_then(Weak::upgrade) {
            return Ok(intake);
        }
        let servers = self.servers.clone();
        let intake = Arc::new(self.intake(service, move || servers.newest(service.subject)).await?);
        intakes.insert(service.subject, Arc::downgrade(&intake));
        Ok(intake)
    }

    async fn intake(
        self: &Arc<Self>,
        Service { subject, for_workers, alone }: Service,
        server: impl Fn() -> Option<Server> + Send + 'static,
    ) -> Result<Subscription, Error> {
        let mut routes = vec![(Route::Service, &self.connection, self.subjects.full(subject))];
        if for_workers {
            let apart = self.for_workers.get_or_try_init(|| self.connect_apart()).await?;
            routes.push((Route::Relay, &self.connection, self.subjects.relayed_for("*", subject)));
            routes.push((Route::Worker, apart, self.subjects.sent_by("*", subject)));
        }
        let mut requests = stream::SelectAll::new();
        for (route, connection, subject) in routes {
            requests.push(connection.subscribe(subject, !alone).await?.map(move |request| (route, request)));
        }
        let nats = self.clone();
        Ok(Subscription::of_task(tokio::spawn(async move {
            while let Some((route, request)) = requests.next().await {
                nats.take_in(route, request, server());
            }
        })))
    }

    fn take_in(self: &Arc<Self>, route: Route, request: Message, server: Option<Server>) {
        let Some((sender, inbox)) = self.origin(route, &request) else {
            return tracing::debug!("a request on {:?} was ignored: it names no inbox of its sender", request.subject);
        };
        let (nats, runtime) = (self.clone(), Handle::current());
        let answer: Answer = Box::new(move |reply| drop(runtime.spawn(nats.reply(route, inbox, reply))));
        let Some(server) = server else { return answer(Bytes::new()) };
        let Some(note) = parcels::note(&request).filter(|_| route != Route::Worker) else {
            return server(sender, request.payload, answer);
        };
        let connection = self.connection.clone();
        tokio::spawn(async move {
            match parcels::pull(&connection, &note).await {
                Ok(request) => server(sender, request, answer),
                Err(cause) => tracing::debug!("a request on {} did not arrive whole: {cause}", request.subject),
            }
        });
    }

    /// NATS lets a client ask for its reply on any subject. A worker could thus have a service publish for it.
    fn origin(&self, route: Route, request: &Message) -> Option<(Option<WorkerId>, Subject)> {
        let inbox = request.reply.clone()?;
        if route == Route::Service {
            return Some((None, inbox));
        }
        let worker = self.subjects.sender(&request.subject)?;
        let is_own = || inbox.strip_prefix(&self.subjects.inbox_of(worker)).is_some_and(|rest| rest.starts_with('.'));
        (route == Route::Relay || is_own()).then_some((Some(worker), inbox))
    }

    async fn reply(self: Arc<Self>, route: Route, inbox: Subject, reply: Bytes) {
        let most = self.connection.largest();
        if route == Route::Worker && reply.len() > most.min(BULK_BYTES) {
            self.connection.reply(inbox, header(TOO_LARGE, "yes"), Bytes::new()).await;
        } else if reply.len() > most {
            let offer = self.parcels.offer(reply);
            self.connection.reply(inbox, offer.note.clone(), Bytes::new()).await;
            offer.until_pulled().await;
        } else {
            self.connection.reply(inbox, HeaderMap::new(), reply).await;
        }
    }
}

async fn open(login: &NatsLogin, subjects: &Subjects) -> Result<Connection, Error> {
    Connection::open(login, subjects.full("nobody"), |options| options.custom_inbox_prefix(subjects.full("inbox")))
        .await
}

async fn send_hints(client: Client, mut waiting: mpsc::Receiver<(String, Bytes)>) {
    while let Some((subject, hint)) = waiting.recv().await {
        if let Err(cause) = client.publish(subject, hint).await {
            tracing::warn!("a hint was not sent: {cause}");
        }
    }
}
