//! Moves a branch to a commit that has passed the check: commit the intent, move the ref, commit the result.

use muster_agent::{Halt, Journal};
use muster_git::{Landing, Merged};
use muster_protocol::{Entry, Oid, Outcome, RefMove, RefTip, RunKind};

use super::{
    Job,
    check::{Judged, named},
};
use crate::site::Site;

/// Only someone outside the fleet can move the branch under a landing, since the fleet's own go one at a time.
const ATTEMPTS: usize = 5;

impl Job<'_> {
    pub(super) async fn land(&mut self) -> Result<(), Halt> {
        for _ in 0..ATTEMPTS {
            if let Some(outcome) = self.try_to_land().await? {
                return self.finish(outcome).await;
            }
        }
        Err(Halt::Trouble(format!(
            "The branch was moved under each of {ATTEMPTS} attempts to land. Retry when it is quieter."
        )))
    }

    /// Returns nothing if the branch moved meanwhile.
    async fn try_to_land(&mut self) -> Result<Option<Outcome>, Halt> {
        let site = self.site().await?;
        let into_base = self.brief.run.kind == RunKind::Merge;
        let (branch, old) = match into_base {
            true => (site.base.branch.clone(), Some(site.base.commit.clone())),
            false => (site.target.branch.clone(), site.branch.clone()),
        };
        let landed = |commit| Ok(Some(Outcome::Landed(RefTip { branch: branch.clone(), commit })));
        if let Some(commit) = self.landed_before(&site, old.as_ref()).await? {
            return landed(commit);
        }
        let is_detached = branch == site.base.commit.0;
        if into_base && (is_detached || site.mirror.is_checked_out(&branch).await?) {
            return Ok(Some(left_on_branch(&site)));
        }

        let proposal = if into_base { self.merged_into_base(&site).await? } else { self.on_the_tip(&site).await? };
        let new = match proposal {
            Ok(new) if old.as_ref() == Some(&new) => return landed(new),
            Ok(new) => new,
            Err(evidence) => return Ok(Some(Outcome::Rejected { evidence })),
        };
        let change = RefMove { branch: branch.clone(), old, new };
        let changes = self.journal.changes();
        changes.objects = Some(site.pack(&change.new, None).await?);
        changes.entries.push(Entry::Landing(change.clone()));
        self.journal.announce(format!("landing on {branch}")).await?;

        tracing::trace!(target: "durability", "before a ref move");
        let landing = site.workspace.land(&change).await?;
        tracing::trace!(target: "durability", "after a ref move");
        match landing {
            Landing::Moved => landed(change.new),
            Landing::Outpaced => Ok(None),
            Landing::CheckedOut if into_base => Ok(Some(left_on_branch(&site))),
            Landing::CheckedOut => Err(Halt::Trouble(format!(
                "{branch} is checked out, and Muster never moves a branch under you. Switch to another, then retry."
            ))),
        }
    }

    /// The commit of an earlier intent that did reach the branch, although its result was never committed.
    async fn landed_before(&self, site: &Site<'_>, tip: Option<&Oid>) -> Result<Option<Oid>, Halt> {
        let mut intents = Vec::new();
        self.journal
            .replay(|entry| intents.extend(if let Entry::Landing(change) = entry { Some(change.new) } else { None }))
            .await?;
        let Some(tip) = tip.filter(|_| !intents.is_empty()) else { return Ok(None) };
        self.journal.fetch_objects(self.brief.run.id, &site.workspace).await?;
        for commit in intents {
            if site.workspace.is_ancestor(&commit, tip).await? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    /// The reviewed commit itself if nothing has changed since its check; otherwise its change, checked again.
    async fn on_the_tip(&mut self, site: &Site<'_>) -> Result<Judged<Oid>, Halt> {
        let candidate = self.needs("candidate", &self.brief.task.progress.candidate)?;
        self.journal.fetch_objects(candidate.run, &site.workspace).await?;
        if candidate.onto == site.tip && candidate.check.as_ref().map(|check| &*check.command) == site.check()? {
            return Ok(Ok(candidate.commit.clone()));
        }
        Ok(self.verified(site, &candidate.onto, &candidate.commit).await?.map(|(commit, _)| commit))
    }

    /// Even a fast-forward is checked, since the branch or the check may have changed since the last part landed.
    async fn merged_into_base(&mut self, site: &Site<'_>) -> Result<Judged<Oid>, Halt> {
        let (base, work) = (&site.base.commit, &site.tip);
        if site.workspace.is_ancestor(work, base).await? {
            return Ok(Ok(base.clone()));
        }
        let mut commit = work.clone();
        if !site.workspace.is_ancestor(base, work).await? {
            let Merged { tree, conflicts } = site.workspace.merge(base, work).await?;
            if !conflicts.is_empty() {
                return Ok(Err(format!("It conflicts with {}, in {}.", site.base.branch, named(&conflicts))));
            }
            let (parents, message) = ([base.clone(), commit], format!("Merge {}", site.target.branch));
            commit = site.workspace.commit(&tree, &parents, &message, self.brief.run.updated_at).await?;
        }
        Ok(self.run_check(site, &commit).await?.map(|_| commit))
    }
}

fn left_on_branch(site: &Site<'_>) -> Outcome {
    let (base, branch) = (&site.base.branch, &site.target.branch);
    Outcome::LeftOnBranch {
        reason: format!("{base} is checked out, so it was not moved. To merge the work: git merge {branch}"),
    }
}
