//! `deploy/compose.yaml`, up, with one network added on which the control plane finds the scripted model.

use std::{
    fs, io,
    net::{Shutdown, TcpListener, TcpStream},
    process::Command,
    thread,
};

use muster_protocol::TaskId;
use muster_scripted::KEY;

use super::{
    Fleet, Plan, Value,
    image::{DEPLOY, image, output, servers_image},
    json,
};

pub struct Compose {
    /// Gives the configuration and the model. It is never started.
    pub fleet: Fleet,
    project: String,
    images: [String; 2],
}

impl Compose {
    pub fn up(plan: Plan) -> Self {
        let (images, project) = ([image(), servers_image()], format!("muster-test-{}", TaskId::generate().short()));
        let mut compose = Self { fleet: plan.configure(), project, images };
        let network = &compose.project;
        docker(&["network", "create", "--internal", network]);
        let gateway = docker(&["network", "inspect", "--format={{(index .IPAM.Config 0).Gateway}}", network]);
        let added = json!({"networks": {"model": {"external": true, "name": network}}, "services": {"control": {"networks": ["model"]}}});

        let fleet = &mut compose.fleet;
        fs::write(fleet.root.path().join("model.yaml"), added.to_string()).unwrap();
        // In place of a developer's own `deploy/.env`, with its keys.
        fs::write(fleet.root.path().join("empty.env"), "").unwrap();
        fleet.set("providers.scripted.base_url", expose(&fleet.model.base_url(), gateway.trim()));
        fleet.set("providers.scripted.api_key_env", "OPENAI_API_KEY");
        fleet.set("repos.app.url", "/home/muster/app");
        fleet.set("server", json!({"lease": "5s"}));
        compose.run(&["up", "--detach"]);
        compose
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        output(self.command().args(arguments))
    }

    fn command(&self) -> Command {
        let mut command = self.fleet.command("docker-compose");
        command.args(["--project-name", &self.project, "--env-file", "empty.env"]);
        command.args(["--file", &format!("{DEPLOY}/compose.yaml"), "--file", "model.yaml"]);
        command
            .env("MUSTER_IMAGE", &self.images[0])
            .envs(["POSTGRES_IMAGE", "NATS_IMAGE"].map(|name| (name, &self.images[1])));
        command.env("MUSTER_TOML", self.fleet.home.join("muster.toml")).env("MUSTER_PUBLISH", self.fleet.address());
        command.env("OPENAI_API_KEY", KEY).env("COMPOSE_HTTP_TIMEOUT", "300");
        command
    }

    pub fn containers(&self, service: &str) -> Vec<String> {
        let labels = [("project", &*self.project), ("service", service)];
        let [project, service] = labels.map(|(key, value)| format!("--filter=label=com.docker.compose.{key}={value}"));
        docker(&["ps", "--quiet", &project, &service]).lines().map(Into::into).collect()
    }

    /// Runs a script in the service's first container.
    #[track_caller]
    pub fn shell(&self, service: &str, script: &str) -> String {
        docker(&["exec", &self.containers(service)[0], "sh", "-ec", script])
    }

    #[track_caller]
    pub fn muster(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.shell("control", &format!("timeout 200 muster --json {arguments}"))).unwrap()
    }
}

impl Drop for Compose {
    fn drop(&mut self) {
        if thread::panicking()
            && let Ok(logs) = self.command().args(["logs", "--no-color"]).output()
        {
            eprint!("{}", String::from_utf8_lossy(&logs.stdout));
        }
        let _ = self.command().args(["down", "--volumes", "--timeout", "0"]).output();
        let _ = Command::new("docker").args(["network", "rm", &self.project]).output();
    }
}

#[track_caller]
pub fn docker(arguments: &[&str]) -> String {
    output(Command::new("docker").args(arguments))
}

/// Serves a loopback server on another of this machine's addresses too, and gives its URL there.
pub fn expose(url: &str, host: &str) -> String {
    let (server, door) = (url.split('/').nth(2).unwrap().to_owned(), TcpListener::bind((host, 0)).unwrap());
    let url = url.replace(&server, &door.local_addr().unwrap().to_string());
    thread::spawn(move || {
        for client in door.incoming().flatten() {
            let Ok(server) = TcpStream::connect(&server) else { return };
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
        }
    });
    url
}
