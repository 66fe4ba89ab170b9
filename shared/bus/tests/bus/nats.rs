//! What only NATS has: a server that can die, credentials, and other clients.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, path::Path, process::Command, time::Duration};

use async_nats::{ConnectOptions, ServerAddr};
use futures::{StreamExt, future::join_all};
use muster_bus::{Bus, ManagedNats, NatsLogin};
use muster_protocol::messages::Fault;

use crate::{Count, Ends, PING, Repeat, counts, holder, in_time, repeater};

pub fn pid(folder: &Path) -> String {
    fs::read_to_string(folder.join("nats.pid")).unwrap()
}

pub fn signal(name: &str, pid: &str) -> bool {
    let mut kill = Command::new("/bin/sh");
    kill.env_clear().args(["-c", r#"kill -s "$1" "$2""#, "sh", name, pid]).output().unwrap().status.success()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_bus_outlives_its_server_being_killed() {
    let Ends { near, far, server } = Ends::nats().await;
    let (server, folder) = server.unwrap();
    let ((_serving, mut held), (_listening, mut heard)) = (holder(&far).await, counts(&far, None).await);
    for round in 0..3 {
        let kill = async {
            let unanswered = held.recv().await;
            assert!(signal("KILL", &pid(folder.path())));
            unanswered
        };
        let (lost, _) = in_time(async { tokio::join!(near.request(&PING), kill) }).await;
        assert!(matches!(&lost, Err(Fault::Unavailable(why)) if why.contains("NATS is down")), "{lost:?}");

        let answer = async { held.recv().await.unwrap().reply(Ok("back".into())) };
        assert_eq!(in_time(async { tokio::join!(near.insist(&PING), answer) }).await.0.unwrap(), "back");
        near.publish(None, &Count(round));
        assert_eq!(in_time(heard.recv()).await, Some(round));
    }
    let last = pid(folder.path());
    server.stop().await;
    assert!(!signal("0", &last));
}

#[tokio::test(flavor = "multi_thread")]
async fn chunks_stay_small_although_the_server_takes_more() {
    let Ends { near, far, server } = Ends::nats().await;
    let address: ServerAddr = server.as_ref().unwrap().0.url().parse().unwrap();
    let _serving = repeater(&far).await;
    let login = ConnectOptions::with_user_and_password("muster".into(), address.password().unwrap().into());
    let onlooker = login.connect(address).await.unwrap();
    let mut seen = onlooker.subscribe(">").await.unwrap();
    // Its own message comes back once the subscription holds.
    onlooker.publish("ready", "".into()).await.unwrap();
    in_time(seen.next()).await;

    let mebibyte = 1024 * 1024;
    let large = Repeat(vec![7; 2 * mebibyte].into(), 2);
    assert_eq!(near.insist(&large).await.unwrap().len(), 4 * mebibyte);
    let mut passed = 0;
    while passed < 6 * mebibyte {
        let size = in_time(seen.next()).await.unwrap().payload.len();
        assert!(size <= mebibyte, "{size}");
        passed += size;
    }
}

#[tokio::test]
async fn the_password_is_needed_and_kept_private() {
    let (server, folder) = Ends::nats().await.server.unwrap();
    let address: ServerAddr = server.url().parse().unwrap();
    let password = address.password().unwrap();
    assert_eq!(folder.path().join("nats.conf").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    for url in [server.url().replace(password, "hunter2"), format!("nats://127.0.0.1:{}", address.port())] {
        let error = Bus::nats(&NatsLogin::at(url), "test").await.err().unwrap();
        assert!(error.to_string().contains("authorization violation"), "{error}");
        assert!(!format!("{error} {error:?}").contains("hunter2"));
    }
    Bus::nats(&NatsLogin::at(server.url().replace("muster:", "%6Duster:")), "test").await.unwrap();
}

#[tokio::test]
async fn all_traffic_stays_under_the_fleets_prefix() {
    let Ends { near, far, server } = Ends::nats().await;
    let (server, _folder) = server.unwrap();
    let address: ServerAddr = server.url().parse().unwrap();
    let options = ConnectOptions::with_user_and_password("muster".into(), address.password().unwrap().into());
    let _serving = repeater(&far).await;
    let other_fleet = Bus::nats(&server.login(), "other").await.unwrap();
    assert!(matches!(other_fleet.request(&PING).await, Err(Fault::Unavailable(_))));

    let observer = options.connect(address).await.unwrap();
    let mut seen = observer.subscribe(">").await.unwrap();
    observer.publish("ready", "".into()).await.unwrap();
    assert_eq!(in_time(seen.next()).await.unwrap().subject.as_str(), "ready");
    near.request(&PING).await.unwrap();
    let mut subjects = in_time(seen.take(2).map(|message| message.subject.to_string()).collect::<Vec<_>>()).await;
    subjects.sort();
    assert!(subjects[0].starts_with("muster.test.inbox.") && subjects[1] == "muster.test.test.repeat", "{subjects:?}");
}

#[tokio::test]
async fn a_port_in_use_is_waited_for_and_then_named() {
    let folder = tempfile::tempdir().unwrap();
    let occupant = TcpListener::bind("127.0.0.1:0").unwrap();
    let listen = occupant.local_addr().unwrap();
    let error = ManagedNats::start(listen, folder.path()).await.err().unwrap().to_string();
    assert!(error.contains(&listen.to_string()) && error.contains("nats_listen"), "{error}");

    let leave = async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        drop(occupant);
    };
    let server = tokio::join!(ManagedNats::start(listen, folder.path()), leave).0.unwrap();
    Bus::nats(&server.login(), "test").await.unwrap();
}

#[tokio::test]
async fn a_replica_that_stops_serving_leaves_the_queue() {
    let Ends { near, far, server: _server } = Ends::nats().await;
    let _staying = repeater(&near).await;
    drop(repeater(&far).await);
    let all_answered = async || join_all((0..64).map(|_| near.request(&PING))).await.iter().all(Result::is_ok);
    in_time(async {
        while !all_answered().await {
            tokio::time::sleep(Duration::from_millis(700)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_deposed_service_neither_swallows_requests_nor_outruns_its_heir() {
    let Ends { near, far, server: _server } = Ends::nats().await;
    let (sender, mut held) = tokio::sync::mpsc::unbounded_channel();
    let (dropped, mut drops) = tokio::sync::mpsc::unbounded_channel();
    let _deposed = far.serve_alone(move |_: Repeat, _| dropped.send(()).unwrap()).await.unwrap();
    let _heir = far.serve_alone(move |_: Repeat, responder| drop(sender.send(responder))).await.unwrap();
    for _ in 0..20 {
        let answer_last = async {
            drops.recv().await;
            held.recv().await.unwrap().reply(Ok("heir".into()));
        };
        assert_eq!(in_time(async { tokio::join!(near.request(&PING), answer_last) }).await.0.unwrap(), "heir");
    }
}

#[tokio::test]
async fn insisting_repeats_a_swallowed_request_before_a_plain_one_gives_up() {
    let Ends { near, far, server: _server } = Ends::nats().await;
    let (_serving, mut held) = holder(&far).await;
    let mut plain = std::pin::pin!(near.request(&PING));
    let _swallowed = tokio::select! { _ = &mut plain => unreachable!(), first = held.recv() => first };
    let answer_the_repeat = async {
        let _swallowed = held.recv().await;
        held.recv().await.unwrap().reply(Ok("again".into()));
    };
    tokio::select! {
        biased;
        gave_up = plain => panic!("{gave_up:?}"),
        (reply, ()) = async { tokio::join!(near.insist(&PING), answer_the_repeat) } => assert_eq!(reply.unwrap(), "again"),
    }
}
