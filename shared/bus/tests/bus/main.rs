mod cluster;
mod conformance;
mod guests;
mod joined;
mod nats;
mod supervisor;

use std::time::Duration;

use bytes::Bytes;
use muster_bus::{Bus, ManagedNats, Responder, Subscription};
use muster_protocol::{
    WorkerId,
    messages::{Hint, Reach, Request},
};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

/// Asks for its bytes, so many times over.
#[derive(Serialize, Deserialize)]
struct Repeat(Bytes, usize);

impl Request for Repeat {
    const SUBJECT: &'static str = "test.repeat";
    type Reply = Bytes;
}

static PING: Repeat = Repeat(Bytes::from_static(b"ping"), 1);

/// Asks who sent it, and for so many bytes of padding.
#[derive(Serialize, Deserialize)]
struct Who(Bytes, usize);

impl Request for Who {
    const SUBJECT: &'static str = "test.who";
    const REACH: Reach = Reach::Workers;
    type Reply = (Option<WorkerId>, Bytes);
}

static WHO: Who = Who(Bytes::new(), 0);
/// `WHO`, encoded.
const WHO_BYTES: &[u8] = &[1, 0, 0];

async fn namer(bus: &Bus) -> Subscription {
    let name = |Who(_, padding), responder: Responder<Who>| {
        let sender = responder.sender();
        responder.reply(Ok((sender, vec![7; padding].into())));
    };
    bus.serve_alone(name).await.unwrap()
}

#[derive(Serialize, Deserialize)]
struct Count(u32);

impl Hint for Count {
    const SUBJECT: &'static str = "test.count";
}

/// Two ends of one bus. On NATS, each has its own connection.
struct Ends {
    near: Bus,
    far: Bus,
    server: Option<(ManagedNats, TempDir)>,
}

impl Ends {
    async fn in_process() -> Self {
        let bus = Bus::in_process();
        Self { near: bus.clone(), far: bus, server: None }
    }

    async fn nats() -> Self {
        let folder = tempfile::Builder::new().prefix("my café").tempdir().unwrap();
        let server = ManagedNats::start("127.0.0.1:0".parse().unwrap(), folder.path()).await.unwrap();
        let connect = async || Bus::nats(&server.login(), "test").await.unwrap();
        Self { near: connect().await, far: connect().await, server: Some((server, folder)) }
    }
}

async fn repeater(bus: &Bus) -> Subscription {
    bus.serve(|Repeat(bytes, times), responder| responder.reply(Ok(bytes.repeat(times).into()))).await.unwrap()
}

/// Serves by handing each responder to the test.
async fn holder(bus: &Bus) -> (Subscription, UnboundedReceiver<Responder<Repeat>>) {
    let (sender, held) = unbounded_channel();
    (bus.serve(move |_: Repeat, responder| drop(sender.send(responder))).await.unwrap(), held)
}

async fn counts(bus: &Bus, to: Option<&str>) -> (Subscription, UnboundedReceiver<u32>) {
    let (sender, heard) = unbounded_channel();
    (bus.listen(to, move |Count(count)| sender.send(count).unwrap()).await.unwrap(), heard)
}

/// Makes a hang into a failure.
async fn in_time<T>(test: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), test).await.expect("the test hung")
}
