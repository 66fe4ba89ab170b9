//! The shell round the books: takes commands off the bus, commits them in batches, then answers and acts.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use muster_bus::{Bus, Subscription};
use muster_protocol::messages::{
    Abandon, AddComment, ApproveTask, Attend, CancelTask, Commit, CreateTask, Decide, Fault, GetRoster, Leave, OpenRun,
    PutAgent, PutRepo, RemoveAgent, RemoveRepo, Renew, Request, RetryTask, UpdateTask,
};
use muster_store::Store;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::task::JoinHandle;

use crate::{
    Settings,
    books::{Books, Effects},
    queries,
    transitions::{Advance, Error, Sweep, Transition},
};

const SWEEP_EVERY: Duration = Duration::from_secs(1);
/// Keeps a transaction short, and its pulse small.
const LARGEST_BATCH: usize = 512;

#[derive(Clone)]
pub struct Coordinator {
    pub bus: Bus,
    pub settings: Arc<Settings>,
}

pub enum Message {
    Command(Box<dyn Command>),
    /// Sent to itself with a batch's first command, so it arrives behind everything that was waiting.
    Commit,
}

pub struct State {
    store: Store,
    /// Dropped when a transaction fails, and read afresh for the next.
    books: Option<Books>,
    batch: Vec<Box<dyn Command>>,
    subscriptions: Vec<Subscription>,
    sweeper: JoinHandle<()>,
}

impl Actor for Coordinator {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, _: ()) -> Result<State, ActorProcessingErr> {
        let store = Store::open(&self.settings.database).await?;
        let books = Books::open(&store, self.settings.clone()).await?;
        let mut subscriptions = queries::serve(&self.bus, &store, &self.settings).await?;
        macro_rules! accept {
            ($($request:ty),*) => { $(subscriptions.push(self.accept::<$request>(myself.clone()).await?);)* };
        }
        accept!(CreateTask, UpdateTask, CancelTask, RetryTask, ApproveTask, AddComment, Attend);
        accept!(PutAgent, RemoveAgent, PutRepo, RemoveRepo, GetRoster);
        accept!(Renew, Leave, OpenRun, Commit, Abandon);

        submit(&myself, Sweep, drop);
        let sweeper = myself.send_interval(SWEEP_EVERY, || command(Sweep, drop));
        Ok(State { store, books: Some(books), batch: Vec::new(), subscriptions, sweeper })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Command(command) => {
                if state.batch.is_empty() {
                    myself.cast(Message::Commit).map_err(|error| error.to_string())?;
                }
                state.batch.push(command);
                if state.batch.len() >= LARGEST_BATCH {
                    self.commit(&myself, state).await;
                }
            }
            Message::Commit if state.batch.is_empty() => {}
            Message::Commit => self.commit(&myself, state).await,
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        state.sweeper.abort();
        state.subscriptions.clear();
        state.books = None;
        state.store.close().await;
        Ok(())
    }
}

impl Coordinator {
    async fn accept<R>(&self, myself: ActorRef<Message>) -> Result<Subscription, muster_bus::Error>
    where
        R: Request + Transition<Output = R::Reply>,
    {
        self.bus.serve(move |request: R, responder| submit(&myself, request, |reply| responder.reply(reply))).await
    }

    async fn commit(&self, myself: &ActorRef<Message>, state: &mut State) {
        let mut batch = std::mem::take(&mut state.batch);
        let was_working = state.books.is_some();
        match self.transact(state, &mut batch).await {
            Ok(effects) => {
                if !was_working {
                    tracing::info!("the database works again");
                }
                batch.into_iter().for_each(|command| command.answer(None));
                self.act(myself, effects);
            }
            Err(error) => {
                if was_working {
                    tracing::error!("{error}");
                }
                let fault = Fault::from(error);
                batch.into_iter().for_each(|command| command.answer(Some(fault.clone())));
            }
        }
    }

    async fn transact(&self, state: &mut State, batch: &mut [Box<dyn Command>]) -> muster_store::Result<Effects> {
        let mut books = match state.books.take() {
            Some(books) => books,
            None => Books::open(&state.store, self.settings.clone()).await?,
        };
        books.begin().await?;
        for command in batch {
            command.apply(&mut books).await?;
        }
        books.dispatch().await?;
        let effects = books.commit().await?;
        state.books = Some(books);
        Ok(effects)
    }

    fn act(&self, myself: &ActorRef<Message>, effects: Effects) {
        for (session, orders) in &effects.orders {
            self.bus.publish(Some(&session.to_string()), orders);
        }
        if let Some(pulse) = &effects.pulse {
            self.bus.publish(None, pulse);
        }
        for situation in effects.undecided {
            let (bus, myself) = (self.bus.clone(), myself.clone());
            tokio::spawn(async move {
                let (task, version) = (situation.task.id, situation.task.version);
                // With no answer, the sweep asks again.
                if let Ok(decision) = bus.request(&Decide(situation)).await {
                    submit(&myself, Advance { task, version, decision }, drop);
                }
            });
        }
    }
}

/// A transition with somewhere to send its reply.
pub trait Command: Send {
    fn apply<'a>(&'a mut self, books: &'a mut Books) -> BoxFuture<'a, muster_store::Result<()>>;

    /// Replies; with `failure`, if the transaction was lost.
    fn answer(self: Box<Self>, failure: Option<Fault>);
}

struct Pending<T: Transition, F> {
    transition: Option<T>,
    reply: Option<Result<T::Output, Fault>>,
    respond: F,
}

impl<T: Transition, F: FnOnce(Result<T::Output, Fault>) + Send> Command for Pending<T, F> {
    fn apply<'a>(&'a mut self, books: &'a mut Books) -> BoxFuture<'a, muster_store::Result<()>> {
        Box::pin(async {
            let Some(transition) = self.transition.take() else { return Ok(()) };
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

fn command<T: Transition>(transition: T, respond: impl FnOnce(Result<T::Output, Fault>) + Send + 'static) -> Message {
    Message::Command(Box::new(Pending { transition: Some(transition), reply: None, respond }))
}

/// If the actor has stopped, the command is dropped, which tells its sender to try again.
fn submit<T: Transition>(
    actor: &ActorRef<Message>,
    transition: T,
    respond: impl FnOnce(Result<T::Output, Fault>) + Send + 'static,
) {
    let _ = actor.cast(command(transition, respond));
}
