//! What the typed bus and its transports share. A transport moves bytes, and knows no types.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use muster_protocol::WorkerId;
use tokio::task::JoinHandle;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
pub const NO_RESPONDER: &str = "no service is answering";
/// A message past this size is bulk data, which a joined worker passes over HTTP.
pub const BULK_BYTES: usize = 256 * 1024;

/// Carries one reply back.
pub type Answer = Box<dyn FnOnce(Bytes) + Send + Sync>;
/// Takes a request, and the joined worker that sent it, if one did.
pub type Server = Arc<dyn Fn(Option<WorkerId>, Bytes, Answer) + Send + Sync>;
pub type Listener = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// How a subject's requests are served.
#[derive(Clone, Copy)]
pub struct Service {
    pub subject: &'static str,
    pub for_workers: bool,
    /// It takes every request, in place of a share, and never says that it is unavailable.
    pub alone: bool,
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
