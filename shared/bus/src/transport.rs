//! What the typed bus and its two transports share. A transport moves bytes, and knows no types.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::{sync::oneshot, task::JoinHandle};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
pub const NO_RESPONDER: &str = "no service is answering";

/// Carries one reply back.
pub type Answer = Box<dyn FnOnce(Bytes) + Send + Sync>;
pub type Server = Arc<dyn Fn(Bytes, Answer) + Send + Sync>;
pub type Listener = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// Hands a request to a server in this process.
pub fn ask(server: &Server, request: Bytes) -> oneshot::Receiver<Bytes> {
    let (sender, reply) = oneshot::channel();
    server(request, Box::new(|bytes| drop(sender.send(bytes))));
    reply
}

/// Keeps a handler subscribed until it is dropped.
#[must_use = "a subscription ends when it is dropped"]
pub struct Subscription(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Subscription {
    pub(crate) fn ended_by(end: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(end)))
    }

    pub(crate) fn of_task(task: JoinHandle<()>) -> Self {
        Self::ended_by(move || task.abort())
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if let Some(end) = self.0.take() {
            end();
        }
    }
}
