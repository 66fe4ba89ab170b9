//! How long work stands still after a death, on a fleet that is otherwise quiet. The times are printed, not judged.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use muster_api::views::Run;

use super::{
    checker::check,
    history::History,
    hosts::{Hosts, LEASE, NATS},
    is_long, rng, see_through,
    work::{Job, Record},
};
use crate::support::*;

#[test]
fn others_take_over_from_a_worker_and_from_a_coordinator() {
    let (record, hangs, mut rng) = (Record::default(), Arc::new(AtomicBool::new(false)), rng());
    let armed = hangs.clone();
    let plan = record.plan(move |request, reply| match request.turn == 1 && armed.swap(false, SeqCst) {
        true => reply.stall(),
        false => reply,
    });
    let (hosts, mut acknowledged) = (Hosts::up(plan, ""), BTreeMap::new());
    let mut times: BTreeMap<&str, Vec<Duration>> = BTreeMap::new();

    for job in (0..if is_long() { 10 } else { 1 }).map(|round| Job(round * 25)) {
        hangs.store(true, SeqCst);
        let id = hosts.client.submit(job.0, &job.task());
        until("a call to hang", || (!hangs.load(SeqCst)).then_some(()));
        let holder = || hosts.client.list::<Run>(&format!("/runs?task={id}")).remove(0).worker.unwrap();
        // Deaths fall anywhere between two renewals.
        thread::sleep((LEASE / 4).mul_f64(rng.f64()));
        let (dead, since) = (holder(), Instant::now());
        hosts.kill(&dead);
        let next = until("the run's next call", || record.calls().pop().filter(|call| call.at > since));
        times.entry("A dead worker's run calls its model again").or_default().push(next.at - since);
        assert_ne!(holder(), dead);
        hosts.start(&dead);
        acknowledged.insert(job, id);

        type Deed = fn(&Hosts, &str);
        let harms: [(&str, Deed, Deed); 4] = [
            ("A standby answers for a dead coordinator", Hosts::kill, Hosts::start),
            ("A standby answers for a frozen one", Hosts::freeze, Hosts::thaw),
            ("A standby answers for one cut off", |hosts, host| hosts.cut(host, None), Hosts::mend),
            (
                "A standby answers for one cut off from NATS alone",
                |hosts, host| hosts.cut(host, Some(NATS)),
                Hosts::mend,
            ),
        ];
        for (what, harm, undo) in harms {
            hosts.until_whole();
            let ([active, standby], since) = (hosts.active_and_standby(), Instant::now());
            harm(&hosts, active);
            let dealt = since.elapsed();
            hosts.until_ready(standby);
            println!("{:.3} {what}: {:.2?}, of which Docker took {dealt:.2?}", Timestamp::now(), since.elapsed());
            times.entry(what).or_default().push(since.elapsed());
            undo(&hosts, active);
        }
        hosts.until_whole();
    }

    for (what, mut times) in times {
        times.sort();
        println!("{what}, with a lease of {LEASE:?}: {times:.2?}");
    }
    see_through(&hosts);
    assert_eq!(check(&History::read(&hosts, acknowledged, &record)), []);
}
