//! What holds on both transports.

use bytes::Bytes;
use futures::{StreamExt, stream::FuturesUnordered};
use muster_bus::Responder;
use muster_protocol::{
    WorkerId,
    messages::{Fault, Request},
};
use serde::{Deserialize, Serialize};

use crate::{Count, Ends, PING, Repeat, WHO, WHO_BYTES, counts, holder, namer, repeater};

macro_rules! on_both_transports {
    ($($test:ident,)*) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread")]
            async fn in_process() {
                crate::in_time(super::$test(&crate::Ends::in_process().await)).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn nats() {
                crate::in_time(super::$test(&crate::Ends::nats().await)).await;
            }
        }
    )*};
}

on_both_transports! {
    a_subscription_is_live_at_once_and_ends_on_drop,
    a_fault_crosses_and_is_not_insisted_on,
    a_dropped_responder_or_a_panic_is_unavailable,
    insisting_outlasts_an_absent_and_a_failing_service,
    no_request_is_left_waiting_when_a_service_restarts,
    each_request_goes_to_one_server,
    messages_of_any_size_cross_both_ways,
    a_request_of_another_shape_is_refused,
    requests_in_flight_are_bounded,
    hints_reach_their_own_listeners_in_order,
    a_token_is_never_a_wildcard,
    only_what_reaches_workers_is_forwarded,
}

#[track_caller]
fn assert_unavailable(result: Result<Bytes, Fault>, saying: &str) {
    assert!(matches!(&result, Err(Fault::Unavailable(why)) if why.contains(saying)), "{result:?}");
}

async fn a_subscription_is_live_at_once_and_ends_on_drop(Ends { near, far, .. }: &Ends) {
    assert_unavailable(near.request(&PING).await, "test.repeat is unavailable: no service is answering");
    let subscription = repeater(far).await;
    assert_eq!(near.request(&PING).await.unwrap(), "ping");
    drop(subscription);
    assert_unavailable(near.request(&PING).await, "no service is answering");

    let mut old = repeater(far).await;
    for _ in 0..50 {
        let new = repeater(far).await;
        drop(std::mem::replace(&mut old, new));
        assert_eq!(near.request(&PING).await.unwrap(), "ping");
    }
}

async fn a_fault_crosses_and_is_not_insisted_on(Ends { near, far, .. }: &Ends) {
    let _serving = far.serve(|_: Repeat, responder| responder.reply(Err(Fault::Stale))).await.unwrap();
    assert_eq!(near.insist(&PING).await, Err(Fault::Stale));
}

async fn a_dropped_responder_or_a_panic_is_unavailable(Ends { near, far, .. }: &Ends) {
    let handler = |Repeat(_, times), _: Responder<Repeat>| assert_ne!(times, 0, "a handler that panics");
    let _serving = far.serve(handler).await.unwrap();
    for times in [0, 1] {
        assert_unavailable(near.request(&Repeat(Bytes::new(), times)).await, "stopped before it answered");
    }
}

async fn insisting_outlasts_an_absent_and_a_failing_service(Ends { near, far, .. }: &Ends) {
    let service = async {
        let (_serving, mut held) = holder(far).await;
        drop(held.recv().await);
        held.recv().await.unwrap().reply(Ok("at last".into()));
    };
    assert_eq!(tokio::join!(near.insist(&PING), service).0.unwrap(), "at last");
}

async fn no_request_is_left_waiting_when_a_service_restarts(Ends { near, far, .. }: &Ends) {
    for _ in 0..50 {
        let serving = repeater(far).await;
        let mut requests: FuturesUnordered<_> = (0..20).map(|_| near.request(&PING)).collect();
        requests.next().await.unwrap().unwrap();
        drop(serving);
        while let Some(reply) = requests.next().await {
            if reply.is_err() {
                assert_unavailable(reply, "no service is answering");
            }
        }
    }
}

async fn each_request_goes_to_one_server(Ends { near, far, .. }: &Ends) {
    let ((_one, mut first), (_two, mut second)) = (holder(far).await, holder(near).await);
    for _ in 0..20 {
        let answer = async {
            tokio::select! { held = first.recv() => held, held = second.recv() => held }.unwrap().reply(Ok("".into()));
        };
        tokio::join!(near.request(&PING), answer).0.unwrap();
    }
    assert!(first.is_empty() && second.is_empty());
}

async fn messages_of_any_size_cross_both_ways(Ends { near, far, .. }: &Ends) {
    const NATS_PAYLOAD: usize = 1024 * 1024;
    let _serving = repeater(far).await;
    let pattern = Bytes::from_iter((0..3 * NATS_PAYLOAD).map(|index| (index % 251) as u8));
    let at_the_limit = (NATS_PAYLOAD - 10..=NATS_PAYLOAD).map(|size| (size, 1));
    for (size, times) in at_the_limit.chain([(0, 1), (1000, 5000), (pattern.len(), 0), (pattern.len(), 3)]) {
        let reply = near.request(&Repeat(pattern.slice(..size), times)).await.unwrap();
        assert!(reply == pattern[..size].repeat(times), "{size} bytes, {times} times");
    }
}

async fn a_request_of_another_shape_is_refused(Ends { near, far, .. }: &Ends) {
    #[derive(Serialize, Deserialize)]
    struct Older;
    impl Request for Older {
        const SUBJECT: &'static str = Repeat::SUBJECT;
        type Reply = Bytes;
    }
    let _serving = repeater(far).await;
    assert!(matches!(near.insist(&Older).await, Err(Fault::Invalid(why)) if why.contains("same release")));
}

async fn requests_in_flight_are_bounded(Ends { near, far, .. }: &Ends) {
    let (_serving, mut held) = holder(far).await;
    let mut requests: FuturesUnordered<_> = (0..4097).map(|_| near.request(&PING)).collect();
    assert_unavailable(requests.next().await.unwrap(), "too many requests");
    assert_eq!(held.len(), 4096);

    while let Ok(responder) = held.try_recv() {
        responder.reply(Ok("done".into()));
    }
    assert!(requests.all(async |reply| reply.is_ok()).await);
    let answer = async { held.recv().await.unwrap().reply(Ok("room again".into())) };
    assert_eq!(tokio::join!(near.request(&PING), answer).0.unwrap(), "room again");
}

async fn hints_reach_their_own_listeners_in_order(Ends { near, far, .. }: &Ends) {
    let listeners = [counts(far, Some("ada")).await, counts(near, Some("ada")).await];
    let ((_rex, mut rex), (everyone, mut unaddressed)) = (counts(far, Some("rex")).await, counts(far, None).await);
    (0..1000).for_each(|count| near.publish(Some("ada"), &Count(count)));
    near.publish(Some("rex"), &Count(7));
    near.publish(None, &Count(8));
    for (_listening, mut heard) in listeners {
        for count in 0..1000 {
            assert_eq!(heard.recv().await, Some(count));
        }
    }
    assert_eq!((rex.recv().await, unaddressed.recv().await), (Some(7), Some(8)));
    drop(everyone);
    assert_eq!(unaddressed.recv().await, None);
}

async fn a_token_is_never_a_wildcard(Ends { near, .. }: &Ends) {
    for token in ["*", ">", "a.b", "a b", "a\r\n", ""] {
        assert!(near.listen(Some(token), |_: Count| {}).await.is_err(), "{token:?}");
    }
}

async fn only_what_reaches_workers_is_forwarded(Ends { near, far, .. }: &Ends) {
    let (worker, _serving) = (WorkerId::generate(), (namer(far).await, repeater(far).await));
    let (_listening, heard) = counts(far, None).await;
    assert_eq!(near.request(&WHO).await.unwrap().0, None);
    let reply = near.forward(worker, "test.who", WHO_BYTES.into()).await.unwrap();
    let (reply, _): (Result<(Option<WorkerId>, Bytes), Fault>, _) =
        bincode::serde::decode_from_slice(&reply[1..], bincode::config::standard()).unwrap();
    assert_eq!(reply.unwrap().0, Some(worker));

    assert_unavailable(near.forward(worker, "test.repeat", WHO_BYTES.into()).await, "no service is answering");
    assert_unavailable(near.forward(worker, "test.count", vec![1, 5].into()).await, "no service is answering");
    assert!(heard.is_empty());
    for subject in ["", "test.*", ">", "test..who", "test.who x", "test.who\r\n", &"a".repeat(5000)] {
        assert!(matches!(near.forward(worker, subject, Bytes::new()).await, Err(Fault::Invalid(_))), "{subject:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_service_times_out() {
    let Ends { near, far, .. } = Ends::in_process().await;
    let _holding = holder(&far).await;
    assert_unavailable(near.request(&PING).await, "no answer came");
}
