//! Starts an on-demand fleet: `muster up --on-demand`, as a child that outlives this process if other clients need it.
//!
//! The child's standard input stays open until this client has connected, so a fleet whose client dies first stops at
//! once. Its standard output carries only the reason why it could not start, which a full disk would keep from the log.

use std::{fs::File, os::unix::fs::OpenOptionsExt, path::PathBuf, process::Stdio};

use anyhow::{Context, Result, anyhow};
use muster_config::Home;
use tokio::process::{Child, Command};

use crate::exit::{Exit, wrong_call};

/// Where a fleet is looked for, and how one is started there.
#[derive(Clone)]
pub struct Launch {
    pub home: Home,
    /// Variables to set for the fleet, or to keep from it.
    pub environment: &'static [(&'static str, Option<&'static str>)],
}

impl Launch {
    pub fn usual() -> Result<Self> {
        Ok(Self { home: Home::locate().map_err(wrong_call)?, environment: &[] })
    }

    pub fn log(&self) -> PathBuf {
        self.home.path().join("fleet.log")
    }

    pub(super) fn spawn(&self) -> Result<Child> {
        let log = File::options().append(true).create(true).mode(0o600).open(self.log());
        let log = log.with_context(|| format!("could not open {}; check its disk for space", self.log().display()))?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["up", "--on-demand"]).env("MUSTER_HOME", self.home.path()).current_dir(self.home.path());
        // The child starts in the home, where a relative path would lead elsewhere.
        command.env("MUSTER_CONFIG", self.home.config_file()).env("MUSTER_SECRETS", self.home.secrets());
        for (name, value) in self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().context("could not start a fleet")
    }
}

/// Why a child that has ended could not start. It gives no reason if it was killed.
pub(super) async fn failure(child: Child) -> Result<Option<anyhow::Error>> {
    let ended = child.wait_with_output().await?;
    let reason = String::from_utf8_lossy(&ended.stdout).trim().to_owned();
    let was_wrong_call = ended.status.code() == Some(Exit::WrongCall as i32);
    Ok((!reason.is_empty()).then(|| if was_wrong_call { wrong_call(reason) } else { anyhow!(reason) }))
}
