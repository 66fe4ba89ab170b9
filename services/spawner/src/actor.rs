//! Asks what is wanted, and gives each pool's keeper a round on a task of its own.

use std::{collections::HashMap, sync::Arc, time::Duration};

use muster_bus::Bus;
use muster_protocol::{Sponsor, messages::GetDemand};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::task::JoinSet;

use crate::{Settings, keeper::Keeper, record, share::share};

const PERIOD: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Spawner;

pub struct Tick;

pub struct State {
    bus: Bus,
    settings: Arc<Settings>,
    /// By pool. A keeper is absent while it is on a round.
    keepers: HashMap<String, Option<Keeper>>,
    rounds: JoinSet<(String, Option<Keeper>)>,
    is_active: bool,
}

impl Actor for Spawner {
    type Msg = Tick;
    type State = State;
    type Arguments = (Bus, Arc<Settings>);

    async fn pre_start(&self, myself: ActorRef<Tick>, arguments: Self::Arguments) -> Result<State, ActorProcessingErr> {
        let (bus, settings) = arguments;
        myself.cast(Tick)?;
        Ok(State { bus, settings, keepers: HashMap::new(), rounds: JoinSet::new(), is_active: false })
    }

    async fn handle(&self, myself: ActorRef<Tick>, _: Tick, state: &mut State) -> Result<(), ActorProcessingErr> {
        myself.send_after(PERIOD, || Tick);
        state.reconcile().await
    }

    async fn post_stop(&self, _: ActorRef<Tick>, state: &mut State) -> Result<(), ActorProcessingErr> {
        state.stand_by().await;
        Ok(())
    }
}

impl State {
    async fn reconcile(&mut self) -> Result<(), ActorProcessingErr> {
        // Before the question, so that the answer shows all that these keepers have done.
        while let Some(round) = self.rounds.try_join_next() {
            match round? {
                (name, None) => self.keepers.remove(&name),
                (name, keeper) => self.keepers.insert(name, keeper),
            };
        }
        let Ok(Ok(demand)) = tokio::time::timeout(PERIOD * 2, self.bus.request(&GetDemand)).await else {
            return Ok(());
        };
        if demand.instance != self.settings.instance {
            self.stand_by().await;
            return Ok(());
        }

        let from_before = if self.is_active { Vec::new() } else { record::pools(&self.settings.folder) };
        self.is_active = true;
        let sponsors = demand.enrolments.iter().filter_map(|enrolment| match &enrolment.sponsor {
            Sponsor::Pool(name) => Some(name),
            _ => None,
        });
        for name in demand.pools.iter().map(|state| &state.pool.name).chain(sponsors).cloned().chain(from_before) {
            let keeper = |name: &String| Some(Keeper::new(name.clone(), self.bus.clone(), self.settings.clone()));
            self.keepers.entry(name).or_insert_with_key(keeper);
        }

        let (shares, demand) = (share(&demand), Arc::new(demand));
        for (name, keeper) in &mut self.keepers {
            let Some(keeper) = keeper.take() else { continue };
            let (name, demand, more) = (name.clone(), demand.clone(), shares.get(name).copied().unwrap_or(0));
            self.rounds.spawn(async move { (name, keeper.round(&demand, more).await) });
        }
        Ok(())
    }

    /// The workers run on. The tunnels close, so that the next spawner can open its own.
    async fn stand_by(&mut self) {
        self.rounds.shutdown().await;
        self.keepers.clear();
        self.is_active = false;
    }
}

#[cfg(test)]
mod tests {
    use muster_protocol::{
        Place, Pool, PoolState, SessionId,
        messages::{Demand, Enrol, Fault},
    };
    use muster_trust::Secrets;
    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn only_the_spawner_beside_the_active_coordinator_acts() {
        let (bus, home) = (Bus::in_process(), tempfile::tempdir().unwrap());
        let (own, other) = (SessionId::generate(), SessionId::generate());
        let (ask, mut questions) = mpsc::unbounded_channel();
        let _demand = bus.serve(move |GetDemand, responder| drop(ask.send(responder))).await.unwrap();
        let (tell, mut enrolled) = mpsc::unbounded_channel();
        let refuse = move |enrol: Enrol, responder: muster_bus::Responder<Enrol>| {
            tell.send(enrol.name).unwrap();
            responder.reply(Err(Fault::Stale));
        };
        let _enrol = bus.serve(refuse).await.unwrap();
        let settings = Settings {
            instance: own,
            secrets: Secrets::open(home.path()),
            fleet: "test".into(),
            api: ([127, 0, 0, 1], 0).into(),
            folder: home.path().join("pools"),
            binary: home.path().join("muster"),
        };
        let _spawner = crate::start(bus, settings).await.unwrap();

        for (instance, name) in [(other, "theirs"), (other, "theirs"), (own, "ours")] {
            let (place, labels) = (Place::Process, Default::default());
            let pool = Pool { name: name.into(), place, min: 1, max: 1, slots: 1, labels, idle: PERIOD };
            let pools = vec![PoolState { pool, declared: true, stopped: false, problem: None }];
            let (workers, enrolments, waiting) = Default::default();
            questions.recv().await.unwrap().reply(Ok(Demand { instance, pools, workers, enrolments, waiting }));
        }
        assert_eq!(tokio::time::timeout(PERIOD * 60, enrolled.recv()).await, Ok(Some("ours-1".into())));
    }
}
