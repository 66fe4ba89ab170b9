//! Shares the waiting runs out among the pools.

use std::collections::{BTreeMap, BTreeSet};

use muster_protocol::{Labels, PoolState, Sponsor, WorkerStatus, fits, messages::Demand};

/// How many workers each pool should add, beyond those that its minimum asks for.
///
/// Workers that are on their way take runs first, then pools with the fewest labels, which keeps special ones free.
/// A failing pool gets only what no other can take.
pub fn share(demand: &Demand) -> BTreeMap<String, u32> {
    let mut pools: Vec<_> = demand.pools.iter().filter(|state| !state.stopped).collect();
    pools.sort_by_key(|state| (state.pool.labels.len(), &state.pool.name));
    let mut waiting = demand.waiting.clone();
    waiting.sort_by_cached_key(|(needs, _)| pools.iter().filter(|state| fits(needs, &state.pool.labels)).count());

    let (sound, failing): (Vec<_>, Vec<_>) = pools.into_iter().partition(|state| state.problem.is_none());
    let mut shares = BTreeMap::new();
    for pools in [sound, failing] {
        let sizes: Vec<_> = pools.into_iter().map(|state| (&state.pool, Size::of(state, demand))).collect();
        for (pool, size) in &sizes {
            take(&mut waiting, &pool.labels, size.coming.saturating_mul(pool.slots));
        }
        for (pool, size) in sizes {
            let taken = take(&mut waiting, &pool.labels, size.room.saturating_mul(pool.slots));
            shares.insert(pool.name.clone(), taken.div_ceil(pool.slots.max(1)));
        }
    }
    shares
}

struct Size {
    /// Workers that are starting, or that the minimum will start.
    coming: u32,
    /// How many could follow those.
    room: u32,
}

impl Size {
    fn of(PoolState { pool, .. }: &PoolState, demand: &Demand) -> Self {
        let sponsor = Sponsor::Pool(pool.name.clone());
        let enrolled: Vec<_> = demand.enrolments.iter().filter(|enrolment| enrolment.sponsor == sponsor).collect();
        let settled = demand.workers.iter().filter(|state| state.stopped || state.worker.status != WorkerStatus::Down);
        let settled: BTreeSet<_> = settled.map(|state| &state.worker.info.name).collect();
        let starting = enrolled.iter().filter(|enrolment| !settled.contains(&enrolment.name)).count() as u32;
        let present = enrolled.len() as u32;
        Self {
            coming: starting + pool.min.saturating_sub(present),
            room: pool.max.saturating_sub(present.max(pool.min)),
        }
    }
}

/// Fills up to `slots` with the runs that fit, and says how many that was.
fn take(waiting: &mut [(Labels, u32)], labels: &Labels, slots: u32) -> u32 {
    let mut free = slots;
    for (_, runs) in waiting.iter_mut().filter(|(needs, _)| fits(needs, labels)) {
        let taken = free.min(*runs);
        *runs -= taken;
        free -= taken;
    }
    slots - free
}
