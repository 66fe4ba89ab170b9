//! A real kube-apiserver and its etcd, on loopback, with no node.

use std::{fs, process::Command};

use tempfile::TempDir;

use super::{
    image::output,
    json, own_loopback_address,
    process::{Finished, Process},
    until,
};

pub struct ApiServer {
    _servers: [Process; 2],
    folder: TempDir,
}

impl ApiServer {
    pub fn start() -> Self {
        let (folder, host, token) =
            (tempfile::tempdir().unwrap(), own_loopback_address(), muster_protocol::TaskId::generate());
        let write = |name, text: String| fs::write(folder.path().join(name), text).unwrap();
        write("tokens", format!("{token},admin,admin,system:masters\n"));
        let cluster = json!({"server": format!("https://{host}:6443"), "tls-server-name": "kubernetes", "certificate-authority": "apiserver.crt"});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        });
        write("kubeconfig", config.to_string());
        output(&mut command(&folder, "openssl genrsa -out accounts.key 2048"));

        let etcd = format!("http://{host}:2379");
        let servers = [
            format!("etcd --listen-client-urls={etcd} --advertise-client-urls={etcd} --listen-peer-urls=http://{host}:2380"),
            format!(
                "kube-apiserver --etcd-servers={etcd} --bind-address={host} --advertise-address=192.0.2.1
                --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 --cert-dir=. --token-auth-file=tokens
                --authorization-mode=RBAC --service-account-issuer=test --service-account-key-file=accounts.key
                --service-account-signing-key-file=accounts.key"
            ),
        ];
        let server =
            Self { _servers: servers.map(|line| Process::spawn(&mut command(&folder, &line), folder.path())), folder };
        until("kube-apiserver", || {
            std::thread::sleep(std::time::Duration::from_millis(500));
            (server.run("kubectl get --raw /readyz").code == Some(0)).then_some(())
        });
        server
    }

    /// The line is split at white space. It runs in the folder that `path` names files in.
    pub fn run(&self, line: &str) -> Finished {
        Process::spawn(&mut command(&self.folder, line), self.folder.path()).finish()
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }
}

fn command(folder: &TempDir, line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", folder.path()).env("KUBECONFIG", folder.path().join("kubeconfig"));
    command
}
