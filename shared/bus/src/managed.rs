//! A real `nats-server`, run as a child of this process.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, ErrorKind, Write},
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    net::TcpListener,
    process::{Child, ChildStderr, Command},
    sync::oneshot,
    task::JoinHandle,
    time::{self, Instant},
};
use uuid::Uuid;

use crate::{Error, backoff::Backoff};

const CONFIG_FILE: &str = "nats.conf";
const PID_FILE: &str = "nats.pid";
const USER: &str = "muster";
/// What the server logs once its socket is open.
const LISTENING: &str = "Listening for client connections";
/// How long the server of a fleet that was just killed may take to let go of the port.
const PORT_PATIENCE: Duration = Duration::from_secs(3);
const START_PATIENCE: Duration = Duration::from_secs(30);

/// Keeps a `nats-server` running until it is stopped or dropped, or this process dies.
pub struct ManagedNats {
    url: String,
    stop: oneshot::Sender<()>,
    keeper: JoinHandle<()>,
}

impl ManagedNats {
    /// Returns once the server takes connections. Port 0 picks a free one. `folder` gets `nats.conf` and `nats.pid`.
    pub async fn start(listen: SocketAddr, folder: &Path) -> Result<Self, Error> {
        let listen = wait_for_port(listen).await?;
        let password = Uuid::new_v4().simple().to_string();
        configure(folder, listen, &password).map_err(|cause| Error::Configure { folder: folder.into(), cause })?;
        let launcher = Launcher { folder: folder.into(), search_path: search_path() };
        let server = launcher.launch().await?;
        let (stop, stopped) = oneshot::channel();
        let keeper = tokio::spawn(keep(launcher, server, stopped));
        Ok(Self { url: format!("nats://{USER}:{password}@{listen}"), stop, keeper })
    }

    /// It holds the password.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub async fn stop(self) {
        drop(self.stop);
        let _ = self.keeper.await;
    }
}

async fn wait_for_port(listen: SocketAddr) -> Result<SocketAddr, Error> {
    let deadline = Instant::now() + PORT_PATIENCE;
    loop {
        match TcpListener::bind(listen).await.and_then(|probe| probe.local_addr()) {
            Err(cause) if cause.kind() == ErrorKind::AddrInUse && Instant::now() < deadline => {
                time::sleep(Duration::from_millis(25)).await;
            }
            bound => return bound.map_err(|cause| Error::Listen { listen, cause }),
        }
    }
}

fn configure(folder: &Path, listen: SocketAddr, password: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // A temporary file has mode 0600 from the start.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "listen: \"{listen}\"\nauthorization {{ user: \"{USER}\", password: \"{password}\" }}")?;
    file.persist(folder.join(CONFIG_FILE))?;
    Ok(())
}

/// Debian installs the server in `/usr/sbin`, which an ordinary user's PATH lacks.
fn search_path() -> OsString {
    let mut path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin".into());
    path.push(":/usr/sbin");
    path
}

struct Launcher {
    folder: PathBuf,
    search_path: OsString,
}

struct Server {
    child: Child,
    log: Lines<BufReader<ChildStderr>>,
}

impl Launcher {
    async fn launch(&self) -> Result<Server, Error> {
        let mut command = Command::new("nats-server");
        command.args(["--config", CONFIG_FILE, "--pid", PID_FILE]).current_dir(&self.folder);
        command.env_clear().env("PATH", &self.search_path);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
        muster_guard::tie_to_parent(&mut command);
        let mut child = command.spawn().map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => Error::NoServer,
            _ => Error::Server(cause.to_string()),
        })?;
        let log = BufReader::new(child.stderr.take().expect("stderr is piped")).lines();
        let mut server = Server { child, log };
        let listening = time::timeout(START_PATIENCE, server.listening()).await;
        listening.map_err(|_| Error::Server(format!("it was not listening after {START_PATIENCE:?}")))??;
        Ok(server)
    }
}

impl Server {
    async fn listening(&mut self) -> Result<(), Error> {
        let mut last = "it exited without a word".to_owned();
        while let Ok(Some(line)) = self.log.next_line().await {
            if line.contains(LISTENING) {
                return Ok(());
            }
            last = line;
        }
        Err(Error::Server(last))
    }

    /// Reads the log meanwhile, since a full pipe would freeze the server.
    async fn exited(&mut self) {
        while let Ok(Some(line)) = self.log.next_line().await {
            tracing::debug!("nats-server: {line}");
        }
        let _ = self.child.kill().await;
    }
}

async fn keep(launcher: Launcher, mut server: Server, stopped: oneshot::Receiver<()>) {
    let restart_for_ever = async {
        let mut backoff = Backoff::default();
        loop {
            server.exited().await;
            tracing::warn!("nats-server has stopped; starting it again");
            server = loop {
                time::sleep(backoff.next_pause()).await;
                match launcher.launch().await {
                    Ok(server) => break server,
                    Err(cause) => tracing::warn!("{cause}"),
                }
            };
        }
    };
    tokio::select! {
        () = restart_for_ever => {}
        _ = stopped => {}
    }
    let _ = server.child.kill().await;
    let _ = fs::remove_file(launcher.folder.join(PID_FILE));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_missing_binary_is_named_with_the_remedy() {
        let empty = tempfile::tempdir().unwrap();
        let launcher = Launcher { folder: empty.path().into(), search_path: empty.path().into() };
        let error = launcher.launch().await.err().unwrap().to_string();
        assert!(error.contains("apt install nats-server"), "{error}");
    }

    #[tokio::test]
    async fn a_server_that_exits_at_once_is_quoted() {
        let unconfigured = tempfile::tempdir().unwrap();
        let launcher = Launcher { folder: unconfigured.path().into(), search_path: search_path() };
        let error = launcher.launch().await.err().unwrap().to_string();
        assert!(error.contains(CONFIG_FILE), "{error}");
    }
}
