//! One SSH connection, which carries commands and the tunnel.

use std::{
    env, fs,
    net::SocketAddr,
    num::NonZeroUsize,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::OnceLock,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use nix::unistd::{User, getuid};
use openssh::{ControlPersist, KnownHosts, Session, SessionBuilder, Stdio};
use tokio::io::AsyncWriteExt;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// `ssh` gives up after three that go unanswered.
const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// A connection outlives a fleet that is killed, so it closes itself once it is unused.
const UNUSED_SECONDS: NonZeroUsize = NonZeroUsize::new(120).unwrap();

pub struct Link {
    session: Session,
    destination: String,
    port: OnceLock<u16>,
}

/// `ssh` to a machine, configured as the spawner's is. More arguments are the command to run there.
pub fn ssh_command(destination: &str, with_terminal: bool) -> Command {
    let mut ssh = Command::new("ssh");
    if let Some(config) = other_config() {
        ssh.arg("-F").arg(config);
    }
    ssh.args(with_terminal.then_some("-t")).args(["-o", "StrictHostKeyChecking=accept-new", "--", destination]);
    ssh
}

/// `ssh` looks for its configuration in the account's home, whatever `HOME` says.
fn other_config() -> Option<PathBuf> {
    let accounts = User::from_uid(getuid()).ok().flatten().map(|user| user.dir);
    let home = env::home_dir().filter(|home| Some(home) != accounts.as_ref())?;
    Some(home.join(".ssh/config")).filter(|config| config.exists())
}

impl Link {
    /// Closes the connection that `note` names, which would hold the tunnel's port, and names this one there.
    pub async fn open(destination: &str, note: &Path) -> Result<Self> {
        let mut builder = SessionBuilder::default();
        builder
            .known_hosts_check(KnownHosts::Add)
            .connect_timeout(CONNECT_TIMEOUT)
            .server_alive_interval(KEEP_ALIVE)
            .control_persist(ControlPersist::IdleFor(UNUSED_SECONDS))
            // A socket's path has about 100 bytes, which a home may exceed.
            .control_directory("/tmp");
        if let Some(config) = other_config() {
            builder.config_file(config);
        }
        ensure!(
            !builder.resolve(destination).1.starts_with('-'),
            "{destination:?} is not a destination: write [USER@]HOST, or ssh://USER@HOST:PORT"
        );

        close_earlier(note).await;
        let session = builder.connect(destination).await.map_err(|error| refusal(destination, error))?;
        let noted = fs::create_dir_all(note.with_file_name("")).and_then(|()| symlink(session.control_socket(), note));
        noted.with_context(|| format!("cannot write {}", note.display()))?;
        Ok(Self { session, destination: destination.into(), port: OnceLock::new() })
    }

    pub async fn is_open(&self) -> bool {
        self.session.check().await.is_ok()
    }

    /// On the machine, once the tunnel is open.
    pub fn port(&self) -> Option<u16> {
        self.port.get().copied()
    }

    /// Forwards a loopback port of the machine to `api`. With 0, the machine picks the port.
    pub async fn forward(&self, port: u16, api: SocketAddr) -> Result<u16> {
        // The library's own forward cannot report the port that was picked.
        let output =
            control(self.session.control_socket(), &["forward", "-R", &format!("127.0.0.1:{port}:{api}")]).await?;
        ensure!(
            output.status.success(),
            "{} refused a reverse tunnel. Its sshd needs `AllowTcpForwarding yes` or `remote`, and the key must not \
             be restricted",
            self.destination
        );
        let port = if port == 0 { String::from_utf8_lossy(&output.stdout).trim().parse()? } else { port };
        Ok(*self.port.get_or_init(|| port))
    }

    pub async fn run(&self, command: &[&str], input: &[u8]) -> Result<Output> {
        let run = async {
            let mut remote = self.session.command(command[0]);
            remote.args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut child = remote.spawn().await?;
            let mut stdin = child.stdin().take().expect("piped above");
            // If the command ends before it has read this, its own complaint says why.
            let feed = async move { stdin.write_all(input).await };
            tokio::join!(feed, child.wait_with_output()).1
        };
        run.await.with_context(|| format!("cannot run a command on {}", self.destination))
    }
}

async fn control(socket: &Path, request: &[&str]) -> Result<Output> {
    let mut ssh = tokio::process::Command::new("ssh");
    ssh.args(["-F", "/dev/null", "-S"]).arg(socket).arg("-O").args(request).arg("unused");
    Ok(ssh.stdin(std::process::Stdio::null()).kill_on_drop(true).output().await?)
}

async fn close_earlier(note: &Path) {
    let Ok(socket) = fs::read_link(note) else { return };
    // Each of these fails if it was closed properly.
    let _ = tokio::time::timeout(CONNECT_TIMEOUT, control(&socket, &["exit"])).await;
    let _ = fs::remove_file(&socket);
    let _ = fs::remove_file(socket.with_file_name("log"));
    let _ = fs::remove_dir(socket.with_file_name(""));
    let _ = fs::remove_file(note);
}

fn refusal(destination: &str, error: openssh::Error) -> anyhow::Error {
    let said = match error {
        openssh::Error::Connect(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
            return anyhow!("ssh is not on the fleet's PATH. Install OpenSSH's client");
        }
        openssh::Error::Connect(cause) => cause.to_string(),
        other => format!("{:#}", anyhow!(other)),
    };
    if said.contains("HOST IDENTIFICATION HAS CHANGED") {
        let place = said.lines().find(|line| line.starts_with("Offending")).unwrap_or_default().trim();
        return anyhow!(
            "the host key of {destination} has changed, so Muster does not connect: it may be another machine. If you \
             know that it was reinstalled, remove the old key with `ssh-keygen -R HOST`. {place}"
        );
    }
    let said = said.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    anyhow!(
        "cannot connect to {destination}: {said}. `ssh {destination}` must work for the fleet's user, with no prompt"
    )
}
