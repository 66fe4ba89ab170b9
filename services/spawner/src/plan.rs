//! What to do about one pool. No clock, bus or process is in here.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_protocol::{Place, Pool};

/// How long a worker may run without being up.
pub const TIME_TO_COME_UP: Duration = Duration::from_secs(60);

pub struct Situation<'a> {
    pub pool: &'a Pool,
    pub stopped: bool,
    pub seats: BTreeMap<String, Seat>,
    /// The names of the fleet's other workers.
    pub taken: BTreeSet<&'a str>,
    /// The pool's share of the waiting runs, in workers.
    pub more: u32,
    /// Some waiting run fits the pool.
    pub is_needed: bool,
}

/// One of a pool's workers, as the coordinator and its site see it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seat {
    pub enrolled: bool,
    pub life: Option<Life>,
    /// It renews its lease.
    pub up: bool,
    pub running: u32,
    pub stopped: bool,
    /// The pool has stopped it, in order to remove it.
    pub retiring: bool,
    pub idle_for: Duration,
    pub absent_for: Duration,
}

/// Of a process or a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Alive,
    Exited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Start,
    /// Reports why it has failed, and starts another under its name.
    Replace,
    /// Stops it from taking runs, in order to remove it.
    Retire,
    /// Ends the process or container.
    End,
    /// Ends it, and has the fleet forget it.
    Remove,
}

pub fn plan(situation: &Situation) -> BTreeMap<String, Action> {
    let Situation { pool, seats, .. } = situation;
    let surplus = surplus(situation);
    let for_seat = |name: &String, seat: &Seat| match seat {
        // Its name may be another worker's by now.
        Seat { enrolled: false, .. } => Some(Action::End),
        _ if !seat.retiring && !surplus.contains(name) => tend(seat, situation.stopped),
        _ => see_off(seat),
    };
    let actions = seats.iter().filter_map(|(name, seat)| Some((name.clone(), for_seat(name, seat)?)));

    let size = seats.values().filter(|seat| seat.enrolled).count();
    let wanted = (size.max(pool.min as usize) + situation.more as usize).min(pool.max as usize);
    let missing = if situation.stopped { 0 } else { wanted.saturating_sub(seats.len()) };
    actions.chain(free_names(situation).take(missing).map(|name| (name, Action::Start))).collect()
}

/// For a pool whose settings have changed. A worker that a person has stopped keeps its place.
pub fn retire_all(situation: &Situation) -> BTreeMap<String, Action> {
    let leaving = situation.seats.iter().filter(|(_, seat)| seat.enrolled && (seat.retiring || !seat.stopped));
    leaving.filter_map(|(name, seat)| Some((name.clone(), see_off(seat)?))).collect()
}

fn see_off(seat: &Seat) -> Option<Action> {
    match seat {
        Seat { up: false, .. } | Seat { retiring: true, stopped: true, running: 0, .. } => Some(Action::Remove),
        Seat { retiring: true, stopped: true, .. } => None,
        _ => Some(Action::Retire),
    }
}

fn tend(seat: &Seat, pool_is_stopped: bool) -> Option<Action> {
    if seat.stopped || pool_is_stopped {
        return (seat.life.is_some() && seat.running == 0).then_some(Action::End);
    }
    match seat.life {
        Some(Life::Exited) => Some(Action::Replace),
        Some(Life::Alive) => (!seat.up && seat.absent_for >= TIME_TO_COME_UP).then_some(Action::Replace),
        // One that is up runs beside another coordinator.
        None => (!seat.up).then_some(Action::Start),
    }
}

/// The workers above the maximum, and the idle ones above the minimum. The highest numbers go first.
fn surplus<'a>(Situation { pool, seats, stopped, is_needed, .. }: &'a Situation) -> BTreeSet<&'a String> {
    let is_idle =
        |seat: &Seat| !stopped && !is_needed && !seat.stopped && seat.running == 0 && seat.idle_for >= pool.idle;
    let mut staying: Vec<_> = seats.iter().filter(|(_, seat)| seat.enrolled && !seat.retiring).collect();
    staying.sort_by_key(|(name, seat)| (is_idle(seat), seat.running == 0, name.len(), *name));
    let in_use = staying.iter().filter(|(_, seat)| !is_idle(seat)).count();
    let kept = in_use.max(pool.min as usize).min(pool.max as usize);
    staying.into_iter().skip(kept).map(|(name, _)| name).collect()
}

fn free_names<'a>(Situation { pool, seats, taken, .. }: &'a Situation) -> impl Iterator<Item = String> + 'a {
    let names: Box<dyn Iterator<Item = String>> = match pool.place {
        // If its name is taken, enrolling says so.
        Place::Ssh { .. } => Box::new([pool.name.clone()].into_iter()),
        _ => Box::new((1..).map(|n| format!("{}-{n}", pool.name)).filter(|name| !taken.contains(name.as_str()))),
    };
    names.filter(|name| !seats.contains_key(name))
}
