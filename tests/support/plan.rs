use std::{
    collections::BTreeMap,
    fs,
    sync::atomic::{AtomicU32, Ordering},
};

use muster_scripted::ScriptedModel;

use super::{Fleet, Reply, Request, Script, Setup, Value, fresh_database, json, verdict};

/// What a fleet is to be made of. Each agent's model bears the agent's name, so a script knows who asks.
pub struct Plan {
    setup: Setup,
    scripts: BTreeMap<String, Box<dyn Script>>,
    settings: Vec<(String, Value)>,
}

impl Plan {
    /// With a reviewer, `rex`, who approves.
    pub fn new(setup: Setup) -> Self {
        Self { setup, scripts: BTreeMap::new(), settings: Vec::new() }
            .agent("rex", |_: &Request| verdict(true, "Fine."))
    }

    /// `lead` is the orchestrator.
    pub fn agent(mut self, name: &str, script: impl Script) -> Self {
        self.scripts.insert(name.into(), Box::new(script));
        self
    }

    /// Sets a key of `muster.toml`, such as `repos.app.check`.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.settings.push((key.into(), value.into()));
        self
    }

    pub fn up(self) -> Fleet {
        let mut fleet = self.configure();
        fleet.up();
        fleet
    }

    pub fn configure(self) -> Fleet {
        let root = tempfile::Builder::new().prefix("muster-test-").tempdir().unwrap();
        let [home, user, repo] = ["home", "user", "my répo"].map(|name| root.path().join(name));
        [&home, &user, &repo].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let (host, names) = (own_loopback_address(), Vec::from_iter(self.scripts.keys().cloned()));
        let model = ScriptedModel::start(move |request| match self.scripts.get(&request.model) {
            Some(script) => script(request),
            None => Reply::status(404),
        });
        let database = self.setup.postgres.then(fresh_database);
        let mut fleet =
            Fleet { model: model.unwrap(), process: None, config: json!({}), database, host, home, user, repo, root };

        fleet.set("server", json!({"listen": fleet.address(), "lease": "60s"}));
        fleet.set("server.database", fleet.database.clone());
        if self.setup.nats {
            fleet.set("server.nats", "managed");
            fleet.set("server.nats_listen", format!("{}:7412", fleet.host));
        }
        fleet.set(
            "providers.scripted",
            json!({"kind": "openai", "base_url": fleet.model.base_url(), "api_key_env": "SCRIPTED_KEY"}),
        );
        fleet.set("repos.app", json!({"url": fleet.repo, "base": "main", "check": "true"}));
        for name in names {
            let role = [("lead", "orchestrator"), ("rex", "reviewer")]
                .iter()
                .find(|(own, _)| *own == name)
                .map_or("implementer", |own| own.1);
            fleet.set(&format!("agents.{name}"), json!({"role": role, "model": format!("scripted/{name}")}));
            fleet.set(&format!("providers.scripted.prices.{name}"), json!({"input": 10.0, "output": 10.0}));
        }
        self.settings.into_iter().for_each(|(key, value)| fleet.set(&key, value));
        fleet.git(&["init", "-q", "-b", "main"]);
        fleet.commit("README.md", "A scratch repo.\n");
        fleet
    }
}

/// An address that no other test has, so that each can keep its ports across restarts.
pub fn own_loopback_address() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let number = TAKEN.fetch_add(1, Ordering::Relaxed);
    format!("127.{}.{}.{}", std::process::id() % 250 + 1, number / 250, number % 250 + 1)
}
