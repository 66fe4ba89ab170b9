//! A transition of any kind, with somewhere to send its reply.

use futures::future::BoxFuture;
use muster_protocol::{WorkerId, messages::Fault};

use crate::{
    books::Books,
    transitions::{Error, Transition},
};

pub trait Command: Send {
    fn apply<'a>(&'a mut self, books: &'a mut Books) -> BoxFuture<'a, muster_store::Result<()>>;

    /// Replies; with `failure`, if the transaction was lost.
    fn answer(self: Box<Self>, failure: Option<Fault>);
}

/// `sender` is the joined worker that asks, if one does.
pub fn command<T: Transition>(
    transition: T,
    sender: Option<WorkerId>,
    respond: impl FnOnce(Result<T::Output, Fault>) + Send + 'static,
) -> Box<dyn Command> {
    Box::new(Pending { transition: Some(transition), sender, reply: None, respond })
}

struct Pending<T: Transition, F> {
    transition: Option<T>,
    sender: Option<WorkerId>,
    reply: Option<Result<T::Output, Fault>>,
    respond: F,
}

impl<T: Transition, F: FnOnce(Result<T::Output, Fault>) + Send> Command for Pending<T, F> {
    fn apply<'a>(&'a mut self, books: &'a mut Books) -> BoxFuture<'a, muster_store::Result<()>> {
        Box::pin(async {
            let Some(transition) = self.transition.take() else { return Ok(()) };
            books.sender = self.sender;
            self.reply = Some(match transition.apply(books).await {
                Ok(reply) => Ok(reply),
                Err(Error::Refused(fault)) => Err(fault),
                Err(Error::Store(error)) => return Err(error),
            });
            Ok(())
        })
    }

    fn answer(self: Box<Self>, failure: Option<Fault>) {
        if let Some(reply) = failure.map(Err).or(self.reply) {
            (self.respond)(reply);
        }
    }
}
