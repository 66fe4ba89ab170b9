//! Messages between services that are too large for NATS. The sender keeps the parcel and sends a note of it, and the
//! receiver pulls it a chunk at a time, so that neither the server nor the receiver is flooded.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_nats::{HeaderMap, Message, Request};
use bytes::Bytes;
use futures::StreamExt;
use muster_protocol::limits::MESSAGE_BYTES;
use tokio::{sync::oneshot, time::timeout};
use uuid::Uuid;

use crate::{
    Error,
    connection::{Connection, header, value},
    subjects::Subjects,
    transport::{REQUEST_TIMEOUT, Subscription},
};

/// On an empty message: the parcel's size, and the subject under which each offset gives a chunk.
const NOTE: &str = "Muster-Parcel";

struct Parcel {
    bytes: Bytes,
    /// Dropped when the last chunk has gone.
    unfinished: Option<oneshot::Sender<()>>,
}

/// By subject.
#[derive(Clone, Default)]
struct Shelf(Arc<Mutex<HashMap<String, Parcel>>>);

impl Shelf {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Parcel>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn chunk(&self, subject: &str, most: usize) -> Option<Bytes> {
        let (subject, offset) = subject.rsplit_once('.')?;
        let (mut shelf, start) = (self.lock(), offset.parse().ok()?);
        let parcel = shelf.get_mut(subject)?;
        let left = parcel.bytes.len().checked_sub(start)?;
        parcel.unfinished.take_if(|_| left <= most);
        Some(parcel.bytes.slice(start..start + left.min(most)))
    }
}

/// Keeps a parcel on offer until it is dropped.
pub struct Offer {
    pub note: HeaderMap,
    finished: oneshot::Receiver<()>,
    _shelved: Subscription,
}

impl Offer {
    /// Keeps it until it has been pulled once, or nobody can still be waiting for it.
    pub async fn until_pulled(mut self) {
        let _ = timeout(REQUEST_TIMEOUT, &mut self.finished).await;
    }
}

pub struct Parcels {
    address: String,
    shelf: Shelf,
    _serving: Subscription,
}

impl Parcels {
    pub async fn open(connection: Connection, subjects: &Subjects) -> Result<Self, Error> {
        let address = subjects.full(format_args!("parcel.{}", Uuid::new_v4().simple()));
        let mut pulls = connection.subscribe(format!("{address}.*.*"), false).await?;
        let shelf = Shelf::default();
        let served = shelf.clone();
        let serving = tokio::spawn(async move {
            while let Some(pull) = pulls.next().await {
                let Some(inbox) = pull.reply else { continue };
                let chunk = served.chunk(&pull.subject, connection.largest());
                connection.reply(inbox, HeaderMap::new(), chunk.unwrap_or_default()).await;
            }
        });
        Ok(Self { address, shelf, _serving: Subscription::of_task(serving) })
    }

    pub fn offer(&self, bytes: Bytes) -> Offer {
        let subject = format!("{}.{}", self.address, Uuid::new_v4().simple());
        let note = header(NOTE, &format!("{} {subject}", bytes.len()));
        let (shelf, (unfinished, finished)) = (self.shelf.clone(), oneshot::channel());
        shelf.lock().insert(subject.clone(), Parcel { bytes, unfinished: Some(unfinished) });
        Offer { note, finished, _shelved: Subscription::ended_by(move || drop(shelf.lock().remove(&subject))) }
    }
}

pub fn note(message: &Message) -> Option<String> {
    value(message, NOTE).map(String::from)
}

pub async fn pull(connection: &Connection, note: &str) -> Result<Bytes, String> {
    let read = note.split_once(' ').and_then(|(size, subject)| Some((size.parse().ok()?, subject)));
    let (size, subject) = read
        .filter(|(size, _)| *size <= MESSAGE_BYTES)
        .ok_or_else(|| format!("a large message is not within the limit of {MESSAGE_BYTES} bytes"))?;
    let mut bytes = Vec::with_capacity(size);
    while bytes.len() < size {
        let request = Request::new().timeout(Some(REQUEST_TIMEOUT));
        let chunk = connection.exchange(format!("{subject}.{}", bytes.len()), request).await?.payload;
        if chunk.is_empty() {
            return Err("a large message was withdrawn before all of it had passed".into());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}
