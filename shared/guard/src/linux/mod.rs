//! Muster's side of a command: start the launcher, collect the output, read its report.
//!
//! The launcher reads one [`Request`] from its standard input, and ends the command when that pipe closes. The command
//! writes to the launcher's standard output, and the launcher reports on its standard error.

mod broker;
mod caller;
mod environment;
mod filter;
mod launcher;
mod layout;
mod metadata;
mod processes;
mod rules;
mod shell;
mod sockets;
mod sys;
mod toolchains;

use std::{env, io, pin::pin, process::Stdio, sync::LazyLock, time::Duration};

use regex::bytes::{NoExpand, Regex};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStdout, Command},
};

use crate::{Error, Exit, Finished, Sandbox, clip::Ends};

const LAUNCHER_NAME: &str = "muster-sandbox";
const OUTPUT_LIMIT: usize = 30_000;
/// The output ends when the launcher does, unless the launcher was killed or the pipe was handed to an outsider.
const OUTPUT_GRACE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Request {
    sandbox: Sandbox,
    command: String,
    timeout: Duration,
}

pub fn become_launcher_if_asked() {
    if env::args_os().next().is_some_and(|name| name == LAUNCHER_NAME) {
        let reported = serde_json::to_writer(io::stderr(), &launcher::launch());
        std::process::exit(reported.is_err().into());
    }
}

pub async fn run(sandbox: &Sandbox, command: &str, timeout: Duration) -> Result<Finished, Error> {
    let mut request = serde_json::to_vec(&Request { sandbox: sandbox.clone(), command: command.into(), timeout })
        .map_err(|error| Error::Refused(format!("{error}; rename it")))?;
    request.push(b'\n');

    let mut launcher = Command::new("/proc/self/exe")
        .arg0(LAUNCHER_NAME)
        // A program that forgot to call `become_launcher_if_asked` rejects this, instead of starting afresh.
        .arg("--sandbox-launcher")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| Error::Failed(format!("cannot start its launcher, /proc/self/exe: {error}")))?;
    let mut lifeline = launcher.stdin.take().expect("piped above");
    let stdout = launcher.stdout.take().expect("piped above");
    lifeline.write_all(&request).await?;

    let mut output = Ends::new(OUTPUT_LIMIT);
    let ended = {
        let mut collecting = pin!(collect(stdout, &mut output));
        let mut ending = pin!(launcher.wait_with_output());
        tokio::select! {
            collected = &mut collecting => collected.and(ending.await)?,
            ended = &mut ending => tokio::time::timeout(OUTPUT_GRACE, collecting).await.unwrap_or(Ok(())).and(ended)?,
        }
    };
    let report: Result<Exit, Error> = serde_json::from_slice(&ended.stderr).map_err(|_| {
        let said = String::from_utf8_lossy(&ended.stderr);
        Error::Failed(format!("its launcher ended without a report ({}) {}", ended.status, said.trim()))
    })?;
    Ok(Finished { exit: report?, output: output.into_text() })
}

/// Some programs colour even a pipe, and the codes would crowd their words out of the limit.
static COLOURS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").expect("the pattern is valid"));

async fn collect(mut pipe: ChildStdout, output: &mut Ends) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(64 * 1024);
    while pipe.read_buf(&mut buffer).await? > 0 {
        output.push(&COLOURS.replace_all(&buffer, NoExpand(b"")));
        buffer.clear();
    }
    Ok(())
}
