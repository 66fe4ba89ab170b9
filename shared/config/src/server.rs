//! The `[server]` table.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use url::{Host, Url};

use crate::{
    Error,
    env::Env,
    value::{self, Mistake, Table, Value},
};

const KEYS: &[&str] = &["listen", "database", "nats", "nats_listen", "fleet", "lease", "slots", "hosts"];
const LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7411);
const NATS_LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7412);

#[derive(Clone, PartialEq, Eq)]
pub struct Server {
    pub listen: SocketAddr,
    /// A Postgres URL. Without one, the store is SQLite in the home.
    pub database: Option<String>,
    pub nats: Nats,
    pub fleet: String,
    pub lease: Duration,
    /// Runs at once on the built-in worker; 0 turns it off.
    pub slots: u32,
    /// Further `Host` names that the API accepts: in lower case, without a port.
    pub hosts: Vec<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Nats {
    InProcess,
    Managed(SocketAddr),
    Url(String),
}

pub fn read(file: &Table) -> Result<Server, Mistake> {
    let server = file.section("server", KEYS)?;
    let nats_listen = server.get("nats_listen", |value| value.text(loopback))?.unwrap_or(NATS_LISTEN);
    let nats = |text: &str| match text {
        "managed" => Ok(Nats::Managed(nats_listen)),
        url => nats_url(url).map_err(|problem| format!("{problem}; or \"managed\"")),
    };
    Ok(Server {
        listen: server.get("listen", |value| value.text(address))?.unwrap_or(LISTEN),
        database: server.get("database", |value| value.text(database_url))?,
        nats: server.get("nats", |value| value.text(nats))?.unwrap_or(Nats::InProcess),
        fleet: server.get("fleet", |value| value.text(fleet))?.unwrap_or_else(|| "default".into()),
        lease: server.get("lease", Value::duration)?.unwrap_or(Duration::from_secs(15)),
        slots: server.get("slots", |value| value.count(0..=4096))?.unwrap_or(8),
        hosts: server.get("hosts", |value| value.list(host))?.unwrap_or_default(),
    })
}

impl Server {
    pub(crate) fn override_from(&mut self, env: Env) -> Result<(), Error> {
        if let Some(url) = env.parsed("MUSTER_DATABASE_URL", database_url)? {
            self.database = Some(url);
        }
        if let Some(nats) = env.parsed("MUSTER_NATS_URL", nats_url)? {
            self.nats = nats;
        }
        Ok(())
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    text.parse().map_err(|_| format!("must be an IP address and a port, such as \"{LISTEN}\""))
}

fn loopback(text: &str) -> Result<SocketAddr, String> {
    let address = text.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback());
    address.ok_or_else(|| format!("must be a loopback address and a port, such as \"{NATS_LISTEN}\": it has no TLS"))
}

fn database_url(text: &str) -> Result<String, String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "postgres" | "postgresql") => Ok(text.into()),
        _ => Err("must be a URL such as postgres://USER:PASSWORD@HOST/NAME, with the password percent-encoded".into()),
    }
}

fn nats_url(text: &str) -> Result<Nats, String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "nats" | "tls") && url.has_host() => Ok(Nats::Url(text.into())),
        _ => Err("must be a nats:// or tls:// URL, with any password percent-encoded".into()),
    }
}

fn fleet(text: &str) -> Result<String, String> {
    if text.contains('.') {
        Err("must have no `.`, since it is one token of a subject".into())
    } else {
        value::name(text)
    }
}

fn host(text: &str) -> Result<String, String> {
    let host = Host::parse(text).ok().filter(|_| !text.contains('*'));
    host.map(|host| host.to_string()).ok_or_else(|| "must list host names, with no scheme, port or wildcard".into())
}
