//! The two decisions: how waiting runs are shared among pools, and what is done about each pool.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_protocol::{
    Digest, Enrolment, Labels, Place, Pool, PoolState, SessionId, Sponsor, Timestamp, WorkerId, fits, messages::Demand,
};
use proptest::{collection, option, prelude::*, test_runner::RngSeed};

use crate::{
    plan::{Action, Life, Seat, Situation, TIME_TO_COME_UP, plan, retire_all},
    share::share,
};

const IDLE: Duration = Duration::from_secs(5);
const WELL: Seat = Seat {
    enrolled: true,
    life: Some(Life::Alive),
    up: true,
    running: 0,
    stopped: false,
    retiring: false,
    idle_for: Duration::ZERO,
    absent_for: Duration::ZERO,
};

fn labels(keys: &str) -> Labels {
    keys.chars().map(|key| (key.into(), "yes".into())).collect()
}

fn pool(name: &str, min: u32, max: u32) -> Pool {
    Pool { name: name.into(), place: Place::Process, min, max, slots: 2, labels: Labels::new(), idle: IDLE }
}

fn situation(pool: &Pool, seats: impl IntoIterator<Item = Seat>) -> Situation<'_> {
    let seats = seats.into_iter().zip(1..).map(|(seat, n)| (format!("p-{n}"), seat)).collect();
    Situation { pool, stopped: false, seats, taken: BTreeSet::new(), more: 0, is_needed: false }
}

fn planned(situation: &Situation) -> String {
    plan(situation).iter().map(|(name, action)| format!("{action:?} {name}")).collect::<Vec<_>>().join(", ")
}

/// What the fleet shows once the actions have worked, every run has ended, and a long time has passed.
fn apply(situation: &mut Situation, actions: BTreeMap<String, Action>) {
    for (name, action) in actions {
        let seat = situation.seats.entry(name).or_default();
        *seat = match action {
            Action::Start | Action::Replace => WELL,
            Action::Retire => Seat { retiring: true, stopped: true, ..*seat },
            Action::End => Seat { life: None, up: false, ..*seat },
            Action::Remove => Seat::default(),
        };
    }
    situation.seats.retain(|_, seat| seat.enrolled || seat.life.is_some());
    for seat in situation.seats.values_mut() {
        *seat = Seat { running: 0, idle_for: IDLE, absent_for: TIME_TO_COME_UP, ..*seat };
    }
}

fn demand(pools: impl IntoIterator<Item = Pool>, waiting: &[(&str, u32)]) -> Demand {
    Demand {
        instance: SessionId::generate(),
        pools: pools
            .into_iter()
            .map(|pool| PoolState { pool, declared: true, stopped: false, problem: None })
            .collect(),
        workers: Vec::new(),
        enrolments: Vec::new(),
        waiting: waiting.iter().map(|(needs, runs)| (labels(needs), *runs)).collect(),
    }
}

fn enrol(demand: &mut Demand, pool: &str) {
    demand.enrolments.push(Enrolment {
        id: WorkerId::generate(),
        name: String::new(),
        digest: Digest(String::new()),
        sponsor: Sponsor::Pool(pool.into()),
        ephemeral: false,
        created_at: Timestamp(0),
    });
}

fn shares(demand: &Demand) -> Vec<u32> {
    share(demand).into_values().collect()
}

#[test]
fn workers_take_the_lowest_free_numbers_and_a_machine_takes_its_own_name() {
    let three = pool("p", 3, 3);
    assert_eq!(planned(&Situation { taken: ["p-2"].into(), ..situation(&three, [WELL]) }), "Start p-3, Start p-4");
    let machine = Pool { place: Place::Ssh { destination: "host".into() }, ..three };
    assert_eq!(planned(&situation(&machine, [])), "Start p");
}

#[test]
fn a_worker_is_replaced_once_it_has_exited_or_has_had_time_to_come_up() {
    let absent = |absent_for| Seat { up: false, absent_for, ..WELL };
    let seats = [Seat { life: Some(Life::Exited), ..WELL }, absent(TIME_TO_COME_UP / 2), absent(TIME_TO_COME_UP)];
    assert_eq!(planned(&situation(&pool("p", 3, 3), seats)), "Replace p-1, Replace p-3");
}

#[test]
fn only_idle_workers_above_the_minimum_retire() {
    let (idle, busy) = (Seat { idle_for: IDLE, ..WELL }, Seat { running: 1, ..WELL });
    assert_eq!(planned(&situation(&pool("p", 0, 4), [idle, busy, WELL, idle])), "Retire p-1, Retire p-4");
    assert_eq!(planned(&situation(&pool("p", 1, 4), [idle, idle])), "Retire p-2");
    assert_eq!(planned(&Situation { is_needed: true, ..situation(&pool("p", 0, 4), [idle]) }), "");
    assert_eq!(planned(&situation(&pool("p", 0, 1), [WELL, busy])), "Retire p-1");
}

#[test]
fn a_changed_pool_removes_each_worker_once_it_has_no_run_but_keeps_a_stopped_ones_place() {
    let stopped = Seat { stopped: true, ..WELL };
    let retired = Seat { retiring: true, ..stopped };
    let seats = [WELL, retired, Seat { running: 1, ..retired }, stopped, Seat { up: false, ..stopped }];
    let actions = retire_all(&situation(&pool("p", 5, 5), seats));
    assert_eq!(actions, [("p-1".into(), Action::Retire), ("p-2".into(), Action::Remove)].into());
}

#[test]
fn runs_go_to_workers_on_their_way_then_to_plain_pools_and_last_to_failing_ones() {
    let special = Pool { labels: labels("g"), ..pool("a", 0, 9) };
    assert_eq!(shares(&demand([special.clone(), pool("b", 0, 9)], &[("", 3), ("x", 5)])), [0, 2]);
    let mut demand = demand([special, pool("b", 0, 2)], &[("", 5), ("g", 2)]);
    assert_eq!(shares(&demand), [2, 2]);
    enrol(&mut demand, "b");
    assert_eq!(shares(&demand), [2, 1]);
    demand.pools[1].problem = Some("down".into());
    assert_eq!(shares(&demand), [4, 0]);
}

prop_compose! {
    fn any_seat()(
        (enrolled, up, stopped, retiring, is_idle, is_late) in any::<(bool, bool, bool, bool, bool, bool)>(),
        life in option::of(prop_oneof![Just(Life::Alive), Just(Life::Exited)]),
        running in 0..2u32,
    ) -> Seat {
        if !enrolled {
            return Seat { life: life.or(Some(Life::Alive)), ..Seat::default() };
        }
        let (idle_for, absent_for) = (IDLE * is_idle.into(), TIME_TO_COME_UP * is_late.into());
        Seat { enrolled, life, up, running: running * u32::from(up), stopped, retiring, idle_for, absent_for }
    }
}

prop_compose! {
    fn any_pool()(min in 0..3u32, room in 0..4u32, slots in 1..4u32, keys in "a?b?") -> Pool {
        Pool { slots, labels: labels(&keys), ..pool("p", min, min + room) }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn a_plan_harms_no_run_and_keeps_to_the_limits(
        pool in any_pool(),
        seats in collection::vec(any_seat(), 0..6),
        (stopped, is_needed, more) in (any::<bool>(), any::<bool>(), 0..9u32),
    ) {
        let situation = Situation { stopped, is_needed, more, ..situation(&pool, seats) };
        let actions = plan(&situation);
        let added = actions.keys().filter(|name| !situation.seats.contains_key(*name)).count();
        prop_assert!(added == 0 || !stopped && situation.seats.len() + added <= pool.max as usize);
        for (name, action) in &actions {
            let seat = situation.seats.get(name).copied().unwrap_or_default();
            match action {
                Action::Start => prop_assert!(seat.life.is_none() && !seat.up && !seat.stopped && !stopped),
                Action::Replace => prop_assert!((!seat.up || seat.life == Some(Life::Exited)) && !seat.stopped && !stopped),
                Action::End => prop_assert_eq!(seat.running, 0),
                Action::Remove => prop_assert!(seat.running == 0 && (seat.stopped || !seat.up)),
                Action::Retire => prop_assert!(seat.up),
            }
        }
    }

    #[test]
    fn with_no_work_a_pool_comes_to_rest_at_its_minimum(pool in any_pool(), seats in collection::vec(any_seat(), 0..6)) {
        let mut situation = situation(&pool, seats);
        let by_a_person = |situation: &Situation| situation.seats.values().filter(|seat| seat.stopped && !seat.retiring).count();
        let (stopped, was_within_limits) = (by_a_person(&situation), situation.seats.len() <= pool.max as usize);
        for _ in 0..6 {
            let actions = plan(&situation);
            apply(&mut situation, actions);
        }
        prop_assert_eq!(planned(&situation), "");
        prop_assert!(!was_within_limits || by_a_person(&situation) == stopped);
        prop_assert_eq!(situation.seats.len(), by_a_person(&situation).max(pool.min as usize));
        for seat in situation.seats.values() {
            prop_assert!(if seat.stopped { seat.life.is_none() } else { seat.up }, "{seat:?}");
        }
    }

    #[test]
    fn no_worker_is_asked_for_twice_or_for_nothing(
        pools in collection::vec(any_pool(), 1..4),
        runs in any::<[u8; 4]>(),
    ) {
        let pools = pools.into_iter().zip(1..).map(|(pool, n)| Pool { name: format!("p{n}"), ..pool });
        let waiting: Vec<_> = ["", "a", "b", "ab"].into_iter().zip(runs.map(|runs| u32::from(runs % 6))).collect();
        let mut demand = demand(pools, &waiting);
        for _ in 0..3 {
            let shares = share(&demand);
            for PoolState { pool, .. } in demand.pools.clone() {
                let sponsor = Sponsor::Pool(pool.name.clone());
                let present = demand.enrolments.iter().filter(|enrolment| enrolment.sponsor == sponsor).count() as u32;
                let wanted = present.max(pool.min) + shares[&pool.name];
                let fitting: u32 = demand.waiting.iter().filter(|(needs, _)| fits(needs, &pool.labels)).map(|(_, runs)| runs).sum();
                prop_assert!(wanted <= pool.max && wanted <= pool.min.max(fitting.div_ceil(pool.slots)));
                (present..wanted).for_each(|_| enrol(&mut demand, &pool.name));
            }
        }
        prop_assert!(shares(&demand).iter().all(|more| *more == 0));
    }
}
