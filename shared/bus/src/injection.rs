//! JSON requests from outside the fleet.

use std::sync::Arc;

use async_nats::HeaderMap;
use bytes::Bytes;
use tokio::sync::Semaphore;

use crate::{Error, Subscription, nats::Nats, reader::Heard, subjects::INJECTORS_INBOX};

const AT_ONCE: usize = 64;
/// What may wait for its turn. Any more is dropped, as NATS does to a slow subscriber.
const WAITING_BYTES: usize = 64 * 1024 * 1024;
/// What a waiting request takes besides itself.
const OVERHEAD_BYTES: usize = 2048;

pub struct Injected {
    /// Without `muster.FLEET.`.
    pub subject: String,
    /// Its `Nats-Msg-Id`, or why its headers cannot be read.
    pub id: Result<Option<String>, &'static str>,
    pub payload: Bytes,
}

pub async fn serve<F: Future<Output = Bytes> + Send + 'static>(
    nats: Arc<Nats>,
    subject: &str,
    handler: impl Fn(Injected) -> F + Send + Sync + 'static,
) -> Result<Subscription, Error> {
    let reader = nats.reader(nats.subjects.full(subject), true);
    let (handler, room, turns) =
        (Arc::new(handler), Arc::new(Semaphore::new(WAITING_BYTES)), Arc::new(Semaphore::new(AT_ONCE)));
    let take_in = move |request: Heard| {
        let size = u32::try_from(request.size() + OVERHEAD_BYTES).unwrap_or(u32::MAX);
        let Ok(held) = room.clone().try_acquire_many_owned(size) else {
            return tracing::warn!("an injected message was dropped: too many are waiting");
        };
        let (nats, handler, turns) = (nats.clone(), handler.clone(), turns.clone());
        tokio::spawn(async move {
            let _held = (held, turns.acquire().await);
            let reply = handler(read(&nats, &request)).await;
            if let Some(inbox) = request.inbox.filter(|inbox| inbox.starts_with(INJECTORS_INBOX)) {
                nats.connection.reply(inbox, HeaderMap::new(), reply).await;
            }
        });
    };
    reader.start(take_in).await
}

fn read(nats: &Nats, request: &Heard) -> Injected {
    Injected {
        subject: nats.subjects.short(&request.subject).into(),
        id: request.header("Nats-Msg-Id").map(|id| id.map(String::from)),
        payload: request.payload.clone(),
    }
}
