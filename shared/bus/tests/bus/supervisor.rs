use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use muster_bus::{Bus, Responder, Subscription, supervise};
use muster_protocol::messages::Fault;
use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::{PING, Repeat, in_time};

/// Answers with the number of its start. It fails or panics on request.
#[derive(Clone, Default)]
struct Service {
    failing_starts: &'static [usize],
    starts: Arc<AtomicUsize>,
    stops: Arc<AtomicUsize>,
}

impl Actor for Service {
    type Msg = (Repeat, Responder<Repeat>);
    type State = (usize, Subscription);
    type Arguments = Bus;

    async fn pre_start(&self, myself: ActorRef<Self::Msg>, bus: Bus) -> Result<Self::State, ActorProcessingErr> {
        let start = self.starts.fetch_add(1, SeqCst) + 1;
        if self.failing_starts.contains(&start) {
            return Err("the disk is full".into());
        }
        Ok((start, bus.serve(move |request, responder| drop(myself.cast((request, responder)))).await?))
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        (Repeat(order, _), responder): Self::Msg,
        (start, _): &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        match &*order {
            b"fail" => return Err("asked to fail".into()),
            b"panic" => panic!("asked to panic"),
            _ => responder.reply(Ok(start.to_string().into())),
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Self::Msg>, _: &mut Self::State) -> Result<(), ActorProcessingErr> {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        self.stops.fetch_add(1, SeqCst);
        Ok(())
    }
}

#[tokio::test]
async fn the_first_starts_error_comes_back_in_its_own_words() {
    let service = Service { failing_starts: &[1], ..Service::default() };
    let error = supervise("service", service, Bus::in_process()).await.err().unwrap();
    assert_eq!(error.to_string(), "the disk is full");
}

#[tokio::test(flavor = "multi_thread")]
async fn failures_panics_and_failed_restarts_are_outlived() {
    let (bus, service) = (Bus::in_process(), Service { failing_starts: &[2, 3], ..Service::default() });
    let supervised = supervise("service", service.clone(), bus.clone()).await.unwrap();
    for (order, next_start) in [("fail", "4"), ("panic", "5")] {
        assert!(matches!(bus.request(&Repeat(order.into(), 0)).await, Err(Fault::Unavailable(_))));
        assert_eq!(in_time(bus.insist(&PING)).await.unwrap(), next_start);
    }
    in_time(supervised.stop()).await;
    assert_eq!(service.stops.load(SeqCst), 1);
    assert!(matches!(bus.request(&PING).await, Err(Fault::Unavailable(why)) if why.contains("no service")));
}

#[tokio::test(start_paused = true)]
async fn one_that_keeps_failing_to_restart_can_be_stopped() {
    let (bus, service) = (Bus::in_process(), Service { failing_starts: &[2, 3, 4], ..Service::default() });
    let supervised = supervise("service", service.clone(), bus.clone()).await.unwrap();
    bus.request(&Repeat("fail".into(), 0)).await.unwrap_err();
    supervised.stop().await;
    tokio::time::sleep(std::time::Duration::from_secs(60)).await;
    assert_eq!(service.starts.load(SeqCst), 1);
}
