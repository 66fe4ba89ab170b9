use std::marker::PhantomData;

use muster_protocol::messages::{Fault, Request};
use tokio::sync::OwnedSemaphorePermit;

use crate::{codec, transport::Answer};

/// The way back to whoever sent a request. If it is dropped, they get `Fault::Unavailable`.
///
/// It counts against its subject's requests in flight, which bounds the mailbox that it waits in.
pub struct Responder<R: Request> {
    pending: Option<(Answer, OwnedSemaphorePermit)>,
    request: PhantomData<fn(R)>,
}

impl<R: Request> Responder<R> {
    pub(crate) fn new(answer: Answer, permit: OwnedSemaphorePermit) -> Self {
        Self { pending: Some((answer, permit)), request: PhantomData }
    }

    pub fn reply(mut self, result: Result<R::Reply, Fault>) {
        if let Some((answer, _permit)) = self.pending.take() {
            send::<R>(answer, result);
        }
    }
}

impl<R: Request> Drop for Responder<R> {
    fn drop(&mut self) {
        if let Some((answer, _permit)) = self.pending.take() {
            send::<R>(answer, Err(unavailable::<R>("the service stopped before it answered")));
        }
    }
}

pub(crate) fn send<R: Request>(answer: Answer, result: Result<R::Reply, Fault>) {
    if let Ok(reply) = codec::encode(&result).or_else(|fault| codec::encode(&Err::<R::Reply, _>(fault))) {
        answer(reply);
    }
}

pub(crate) fn unavailable<R: Request>(cause: &str) -> Fault {
    Fault::Unavailable(format!("{} is unavailable: {cause}", R::SUBJECT))
}
