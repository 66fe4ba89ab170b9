//! Moves a branch in the origin, by compare-and-swap.

use std::path::Path;
use std::time::Duration;

use muster_protocol::RefMove;
use serde::{Deserialize, Serialize};

use crate::command::{Git, id, text};
use crate::error::{Error, Result};
use crate::folder;
use crate::mirror::Source;
use crate::origin::{self, Origin};
use crate::workspace::Workspace;

/// Git holds a ref's lock for one write and one sync.
const STALE_LOCK: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Landing {
    /// The branch is at `new`, by this attempt or an earlier one.
    Moved,
    /// The branch was at neither `old` nor `new`.
    Outpaced,
    CheckedOut,
}

impl Workspace {
    pub async fn land(&self, change: &RefMove) -> Result<Landing> {
        let origin = match &self.mirror.as_ref().ok_or(Error::NoOrigin)?.source {
            Source::Direct(origin) => origin,
            Source::Relayed { relay, .. } => return self.deliver(relay.as_ref(), change).await,
        };
        let name = format!("refs/heads/{}", change.branch);
        if change.branch.starts_with('-') || self.git().await?.call("check-ref-format", &[&name]).run().await.is_err() {
            return Err(Error::BadBranch(change.branch.clone()));
        }
        // To git, an empty old value means that the ref must not exist.
        let swap = Swap { name: &name, old: change.old.as_ref().map_or(Ok(""), id)?, new: id(&change.new)? };
        let attempt = match origin {
            Origin::Path(path) => self.land_here(origin, path, change, &swap).await,
            Origin::Url(url) => self.push(url, &swap).await,
        };
        let Err(cause) = attempt else { return attempt };
        // The ref itself says more surely than git's message whether another writer came first.
        match origin.tip(&change.branch).await {
            Ok(tip) if tip.as_ref() == Some(&change.new) && matches!(origin, Origin::Url(_)) => Ok(Landing::Moved),
            Ok(tip) if tip != change.old && tip.as_ref() != Some(&change.new) => Ok(Landing::Outpaced),
            _ => Err(origin.failed_to("write to")(cause)),
        }
    }

    /// Does without `receive-pack`, which runs the origin's hooks and can be configured to update its checkout.
    async fn land_here(&self, origin: &Origin, path: &Path, change: &RefMove, swap: &Swap<'_>) -> Result<Landing> {
        let tip = origin.tip(&change.branch).await?;
        let git = Git::as_user().inside(path);
        let git_dir = origin::locate(&git, "--git-common-dir").await?;
        if tip.as_ref() != Some(&change.new) {
            if tip != change.old {
                return Ok(Landing::Outpaced);
            }
            let fetching = git.clone().config("protocol.file.allow=always");
            origin::fetch(fetching, &[]).arg(&self.git_dir).arg(swap.new).run().await?;
            folder::sync(&git_dir.join("objects/pack")).await?;
            remove_own_stale_lock(&git_dir, swap).await?;
            // Git locks `HEAD` with the branch that it names. Where nothing is checked out, that guards only a reflog.
            if origin::is_bare(&git).await? {
                remove_if_stale(&git_dir.join("HEAD.lock")).await?;
            }
            // Asked last, to leave the user the least time in which to switch to it.
            if origin.is_checked_out(&change.branch).await? {
                return Ok(Landing::CheckedOut);
            }
            let arguments = ["--no-deref", "-m", "muster: land", swap.name, swap.new, swap.old];
            let updated = git.config("core.filesRefLockTimeout=2000").call("update-ref", &arguments).run().await;
            if updated.is_err() && origin.tip(&change.branch).await?.as_ref() != Some(&change.new) {
                updated?;
            }
        }
        for holder in Path::new(swap.name).ancestors().skip(1).chain([Path::new("reftable")]) {
            if git_dir.join(holder).is_dir() {
                folder::sync(&git_dir.join(holder)).await?;
            }
        }
        Ok(Landing::Moved)
    }

    async fn push(&self, url: &str, swap: &Swap<'_>) -> Result<Landing> {
        let lease = format!("--force-with-lease={}:{}", swap.name, swap.old);
        let plain = ["--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"];
        let refspec = format!("{}:{}", swap.new, swap.name);
        let arguments = [&plain[..], &["--progress", &lease, "--", url, &refspec]].concat();
        let output = Git::as_user().on(&self.git_dir).call("push", &arguments).output().await?;
        if !output.succeeded() && output.stderr.contains("(branch is currently checked out)") {
            return Ok(Landing::CheckedOut);
        }
        output.success().map(|_| Landing::Moved)
    }
}

struct Swap<'a> {
    name: &'a str,
    old: &'a str,
    new: &'a str,
}

/// A power cut during a landing leaves the ref locked. A lock that could be the user's is left alone.
async fn remove_own_stale_lock(git_dir: &Path, swap: &Swap<'_>) -> Result<()> {
    let lock = git_dir.join(format!("{}.lock", swap.name));
    let Ok(contents) = tokio::fs::read(&lock).await else { return Ok(()) };
    if !swap.name.starts_with("refs/heads/muster/") && text(&contents).trim_end() != swap.new {
        return Ok(());
    }
    remove_if_stale(&lock).await
}

async fn remove_if_stale(lock: &Path) -> Result<()> {
    let written = || lock.metadata().and_then(|lock| lock.modified()).ok();
    let Some(first_seen) = written() else { return Ok(()) };
    tokio::time::sleep(STALE_LOCK.saturating_sub(first_seen.elapsed().unwrap_or_default())).await;
    if written() == Some(first_seen) { folder::clear(lock).await } else { Ok(()) }
}
