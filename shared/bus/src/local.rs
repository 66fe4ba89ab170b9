//! The in-process transport: the sender calls the handler itself.

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError, RwLock},
};

use bytes::Bytes;
use muster_protocol::WorkerId;
use tokio::sync::oneshot;

use crate::transport::{Listener, NO_RESPONDER, Server, Service, Subscription};

#[derive(Default)]
pub struct Local {
    servers: Arc<Handlers<Server>>,
    servers_of_workers: Arc<Handlers<Server>>,
    pub listeners: Arc<Handlers<Listener>>,
}

impl Local {
    pub async fn request(&self, sender: Option<WorkerId>, subject: &str, request: Bytes) -> Result<Bytes, String> {
        let servers = if sender.is_some() { &self.servers_of_workers } else { &self.servers };
        let (answer, reply) = oneshot::channel();
        servers.newest(subject).ok_or(NO_RESPONDER)?(sender, request, Box::new(|bytes| drop(answer.send(bytes))));
        reply.await.map_err(|_| NO_RESPONDER.into())
    }

    pub fn serve(&self, service: Service, server: Server) -> Subscription {
        let workers = service.for_workers.then(|| self.servers_of_workers.add(service.subject.into(), server.clone()));
        let services = self.servers.add(service.subject.into(), server);
        Subscription::ended_by(move || drop((workers, services)))
    }
}

/// By subject. Each list is replaced whole, so that no lock is held while a handler runs.
pub struct Handlers<H>(RwLock<HashMap<String, Arc<[H]>>>);

impl<H> Default for Handlers<H> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<F: ?Sized + Send + Sync + 'static> Handlers<Arc<F>> {
    pub fn add(self: &Arc<Self>, subject: String, handler: Arc<F>) -> Subscription {
        self.change(&subject, |list| list.push(handler.clone()));
        let handlers = self.clone();
        Subscription::ended_by(move || {
            handlers.change(&subject, |list| list.retain(|other| !Arc::ptr_eq(other, &handler)));
        })
    }

    pub fn newest(&self, subject: &str) -> Option<Arc<F>> {
        self.of(subject)?.last().cloned()
    }

    fn of(&self, subject: &str) -> Option<Arc<[Arc<F>]>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(subject).cloned()
    }

    fn change(&self, subject: &str, change: impl FnOnce(&mut Vec<Arc<F>>)) {
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let mut list = all.remove(subject).unwrap_or_default().to_vec();
        change(&mut list);
        if !list.is_empty() {
            all.insert(subject.into(), list.into());
        }
    }
}

impl Handlers<Listener> {
    pub fn tell(&self, subject: &str, hint: &[u8]) {
        for listener in self.of(subject).unwrap_or_default().iter() {
            listener(hint);
        }
    }
}
