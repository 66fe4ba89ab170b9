//! What the server lets workers and injectors do, when they use a NATS client of their own.

use std::{
    path::Path,
    time::{Duration, SystemTime},
};

use async_nats::{Client, ConnectError, ConnectOptions, Event, HeaderMap, ServerAddr, Subscriber};
use bytes::Bytes;
use futures::{StreamExt, future::join_all};
use muster_bus::{Bus, Gate, Guest, Injected, ManagedNats, NatsLogin, Subscription};
use muster_protocol::{Timestamp, TokenId, WorkerId, messages::Fault};
use muster_trust::Secrets;
use secrecy::ExposeSecret;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};

use crate::{PING, WHO, WHO_BYTES, cluster::Cluster, holder, in_time, namer};

pub struct Fleet {
    pub bus: Bus,
    pub gate: Gate,
    login: NatsLogin,
    managed: Option<(ManagedNats, TempDir)>,
    _cluster: Option<Cluster>,
}

impl Fleet {
    pub async fn managed() -> Self {
        Self::managed_in(tempfile::tempdir().unwrap()).await
    }

    async fn managed_in(folder: TempDir) -> Self {
        let server = ManagedNats::start("127.0.0.1:0".parse().unwrap(), folder.path()).await.unwrap();
        let gate = Gate::managed(&server, Secrets::open(folder.path()).key().unwrap(), "test").unwrap();
        let (bus, login) = (Bus::nats(&server.login(), "test").await.unwrap(), server.login());
        Self { bus, gate, login, managed: Some((server, folder)), _cluster: None }
    }

    pub async fn signed() -> Self {
        let cluster = Cluster::start(1, "").await;
        let (gate, login) = (cluster.gate(), cluster.login());
        Self { bus: Bus::nats(&login, "test").await.unwrap(), gate, login, managed: None, _cluster: Some(cluster) }
    }

    pub fn folder(&self) -> &Path {
        self.managed.as_ref().unwrap().1.path()
    }

    async fn admit(&self, guest: Guest) -> Visitor {
        Visitor::connect(&self.gate.admit(guest).await.unwrap()).await.unwrap()
    }

    /// Hears all that is published on `subject`.
    async fn observe(&self, subject: &'static str) -> Subscriber {
        let observer = Visitor::connect(&self.login).await.unwrap().client;
        let seen = observer.subscribe(subject).await.unwrap();
        observer.request("nobody", Bytes::new()).await.unwrap_err();
        seen
    }

    async fn echo_injections(&self) -> Subscription {
        let echo = async |Injected { subject, id, payload }| match id {
            Ok(id) => format!("{subject} {id:?} {}", payload.len()).into(),
            Err(why) => why.into(),
        };
        self.bus.serve_json("inject.>", echo).await.unwrap()
    }
}

struct Visitor {
    client: Client,
    events: UnboundedReceiver<Event>,
}

impl Visitor {
    async fn connect(login: &NatsLogin) -> Result<Self, ConnectError> {
        let address: ServerAddr = login.urls[0].parse().unwrap();
        let ca = tempfile::NamedTempFile::new().unwrap();
        let options = match (&login.credentials, &login.ca) {
            (Some(credentials), Some(pem)) => {
                std::fs::write(&ca, pem).unwrap();
                let options = ConnectOptions::with_credentials(credentials.expose_secret()).unwrap();
                options.add_root_certificates(ca.path().into())
            }
            _ => ConnectOptions::with_user_and_password(
                address.username().unwrap().into(),
                address.password().unwrap().into(),
            ),
        };
        let (sender, events) = unbounded_channel();
        let options = options.event_callback(move |event| {
            let _ = sender.send(event);
            async {}
        });
        Ok(Self { client: options.connect(address).await?, events })
    }

    async fn hears(&mut self, words: &str) {
        let said = async { while !self.events.recv().await.unwrap().to_string().contains(words) {} };
        tokio::time::timeout(Duration::from_secs(30), said).await.unwrap_or_else(|_| panic!("never heard {words}"));
    }

    async fn may_not_publish(&mut self, subject: &str) {
        self.client.publish(subject.to_owned(), Bytes::new()).await.unwrap();
        self.hears(&format!("Permissions Violation for Publish to \"{subject}\"")).await;
    }

    async fn may_not_subscribe(&mut self, subject: &str) {
        let _refused = self.client.subscribe(subject.to_owned()).await.unwrap();
        self.hears(&format!("Permissions Violation for Subscription to \"{subject}\"")).await;
    }
}

fn injector() -> Guest {
    Guest::Injector(TokenId::generate(), None)
}

fn now() -> Timestamp {
    Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn guests_are_kept_to_their_own_subjects() {
    for fleet in [Fleet::managed().await, Fleet::signed().await] {
        let (id, other) = (WorkerId::generate(), WorkerId::generate());
        let (mut worker, mut injector) = (fleet.admit(Guest::Worker(id)).await, fleet.admit(injector()).await);
        let for_neither = [
            "muster.test.test.who".into(),
            "muster.test.inbox.x.y".into(),
            "muster.test.parcel.x.y.0".into(),
            "muster.other.inject.task".into(),
            "$SYS.REQ.SERVER.PING".into(),
            format!("muster.test.worker.{other}.test.who"),
            format!("muster.test.relayed.{id}.test.who"),
            format!("muster.test.reply.{other}.x"),
            format!("muster.test.worker.orders.{other}"),
        ];
        let (orders, inbox) = (format!("muster.test.worker.orders.{id}"), format!("muster.test.reply.{id}.x"));
        for guest in [&mut worker, &mut injector] {
            for subject in &for_neither {
                guest.may_not_publish(subject).await;
                guest.may_not_subscribe(subject).await;
            }
            for subject in [&orders, &inbox, "muster.test.events.x", "_INBOX.x"] {
                guest.may_not_publish(subject).await;
            }
            for subject in [">", "muster.test.>", "muster.test.worker.orders.*", "muster.test.inject.task"] {
                guest.may_not_subscribe(subject).await;
            }
        }
        worker.may_not_publish("muster.test.inject.task").await;
        for (guest, subject) in [(0, "muster.test.events.x"), (0, "_INBOX.x"), (1, &orders), (1, &inbox)] {
            [&mut worker, &mut injector][guest].may_not_subscribe(subject).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_guest_cannot_aim_a_reply_elsewhere() {
    for fleet in [Fleet::managed().await, Fleet::signed().await] {
        let (id, other) = (WorkerId::generate(), WorkerId::generate());
        let _serving = (namer(&fleet.bus).await, fleet.echo_injections().await);
        let (as_worker, own) = (format!("muster.test.worker.{id}.test.who"), format!("muster.test.reply.{id}"));
        for (guest, subject, own) in
            [(Guest::Worker(id), as_worker, own), (injector(), "muster.test.inject.task".into(), "_INBOX".into())]
        {
            let (guest, mut seen) = (fleet.admit(guest).await.client, fleet.observe("muster.test.*.*.*").await);
            let mut replies = guest.subscribe(format!("{own}.>")).await.unwrap();
            let elsewhere =
                [format!("muster.test.reply.{other}.x"), "muster.test.inbox.x.y".into(), format!("{own}0.x")];
            for inbox in elsewhere.into_iter().chain([format!("{own}.a.b")]) {
                guest.publish_with_reply(subject.clone(), inbox, WHO_BYTES.into()).await.unwrap();
            }
            assert_eq!(in_time(replies.next()).await.unwrap().subject.as_str(), format!("{own}.a.b"));
            fleet.bus.publish_json("events.the.end", "{}");
            assert_eq!(in_time(seen.next()).await.unwrap().subject.as_str(), "muster.test.events.the.end");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_injector_is_answered_and_hears_events() {
    for fleet in [Fleet::managed().await, Fleet::signed().await] {
        let (_serving, injector) = (fleet.echo_injections().await, fleet.admit(injector()).await.client);
        let mut events = injector.subscribe("muster.test.events.>").await.unwrap();
        let mut headers = HeaderMap::new();
        headers.insert("Nats-Msg-Id", "build-7");
        let reply = injector.request_with_headers("muster.test.inject.task", headers, "{}".into()).await.unwrap();
        assert_eq!(reply.payload, r#"inject.task Some("build-7") 2"#);
        let burst = join_all((0..1000).map(|_| injector.request("muster.test.inject.a.b", Bytes::new()))).await;
        assert!(burst.into_iter().all(|reply| reply.unwrap().payload == "inject.a.b None 0"));
        fleet.bus.publish_json("events.created.1", "[1]");
        assert_eq!(in_time(events.next()).await.unwrap().payload, "[1]");
    }
}

/// The end of a subject, the end of an inbox, and headers.
const MALFORMED: [[&[u8]; 3]; 8] = [
    [b"", b"", b"NATS/1.0\r\nNats-Msg-Id: caf\xe9\r\n\r\n"],
    [b"", b"", b"oops"],
    [b"", b"", b"NATS/1.0\r\nno colon\r\n\r\n"],
    [b"", b"", b"NATS/1.0 status\r\n\r\n"],
    [b"\xe9", b"", b""],
    [b"", b"\xe9", b""],
    [b"", b"\r.x", b""],
    [b"", b"\xc2\xa0x", b"NATS/1.0\r\n\r\n"],
];

/// Returns once the server has passed them all on.
async fn send_malformed(fleet: &Fleet, guest: Guest, subject: &str, inbox: &str) {
    let address: ServerAddr = fleet.gate.admit(guest).await.unwrap().urls[0].parse().unwrap();
    let hello = serde_json::json!({ "user": address.username(), "pass": address.password(), "headers": true });
    let mut bytes = format!("CONNECT {hello}\r\n").into_bytes();
    for [subject_end, inbox_end, headers] in MALFORMED {
        let sizes = format!(" {} {}\r\n", headers.len(), headers.len() + WHO_BYTES.len());
        let line = [b"HPUB ", subject.as_bytes(), subject_end, b" ", inbox.as_bytes(), inbox_end, sizes.as_bytes()];
        bytes.extend([&line.concat(), headers, WHO_BYTES, b"\r\n"].concat());
    }
    let mut wire = TcpStream::connect(fleet.gate.tunnel().unwrap()).await.unwrap();
    wire.write_all(&[&bytes[..], b"PING\r\n"].concat()).await.unwrap();
    let mut lines = BufReader::new(wire).lines();
    while lines.next_line().await.unwrap().unwrap() != "PONG" {}
}

#[tokio::test(flavor = "multi_thread")]
async fn a_malformed_message_costs_no_other_guest_or_service_a_message() {
    let fleet = Fleet::managed().await;
    let (_serving, mut held) = holder(&fleet.bus).await;
    let _to_guests = (fleet.echo_injections().await, namer(&fleet.bus).await);
    let an_injector = |inbox: &str| (injector(), "muster.test.inject.task".to_owned(), format!("_INBOX.{inbox}"));
    let a_worker =
        |id| (Guest::Worker(id), format!("muster.test.worker.{id}.test.who"), format!("muster.test.reply.{id}.x"));
    let pairs = [["good", "bad"].map(an_injector), [WorkerId::generate(), WorkerId::generate()].map(a_worker)];
    let disturb = async {
        let responder = held.recv().await.unwrap();
        for [(good, subject, inbox), (bad, bad_subject, bad_inbox)] in pairs {
            let bystander = fleet.admit(good).await.client;
            let replies = bystander.subscribe(inbox.clone()).await.unwrap();
            for _ in 0..10 {
                let ask = async {
                    for _ in 0..20 {
                        bystander.publish_with_reply(subject.clone(), inbox.clone(), WHO_BYTES.into()).await.unwrap();
                        tokio::time::sleep(Duration::from_millis(1)).await;
                    }
                };
                tokio::join!(ask, send_malformed(&fleet, bad, &bad_subject, &bad_inbox));
            }
            replies.take(200).for_each(async |reply| assert_eq!(reply.status, None, "nobody was listening")).await;
        }
        responder.reply(Ok("undisturbed".into()));
    };
    assert_eq!(in_time(async { tokio::join!(fleet.bus.request(&PING), disturb) }).await.0.unwrap(), "undisturbed");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_removed_or_expired_user_is_cut_off_and_the_rest_stay() {
    let fleet = Fleet::managed().await;
    let (_serving, staying, token) = (fleet.echo_injections().await, injector(), TokenId::generate());
    let stayer = fleet.admit(staying).await.client;
    for leaving in [Guest::Worker(WorkerId::generate()), injector(), Guest::Injector(token, None)] {
        let login = fleet.gate.admit(leaving).await.unwrap();
        let mut leaver = Visitor::connect(&login).await.unwrap();
        fleet.gate.keep_only(&[staying, Guest::Injector(token, Some(now()))]).await.unwrap();
        leaver.hears("disconnected").await;
        assert!(Visitor::connect(&login).await.is_err());
    }
    stayer.request("muster.test.inject.task", Bytes::new()).await.unwrap();
    assert_eq!(stayer.statistics().connects.load(std::sync::atomic::Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_signed_login_ends_with_its_token() {
    let fleet = Fleet::signed().await;
    let login = fleet.gate.admit(Guest::Injector(TokenId::generate(), Some(now() + Duration::from_secs(4)))).await;
    let login = login.unwrap();
    Visitor::connect(&login).await.unwrap().hears("disconnected").await;
    // The server counts whole seconds.
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert!(Visitor::connect(&login).await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn reloads_lose_no_request_and_refuse_no_service() {
    let fleet = Fleet::managed().await;
    let serving = namer(&fleet.bus).await;
    let admit = async {
        for _ in 0..40 {
            join_all((0..5).map(|_| fleet.gate.admit(injector())))
                .await
                .into_iter()
                .for_each(|login| drop(login.unwrap()));
        }
    };
    let ask = async {
        loop {
            join_all((0..20).map(|_| fleet.bus.request(&WHO))).await.into_iter().for_each(|reply| drop(reply.unwrap()));
        }
    };
    let connect = async {
        loop {
            drop(fleet.echo_injections().await);
        }
    };
    tokio::select! { () = admit => {}, () = ask => {}, () = connect => {} }
    drop(serving);
    let unserved =
        async || matches!(fleet.bus.request(&WHO).await, Err(Fault::Unavailable(why)) if why.contains("no service"));
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert!(unserved().await);
}

#[tokio::test]
async fn a_password_survives_a_restart_and_belongs_to_one_fleet() {
    let (mut first, guest) = (Fleet::managed().await, injector());
    let password = async |fleet: &Fleet| {
        let address: ServerAddr = fleet.gate.admit(guest).await.unwrap().urls[0].parse().unwrap();
        address.password().unwrap().to_owned()
    };
    let before = password(&first).await;
    let (server, folder) = first.managed.take().unwrap();
    server.stop().await;
    assert!(first.gate.admit(injector()).await.err().unwrap().to_string().contains("it has stopped"));
    assert_eq!(password(&Fleet::managed_in(folder).await).await, before);
    assert_ne!(password(&Fleet::managed().await).await, before);
}

#[tokio::test]
async fn a_closed_gate_gives_its_reason() {
    assert_eq!(Gate::closed("set up NATS").admit(injector()).await.err().unwrap().to_string(), "set up NATS");
}
