//! The services' NATS transport.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use async_nats::{Client, ConnectOptions, HeaderMap, Message, Request, Subject};
use bytes::Bytes;
use futures::{StreamExt, stream};
use muster_protocol::WorkerId;
use tokio::{
    runtime::Handle,
    sync::{Mutex, mpsc},
};

use crate::{
    Error, NatsLogin,
    connection::{Connection, header, unless_refused},
    joined::TOO_LARGE,
    local::Handlers,
    parcels::{self, Parcels},
    reader::{Heard, Reader},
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
    hints: mpsc::Sender<(String, Bytes)>,
    servers: Arc<Handlers<Server>>,
    intakes: Mutex<HashMap<&'static str, Weak<Subscription>>>,
    parcels: Parcels,
}

impl Nats {
    pub async fn connect(login: &NatsLogin, subjects: Subjects) -> Result<Self, Error> {
        let own_inbox = |options: ConnectOptions| options.custom_inbox_prefix(subjects.full("inbox"));
        let connection = Connection::open(login, subjects.full("nobody"), own_inbox).await?;
        let parcels = Parcels::open(connection.clone(), &subjects).await?;
        let (hints, waiting) = mpsc::channel(WAITING_HINTS);
        tokio::spawn(send_hints(connection.client.clone(), waiting));
        Ok(Self {
            connection,
            subjects,
            login: login.clone(),
            hints,
            servers: Arc::default(),
            intakes: Mutex::default(),
            parcels,
        })
    }

    /// The only way to hear a subject that guests can publish on.
    pub fn reader(&self, subject: String, shared: bool) -> Reader {
        Reader { login: self.login.clone(), guide: self.connection.client.clone(), subject, shared }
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
        server: impl Fn() -> Option<Server> + Clone + Send + Sync + 'static,
    ) -> Result<Subscription, Error> {
        let mut routes = vec![(Route::Service, self.subjects.full(subject))];
        let mut of_workers = None;
        if for_workers {
            routes.push((Route::Relay, self.subjects.relayed_for("*", subject)));
            let (nats, server) = (self.clone(), server.clone());
            let take_in = move |Heard { subject, inbox, payload, .. }| {
                if let Some((server, sender, answer)) = nats.admit(Route::Worker, &subject, inbox, server()) {
                    server(sender, payload, answer);
                }
            };
            of_workers = Some(self.reader(self.subjects.sent_by("*", subject), !alone).start(take_in).await?);
        }
        let mut requests = stream::SelectAll::new();
        for (route, subject) in routes {
            requests.push(self.connection.subscribe(subject, !alone).await?.map(move |request| (route, request)));
        }
        let nats = self.clone();
        Ok(Subscription::of_task(tokio::spawn(async move {
            let _of_workers = of_workers;
            while let Some((route, request)) = requests.next().await {
                nats.take_in(route, request, server());
            }
        })))
    }

    fn take_in(self: &Arc<Self>, route: Route, request: Message, server: Option<Server>) {
        let Some((server, sender, answer)) = self.admit(route, &request.subject, request.reply.clone(), server) else {
            return;
        };
        let Some(note) = parcels::note(&request) else { return server(sender, request.payload, answer) };
        let connection = self.connection.clone();
        tokio::spawn(async move {
            match parcels::pull(&connection, &note).await {
                Ok(request) => server(sender, request, answer),
                Err(cause) => tracing::debug!("a request on {} did not arrive whole: {cause}", request.subject),
            }
        });
    }

    /// Ignores a request that cannot be answered, and refuses one that nobody serves.
    fn admit(
        self: &Arc<Self>,
        route: Route,
        subject: &str,
        inbox: Option<Subject>,
        server: Option<Server>,
    ) -> Option<(Server, Option<WorkerId>, Answer)> {
        let Some((sender, inbox)) = inbox.and_then(|inbox| self.origin(route, subject, inbox)) else {
            tracing::debug!("a request on {subject:?} was ignored: it names no inbox of its sender");
            return None;
        };
        let (nats, runtime) = (self.clone(), Handle::current());
        let answer: Answer = Box::new(move |reply| drop(runtime.spawn(nats.reply(route, inbox, reply))));
        let Some(server) = server else {
            answer(Bytes::new());
            return None;
        };
        Some((server, sender, answer))
    }

    /// NATS lets a client ask for its reply on any subject. A worker could thus have a service publish for it.
    fn origin(&self, route: Route, subject: &str, inbox: Subject) -> Option<(Option<WorkerId>, Subject)> {
        if route == Route::Service {
            return Some((None, inbox));
        }
        let worker = self.subjects.sender(subject)?;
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

async fn send_hints(client: Client, mut waiting: mpsc::Receiver<(String, Bytes)>) {
    while let Some((subject, hint)) = waiting.recv().await {
        if let Err(cause) = client.publish(subject, hint).await {
            tracing::warn!("a hint was not sent: {cause}");
        }
    }
}
