use std::marker::PhantomData;

use muster_protocol::{
    WorkerId,
    messages::{Fault, Request},
};
use tokio::sync::OwnedSemaphorePermit;

use crate::{codec, transport::Answer};

/// The way back to whoever sent a request. If it is dropped, they get `Fault::Unavailable`: at once, or, from
/// `Bus::serve_alone` over NATS, when they have waited in vain.
///
/// It counts against its subject's requests in flight, which bounds the mailbox that it waits in.
pub struct Responder<R: Request> {
    answer: Option<Answer>,
    sender: Option<WorkerId>,
    alone: bool,
    permit: Option<OwnedSemaphorePermit>,
    request: PhantomData<fn(R)>,
}

impl<R: Request> Responder<R> {
    /// Without a permit, the request is refused.
    pub(crate) fn admit(
        answer: Answer,
        sender: Option<WorkerId>,
        alone: bool,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Option<Self> {
        Some(Self { answer: Some(answer), sender, alone, permit, request: PhantomData })
            .filter(|responder| responder.permit.is_some())
    }

    /// The joined worker that sent the request, as NATS or the relay has checked. `None` is one of the services.
    pub fn sender(&self) -> Option<WorkerId> {
        self.sender
    }

    pub fn reply(mut self, result: Result<R::Reply, Fault>) {
        self.send(result);
    }

    fn send(&mut self, result: Result<R::Reply, Fault>) {
        let Some(answer) = self.answer.take() else { return };
        if let Ok(reply) = codec::encode(&result).or_else(|fault| codec::encode(&Err::<R::Reply, _>(fault))) {
            answer(reply);
        }
    }
}

impl<R: Request> Drop for Responder<R> {
    fn drop(&mut self) {
        if self.answer.is_some() && !self.alone {
            let cause = match self.permit {
                Some(_) => "the service stopped before it answered",
                None => "too many requests are waiting",
            };
            self.send(Err(unavailable(R::SUBJECT, cause)));
        }
    }
}

pub(crate) fn unavailable(subject: &str, cause: &str) -> Fault {
    Fault::Unavailable(format!("{subject} is unavailable: {cause}"))
}
