//! Wires the services together in one process.

use anyhow::Result;
use muster_api::Api;
use muster_bus::{Bus, ManagedNats, Supervised};
use muster_config::{Config, Home, Nats};
use muster_protocol::messages::{Fault, GetRoster};
use muster_store::Database;
use tokio::net::TcpListener;

const WORKER: &str = "built-in";

pub struct Services {
    pub api: Api,
    bus: Bus,
    /// In the order in which they started.
    actors: Vec<Supervised>,
    nats: Option<ManagedNats>,
}

impl Services {
    pub async fn start(home: &Home, config: Config, listener: TcpListener, on_demand: bool) -> Result<Self> {
        let Config { server, providers, agents, repos, limits, roles } = config;
        let token = home.token()?;
        let (bus, nats) = match &server.nats {
            Nats::InProcess => (Bus::in_process(), None),
            Nats::Url(url) => (Bus::nats(url, &server.fleet).await?, None),
            Nats::Managed(listen) => {
                let nats = ManagedNats::start(*listen, home.path()).await?;
                (Bus::nats(&nats.url(), &server.fleet).await?, Some(nats))
            }
        };

        let mut actors = vec![muster_orchestrator::start(bus.clone()).await?];
        let coordinator = muster_coordinator::Settings {
            database: server.database.map_or_else(|| Database::Sqlite(home.database()), Database::Postgres),
            lease: server.lease,
            limits,
            agents,
            repos,
            roles,
            providers: providers.keys().cloned().collect(),
            on_demand,
        };
        actors.push(muster_coordinator::start(bus.clone(), coordinator).await?);
        if server.slots > 0 {
            let worker = muster_worker::Settings {
                name: WORKER.into(),
                slots: server.slots,
                home: home.path().into(),
                work: home.work(),
                cache: home.cache(),
                models: muster_models::Models::new(providers),
            };
            actors.push(muster_worker::start(bus.clone(), worker).await?);
        }
        let api = muster_api::Settings { listener, token, hosts: server.hosts, on_demand };
        Ok(Self { api: muster_api::start(bus.clone(), api).await?, bus, actors, nats })
    }

    /// The agents' names.
    pub async fn team(&self) -> Result<Vec<String>, Fault> {
        Ok(self.bus.request(&GetRoster).await?.agents.into_iter().map(|agent| agent.item.name).collect())
    }

    pub async fn stop(self) {
        self.api.stop().await;
        for actor in self.actors.into_iter().rev() {
            actor.stop().await;
        }
        if let Some(nats) = self.nats {
            nats.stop().await;
        }
    }
}
