//! JSON requests from outside the fleet.

use std::sync::Arc;

use async_nats::{HeaderMap, Message};
use bytes::Bytes;
use futures::StreamExt;
use tokio::sync::Semaphore;

use crate::{Error, Subscription, connection::value, nats::Nats, subjects::INJECTORS_INBOX};

const AT_ONCE: usize = 64;
/// What may wait for its turn. Any more is dropped, as NATS does to a slow subscriber.
const WAITING_BYTES: usize = 64 * 1024 * 1024;
/// What a waiting request takes besides itself.
const OVERHEAD_BYTES: usize = 2048;

pub struct Injected {
    /// Without `muster.FLEET.`.
    pub subject: String,
    /// Its `Nats-Msg-Id`.
    pub id: Option<String>,
    pub payload: Bytes,
}

pub async fn serve<F: Future<Output = Bytes> + Send + 'static>(
    nats: Arc<Nats>,
    subject: &str,
    handler: impl Fn(Injected) -> F + Send + Sync + 'static,
) -> Result<Subscription, Error> {
    let mut requests = nats.connect_apart().await?.subscribe(nats.subjects.full(subject), true).await?;
    let (handler, room, turns) =
        (Arc::new(handler), Arc::new(Semaphore::new(WAITING_BYTES)), Arc::new(Semaphore::new(AT_ONCE)));
    Ok(Subscription::of_task(tokio::spawn(async move {
        while let Some(request) = requests.next().await {
            let size = u32::try_from(request.length + OVERHEAD_BYTES).unwrap_or(u32::MAX);
            let Ok(held) = room.clone().try_acquire_many_owned(size) else {
                tracing::warn!("an injected message was dropped: too many are waiting");
                continue;
            };
            let (nats, handler, turns) = (nats.clone(), handler.clone(), turns.clone());
            tokio::spawn(async move {
                let _held = (held, turns.acquire().await);
                let reply = handler(read(&nats, &request)).await;
                if let Some(inbox) = request.reply.filter(|inbox| inbox.starts_with(INJECTORS_INBOX)) {
                    nats.connection.reply(inbox, HeaderMap::new(), reply).await;
                }
            });
        }
    })))
}

fn read(nats: &Nats, request: &Message) -> Injected {
    Injected {
        subject: nats.subjects.short(&request.subject).into(),
        id: value(request, "Nats-Msg-Id").map(String::from),
        payload: request.payload.clone(),
    }
}
