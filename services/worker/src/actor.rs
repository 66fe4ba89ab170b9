//! Keeps the session alive, and one supervised actor for each lease.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use muster_bus::Subscription;
use muster_protocol::{
    Lease, SessionId, WorkerInfo,
    messages::{Abandon, Fault, Leave, Orders, Renew, Renewed},
};
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::time::{Instant, timeout};

use crate::{Host, runs};

/// How often to knock until a coordinator has answered, and said how long a lease is.
const FIRST_PACE: Duration = Duration::from_millis(250);
const RENEWALS_PER_LEASE: u32 = 4;
/// The share of a lease that the worker counts on. The rest allows for a slow stop and for clocks that differ in rate.
const TRUSTED_SHARE: f64 = 0.9;
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Worker(pub Arc<Host>);

pub enum Message {
    Renew,
    Renewed { session: SessionId, asked: Instant, reply: Result<Renewed, Fault> },
    Orders(SessionId, Orders),
    CheckExpiry,
}

pub struct State {
    session: Session,
    pace: Duration,
}

struct Session {
    id: SessionId,
    /// Absent until the first renewal.
    trusted_until: Option<Instant>,
    runs: HashMap<Lease, ActorCell>,
    leases: HashMap<ActorId, Lease>,
    _orders: Subscription,
}

impl Actor for Worker {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, _: ()) -> Result<State, ActorProcessingErr> {
        tokio::spawn(remove_all(self.folders()));
        myself.cast(Message::Renew).map_err(|error| error.to_string())?;
        Ok(State { session: self.new_session(&myself).await?, pace: FIRST_PACE })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Renew => {
                myself.send_after(state.pace, || Message::Renew);
                self.renew(&myself, &state.session);
            }
            Message::Renewed { session, .. } | Message::Orders(session, _) if session != state.session.id => {}
            Message::Renewed { asked, reply: Ok(Renewed { valid_for, orders }), .. } => {
                let until = asked + valid_for.mul_f64(TRUSTED_SHARE);
                state.pace = valid_for / RENEWALS_PER_LEASE;
                state.session.trusted_until = state.session.trusted_until.max(Some(until));
                myself.send_after(until - Instant::now(), || Message::CheckExpiry);
                self.obey(&myself, &mut state.session, orders).await?;
            }
            Message::Renewed { reply: Err(Fault::Stale), .. } => self.start_over(&myself, state).await?,
            Message::Renewed { reply: Err(fault), .. } => tracing::debug!("the leases were not renewed: {fault}"),
            Message::Orders(_, orders) => self.obey(&myself, &mut state.session, orders).await?,
            Message::CheckExpiry if state.session.trusted_until.is_some_and(|until| until <= Instant::now()) => {
                self.start_over(&myself, state).await?;
            }
            Message::CheckExpiry => {}
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let (run, crash) = match event {
            SupervisionEvent::ActorTerminated(run, ..) => (run, None),
            SupervisionEvent::ActorFailed(run, cause) => (run, Some(cause)),
            _ => return Ok(()),
        };
        let Some(lease) = state.session.leases.remove(&run.get_id()) else { return Ok(()) };
        state.session.runs.remove(&lease);
        if let Some(cause) = crash {
            tracing::error!("run {} crashed: {cause}", lease.run);
            let bus = self.0.bus.clone();
            tokio::spawn(async move { bus.insist(&Abandon(lease)).await });
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        for run in state.session.runs.values() {
            let _ = run.kill_and_wait(Some(FAREWELL_TIMEOUT)).await;
        }
        // If this is lost, the leases simply expire.
        let _ = timeout(FAREWELL_TIMEOUT, self.0.bus.request(&Leave(state.session.id))).await;
        Ok(())
    }
}

impl Worker {
    async fn new_session(&self, myself: &ActorRef<Message>) -> Result<Session, muster_bus::Error> {
        let (id, myself) = (SessionId::generate(), myself.clone());
        let hear = move |orders| drop(myself.cast(Message::Orders(id, orders)));
        let _orders = self.0.bus.listen(Some(&id.to_string()), hear).await?;
        Ok(Session { id, trusted_until: None, runs: HashMap::new(), leases: HashMap::new(), _orders })
    }

    /// Stops every run, since another worker may be given it, and joins again under a new session.
    async fn start_over(&self, myself: &ActorRef<Message>, state: &mut State) -> Result<(), muster_bus::Error> {
        tracing::warn!(
            "the worker could not keep its leases; its {} runs resume from their last steps",
            state.session.runs.len()
        );
        state.session.runs.values().for_each(ActorCell::kill);
        *state = State { session: self.new_session(myself).await?, pace: FIRST_PACE };
        Ok(())
    }

    /// In a task of its own, so that a slow answer delays neither the next renewal nor the expiry.
    fn renew(&self, myself: &ActorRef<Message>, session: &Session) {
        let (host, myself, asked) = (self.0.clone(), myself.clone(), Instant::now());
        let (name, slots) = (host.settings.name.clone(), host.settings.slots);
        let worker = WorkerInfo { name, session: session.id, slots, labels: Default::default() };
        let renew = Renew { worker, held: session.runs.keys().copied().collect() };
        tokio::spawn(async move {
            let reply = host.bus.request(&renew).await;
            let _ = myself.cast(Message::Renewed { session: renew.worker.session, asked, reply });
        });
    }

    async fn obey(
        &self,
        myself: &ActorRef<Message>,
        session: &mut Session,
        orders: Orders,
    ) -> Result<(), ActorProcessingErr> {
        orders.stop.iter().filter_map(|lease| session.runs.get(lease)).for_each(ActorCell::kill);
        for lease in orders.start {
            if !session.runs.contains_key(&lease) {
                let (run, _) = Actor::spawn_linked(None, Runner(self.0.clone(), lease), (), myself.get_cell()).await?;
                session.leases.insert(run.get_id(), lease);
                session.runs.insert(lease, run.get_cell());
            }
        }
        Ok(())
    }

    fn folders(&self) -> Vec<PathBuf> {
        std::fs::read_dir(&self.0.settings.work).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }
}

async fn remove_all(folders: Vec<PathBuf>) {
    for folder in folders {
        muster_git::remove_tree(&folder).await;
    }
}

/// Lives for one lease. Killing it drops the run wherever it is, which ends the run's processes.
struct Runner(Arc<Host>, Lease);

impl Actor for Runner {
    type Msg = ();
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<()>, _: ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn post_start(&self, myself: ActorRef<()>, _: &mut ()) -> Result<(), ActorProcessingErr> {
        runs::carry_out(&self.0, self.1).await;
        myself.stop(None);
        Ok(())
    }
}
