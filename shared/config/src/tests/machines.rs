use std::{fs, time::Duration};

use muster_protocol::{Docker, Labels, Place, Pool};
use secrecy::ExposeSecret;

use super::{load, load_at, lookup, scratch_home};
use crate::{Home, Nats, env::Env};

#[test]
fn pools_and_machines_load_and_bring_a_managed_nats() {
    let text = "machines.big = { ssh = 'me@big', labels.gpu = 'yes' }
        pools.near = { kind = 'process', min = 2 }
        pools.boxes = { kind = 'docker', image = 'muster', max = 3, slots = 1, cpus = 0.5, memory = '1 GiB', idle = '9s' }";
    let config = load(text, &[]).unwrap();
    let (labels, idle) = (Labels::new(), Duration::from_secs(300));
    let near = Pool { name: "near".into(), place: Place::Process, min: 2, max: 2, slots: 4, labels, idle };
    let (image, memory_bytes) = ("muster".into(), 1 << 30);
    let place =
        Place::Docker(Docker { image, engine: None, network: None, join_url: None, millicpus: 500, memory_bytes });
    let boxes =
        Pool { name: "boxes".into(), place, min: 0, max: 3, slots: 1, idle: Duration::from_secs(9), ..near.clone() };
    let (place, labels) = (Place::Ssh { destination: "me@big".into() }, [("gpu".into(), "yes".into())].into());
    let big = Pool { name: "big".into(), place, min: 1, max: 1, labels, ..near.clone() };
    assert_eq!(config.pools, [near, boxes, big]);
    assert!(config.server.nats == Nats::Managed);
    let external = load(text, &[("MUSTER_NATS_URL", "nats://a, tls://b")]).unwrap().server.nats;
    assert!(external == Nats::External(vec!["nats://a".into(), "tls://b".into()]));
}

#[test]
fn mistakes_in_them_name_the_key() {
    for (text, expected) in [
        ("pools.a = { kind = 'process', image = 'x' }", "`pools.a.image` is only for"),
        ("pools.a = { kind = 'docker' }", "needs the key `image`"),
        ("pools.a = { kind = 'process', min = 3, max = 2 }", "`pools.a.max` must be a whole number from 3"),
        ("pools.a = { kind = 'docker', image = 'x', memory = '4' }", "`pools.a.memory` must be a size"),
        ("pools.a = { kind = 'docker', image = 'x', cpus = nan }", "`pools.a.cpus` must be a number"),
        ("pools.a.kind = 'process'\nmachines.a.ssh = 'h'", "line 2: `machines.a` has the name of a pool"),
        ("machines.a.ssh = '-v'", "must not start with `-`"),
        ("server.labels.gpu = true", "`server.labels.gpu` must be text"),
        ("server.nats_ca = 'absent.pem'", "`server.nats_ca` names a file that cannot be read"),
        ("server.nats_account = 'A'", "`server.nats_account` needs `nats_signing_key`"),
    ] {
        let error = load(text, &[]).err().unwrap().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn a_home_remembers_that_it_admits_outsiders() {
    let (_scratch, home) = scratch_home();
    home.admit_outsiders().unwrap();
    assert!(load_at(&home, &[]).unwrap().server.nats == Nats::Managed);
}

#[test]
fn a_deployment_gives_its_configuration_and_secrets_from_outside_the_home() {
    let scratch = tempfile::tempdir().unwrap();
    let path = |name| scratch.path().join(name).display().to_string();
    let (home, config, secrets) = (path("home"), path("fleet.toml"), path(""));
    let variables = [("MUSTER_HOME", &*home), ("MUSTER_CONFIG", &*config), ("MUSTER_SECRETS", &*secrets)];
    let home = Home::locate_in(Env(&lookup(&variables))).unwrap();
    assert!(load_at(&home, &[]).err().unwrap().to_string().contains("fleet.toml"), "a named file must be there");
    for (name, text) in [
        ("fleet.toml", "server.nats_ca = '../mine.pem'"),
        ("mine.pem", "named"),
        ("nats-ca.pem", "found"),
        ("token", "admin\n"),
        ("database-url", "\u{feff}postgres://db/muster\r\n"),
        ("nats-signing.seed", "SA1\n"),
        ("nats-account", "A1\n"),
    ] {
        fs::write(path(name), text).unwrap();
    }
    let server = load_at(&home, &[("MUSTER_LISTEN", "0.0.0.0:1"), ("MUSTER_NAME", "pod-1")]).unwrap().server;
    assert_eq!((server.listen.port(), server.name.as_deref()), (1, Some("pod-1")));
    assert_eq!(server.database.unwrap(), "postgres://db/muster");
    assert_eq!(server.nats_settings.ca.unwrap(), "named");
    let (seed, account) = server.nats_settings.signer.unwrap();
    assert_eq!((seed.expose_secret(), &*account), ("SA1", "A1"));
    assert_eq!(home.token().unwrap().expose_secret(), "admin");
}
