//! External servers, in operator mode and behind TLS with a private authority.

use std::{fs, process::Stdio};

use bytes::Bytes;
use futures::future::join_all;
use muster_bus::{Bus, Gate, Guest, NatsLogin, Operator};
use muster_protocol::WorkerId;
use muster_trust::Secrets;
use secrecy::ExposeSecret;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::{PING, Repeat, WHO, in_time, joined::Relay, namer, repeater};

pub struct Cluster {
    pub secrets: Secrets,
    operator: Operator,
    folder: TempDir,
    nodes: Vec<Node>,
}

struct Node {
    process: Child,
    url: String,
    route: String,
}

impl Cluster {
    /// `tls` is more for each server's `tls` block.
    pub async fn start(nodes: usize, tls: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let secrets = Secrets::open(folder.path());
        let (chain, key) = secrets.certificate(&["127.0.0.1"]).unwrap();
        for (name, text) in [("chain.pem", chain), ("key.pem", key), ("ca.pem", secrets.ca_pem().unwrap())] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut cluster = Self { secrets, operator: Operator::generate("test"), folder, nodes: Vec::new() };
        for _ in 0..nodes {
            in_time(cluster.add_node(tls)).await;
        }
        cluster
    }

    async fn add_node(&mut self, tls: &str) {
        let files = "cert_file: chain.pem, key_file: key.pem, ca_file: ca.pem, timeout: 30";
        let routes: Vec<_> = self.nodes.iter().map(|node| &node.route).collect();
        let config = format!(
            "listen: \"127.0.0.1:-1\"\nmax_payload: 65536\ntls {{ {files}\n{tls} }}\n{}\n\
             cluster {{ name: test, listen: \"127.0.0.1:-1\", routes: {routes:?}, tls {{ {files} }} }}\n",
            self.operator.server_config
        );
        fs::write(self.folder.path().join("nats.conf"), config).unwrap();
        let mut command = Command::new("nats-server");
        command.env_clear().env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin").current_dir(self.folder.path());
        let mut process = command.args(["-c", "nats.conf"]).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines();
        let (mut url, mut route, mut said) = (None, None, String::new());
        while url.is_none() || route.is_none() {
            said = log.next_line().await.unwrap().unwrap_or_else(|| panic!("nats-server ended with: {said}"));
            url = url.or(said.split_once("client connections on ").map(|(_, at)| format!("tls://{at}")));
            route = route.or(said.split_once("route connections on ").map(|(_, at)| format!("nats://{at}")));
        }
        tokio::spawn(async move { while let Ok(Some(_)) = log.next_line().await {} });
        self.nodes.push(Node { process, url: url.unwrap(), route: route.unwrap() });
    }

    pub fn login(&self) -> NatsLogin {
        NatsLogin {
            urls: self.nodes.iter().map(|node| node.url.clone()).collect(),
            credentials: Some(self.operator.credentials.clone()),
            ca: Some(self.secrets.ca_pem().unwrap()),
            client_certificate: None,
        }
    }

    pub fn gate(&self) -> Gate {
        let (NatsLogin { urls, ca, .. }, Operator { signing_seed, account, .. }) = (self.login(), &self.operator);
        Gate::signed(urls, ca, signing_seed.expose_secret(), account, "test").unwrap()
    }
}

async fn refusal(login: NatsLogin) -> String {
    Bus::nats(&login, "test").await.err().expect("the login worked").to_string()
}

#[tokio::test(flavor = "multi_thread")]
async fn services_and_workers_outlive_either_node() {
    for killed in 0..2 {
        let mut cluster = Cluster::start(2, "").await;
        // Each connection picks a node at random, so with this many both nodes have some.
        let connect = async || Bus::nats(&cluster.login(), "test").await.unwrap();
        let (askers, far, id) = (join_all((0..6).map(|_| connect())).await, connect().await, WorkerId::generate());
        let worker = Bus::joined(id, "test", Relay::new(id, &cluster.gate(), &far)).unwrap();
        let _serving = (repeater(&far).await, namer(&far).await);
        let large = Repeat(Bytes::from_iter((0..300_000).map(|index| (index % 251) as u8)), 2);
        let all_answer = async || {
            for asker in &askers {
                asker.insist(&PING).await.unwrap();
                assert!(asker.insist(&large).await.unwrap() == large.0.repeat(2));
            }
            assert_eq!(worker.insist(&WHO).await.unwrap().0, Some(id));
        };
        in_time(all_answer()).await;
        cluster.nodes[killed].process.kill().await.unwrap();
        in_time(all_answer()).await;
    }
}

#[tokio::test]
async fn a_login_needs_the_right_authority_and_credentials() {
    let (cluster, stranger) = (Cluster::start(1, "").await, Cluster::start(0, "").await.login());
    let good = || cluster.login();
    for (login, says) in [
        (NatsLogin { ca: stranger.ca, ..good() }, "invalid peer certificate"),
        (NatsLogin { ca: Some("oops".into()), ..good() }, "CA file cannot be used: it holds no certificate"),
        (NatsLogin { credentials: stranger.credentials, ..good() }, "authorization violation"),
        (NatsLogin { credentials: None, ..good() }, "authorization violation"),
        (NatsLogin { credentials: Some("oops".into()), ..good() }, "credentials file cannot be used"),
        (NatsLogin { urls: Vec::new(), ..good() }, "names no server"),
    ] {
        let error = refusal(login).await;
        assert!(error.contains(says), "{error}");
    }
}

#[tokio::test]
async fn files_saved_on_windows_work_and_a_client_certificate_is_shown() {
    let cluster = Cluster::start(1, "verify: true").await;
    assert!(refusal(cluster.login()).await.contains("cannot connect"));
    let saved = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    let (chain, key) = cluster.secrets.certificate(&["client"]).unwrap();
    let login = NatsLogin {
        credentials: Some(saved(cluster.operator.credentials.expose_secret()).into()),
        ca: Some(saved(&cluster.secrets.ca_pem().unwrap())),
        client_certificate: Some((saved(&chain), saved(&key).into())),
        ..cluster.login()
    };
    let bus = Bus::nats(&login, "test").await.unwrap();
    let _serving = repeater(&bus).await;
    assert_eq!(bus.request(&PING).await.unwrap(), "ping");
    // Workers are heard on another connection, which has to log in too.
    drop(namer(&bus).await);
}

#[tokio::test]
async fn a_signed_gate_checks_its_keys_and_hands_out_no_password() {
    let Operator { signing_seed, account, .. } = Operator::generate("test");
    let urls = vec!["nats://muster:hunter2@127.0.0.1".into(), "tls://[::1]:5222".into()];
    let gate = |seed: &str, account: &str| Gate::signed(urls.clone(), None, seed, account, "test");
    let seed = signing_seed.expose_secret();
    assert!(gate(&account, &account).err().unwrap().to_string().contains("starts with SA"));
    assert!(gate(seed, seed).err().unwrap().to_string().contains("starts with A"));
    let gate = gate(&format!("\u{feff}{seed}\r\n"), &format!("{account}\n")).unwrap();
    let login = gate.admit(Guest::Worker(WorkerId::generate())).await.unwrap();
    assert_eq!(login.urls, ["nats://127.0.0.1:4222", "tls://[::1]:5222"]);
}
