//! Workers as processes of a Linux host, this one or another. `host.sh` does the work in both cases.

use std::{collections::BTreeMap, process::Output, time::Duration};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;

use super::{GRACE_SECONDS, LAST_LINES, Launch};
use crate::plan::Life;

const PATIENCE: Duration = Duration::from_secs(120);
/// What comes before this line is the chatter of a login script.
const MARK: &str = "--muster--\n";

#[async_trait]
pub trait Shell: Sync {
    /// Shell text that sets `$pool` to the folder that holds the workers, and may define more functions.
    fn prelude(&self) -> Result<String>;

    /// Feeds `script` to `sh` on its standard input, which keeps credentials out of every list of arguments.
    async fn run(&self, script: String) -> Result<Output>;
}

pub fn quote(word: &str) -> Result<String> {
    Ok(shlex::try_quote(word)?.into_owned())
}

/// Runs a line of shell with `host.sh`'s functions at hand, and returns what it printed.
pub async fn call(shell: &impl Shell, line: &str) -> Result<String> {
    let script =
        format!("{}\n{}\nprintf %s '{MARK}'\n{{ {line}; }} </dev/null\n", include_str!("host.sh"), shell.prelude()?);
    let output = tokio::time::timeout(PATIENCE, shell.run(script)).await;
    let Output { status, stdout, stderr } =
        output.ok().with_context(|| format!("no answer came within {PATIENCE:?}"))??;
    match (String::from_utf8_lossy(&stdout).split_once(MARK), String::from_utf8_lossy(&stderr).trim()) {
        (Some((_, printed)), _) if status.success() => Ok(printed.into()),
        (_, "") => bail!("`sh` did not run Muster's script to its end ({status})"),
        (_, complaint) => bail!("{}", muster_guard::clip(complaint, 2000)),
    }
}

pub async fn list(shell: &impl Shell) -> Result<BTreeMap<String, Life>> {
    let printed = call(shell, "list").await?;
    let lines = printed.lines().filter_map(|line| line.split_once(' '));
    Ok(lines.map(|(life, name)| (name.into(), if life == "alive" { Life::Alive } else { Life::Exited })).collect())
}

/// The line that starts a worker. `program` is shell text.
pub fn start_line(launch: &Launch, program: &str, url: &str) -> Result<String> {
    let (name, credential) = (quote(launch.name)?, quote(launch.credential.expose())?);
    let arguments = shlex::try_join(launch.arguments(url).iter().map(String::as_str))?;
    let allowed = Vec::from_iter(muster_guard::allowed_variables().chain(["TMPDIR"])).join(" ");
    Ok(format!("allowed='{allowed}'; credential={credential}; start {name} {program} {arguments}"))
}

pub async fn stop(shell: &impl Shell, name: &str) -> Result<()> {
    call(shell, &format!("stop {} {GRACE_SECONDS}", quote(name)?)).await.map(drop)
}

pub async fn last_lines(shell: &impl Shell, name: &str) -> Result<String> {
    call(shell, &format!("last_lines {} {LAST_LINES}", quote(name)?)).await
}
