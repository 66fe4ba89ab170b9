//! What is done to the hosts, and when.

use std::{
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use jiff::Timestamp;

use super::{
    hosts::{Hosts, LEASE, NATS, POSTGRES, WORKERS},
    work::Record,
};
use crate::support::until;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillWorker,
    FreezeWorker,
    CutWorker,
    KillControl,
    FreezeControl,
    CutControl,
    RestartNats,
    RestartPostgres,
}

/// The two lanes run side by side, so a worker's fault meets the others at any of their stages.
pub const LANES: [&[Fault]; 2] = {
    use Fault::*;
    [&[KillWorker, FreezeWorker, CutWorker], &[KillControl, FreezeControl, CutControl, RestartNats, RestartPostgres]]
};

/// Brings about each fault once, in an order and for times that the seed gives.
pub fn round(hosts: &Hosts, record: &Record, rng: &mut Rng) {
    thread::scope(|scope| {
        for lane in LANES {
            let (mut faults, mut rng) = (lane.to_vec(), rng.fork());
            rng.shuffle(&mut faults);
            scope.spawn(move || {
                for fault in faults {
                    let since = Instant::now();
                    until("work to go on", || record.calls().last().filter(|call| call.at > since).map(drop));
                    thread::sleep(Duration::from_millis(rng.u64(..1000)));
                    strike(hosts, fault, &mut rng);
                }
            });
        }
    });
}

fn strike(hosts: &Hosts, fault: Fault, rng: &mut Rng) {
    use Fault::*;
    let (host, leases) = match fault {
        KillWorker | FreezeWorker | CutWorker => (WORKERS[rng.usize(..WORKERS.len())], 0.2..2.0),
        // Mostly the active one. The other still has an API and a relay to lose.
        KillControl | FreezeControl | CutControl => {
            (hosts.active_and_standby()[usize::from(rng.u8(..5) == 0)], 0.2..1.2)
        }
        RestartNats => (NATS, 0.0..0.4),
        RestartPostgres => (POSTGRES, 0.0..0.4),
    };
    let time = LEASE.mul_f64(leases.start + rng.f64() * (leases.end - leases.start));
    let peer = match fault {
        CutControl => [None, None, Some(NATS), Some(POSTGRES)][rng.usize(..4)],
        _ => None,
    };
    let from = peer.map(|peer| format!(" from {peer}")).unwrap_or_default();
    println!("{:.3} {fault:?}: {host}{from}, for {time:.1?}", Timestamp::now());
    let undo = match fault {
        KillWorker | KillControl | RestartNats | RestartPostgres => {
            hosts.kill(host);
            Hosts::start
        }
        FreezeWorker | FreezeControl => {
            hosts.freeze(host);
            Hosts::thaw
        }
        CutWorker | CutControl => {
            hosts.cut(host, peer);
            Hosts::mend
        }
    };
    thread::sleep(time);
    undo(hosts, host);
}
