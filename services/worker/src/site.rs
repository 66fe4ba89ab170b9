//! A fresh workspace on a task's repo, and the repo's own commands in it.

use bytes::Bytes;
use muster_agent::{Halt, Journal};
use muster_git::{Guess, Merged, Mirror, Workspace};
use muster_guard::{Access, Finished, Sandbox};
use muster_protocol::{Entry, Lease, Oid, RefTip, Target, Timestamp};

use crate::{Host, journal::RunJournal};

const NO_CHECK: &str = "The repo has no check, and none could be guessed from its files. Give the command that tests it \
    with `--check`, or as `check` in the repo's settings, then retry.";

pub struct Site<'a> {
    host: &'a Host,
    pub target: &'a Target,
    pub mirror: Mirror,
    pub workspace: Workspace,
    /// The user's own branch.
    pub base: RefTip,
    /// The target branch, once it exists.
    pub branch: Option<Oid>,
    /// What new work goes on top of.
    pub tip: Oid,
    /// Commits that are in the repo. A tip that joins dependencies is not.
    known: Vec<Oid>,
    /// From the user's commit, so that an agent cannot choose its own check.
    guess: Guess,
}

impl<'a> Site<'a> {
    pub async fn open(host: &'a Host, target: &'a Target, lease: Lease) -> Result<Self, Halt> {
        let mirror = host.mirror(&target.repo, lease).await?;
        let base = mirror.base(target.repo.base.as_deref()).await?;
        let branch = mirror.tip(&target.branch).await?;
        let workspace = Workspace::create(host.new_folder(), Some(mirror.clone())).await?;
        let guess = workspace.guess(&base.commit).await?;
        let start = branch.as_ref().or(target.landed.as_ref());
        // A branch that has never existed starts from the base, with the work of its goal's dependencies.
        let seeds = if start.is_none() { &target.seeds[..] } else { &[] };
        let tip = start.unwrap_or(&base.commit).clone();
        let known = [&base.commit, &tip].into_iter().chain(seeds).cloned().collect();
        mirror.ensure(&tip).await?;
        let mut site = Self { host, target, mirror, workspace, base, branch, tip, known, guess };
        for seed in seeds {
            site.mirror.ensure(seed).await?;
            site.tip = site.join(seed).await?;
        }
        Ok(site)
    }

    /// The objects of `commit` that neither the repo nor the commit `stored` has.
    pub async fn pack(&self, commit: &Oid, stored: Option<&Oid>) -> muster_git::Result<Bytes> {
        self.workspace.pack(commit, &self.known.iter().chain(stored).cloned().collect::<Vec<_>>()).await
    }

    /// The time is fixed, so that the landing arrives at the very commit that the check did, if the base has not moved.
    async fn join(&self, seed: &Oid) -> Result<Oid, Halt> {
        if self.workspace.is_ancestor(seed, &self.tip).await? {
            return Ok(self.tip.clone());
        }
        if self.workspace.is_ancestor(&self.tip, seed).await? {
            return Ok(seed.clone());
        }
        let Merged { tree, conflicts } = self.workspace.merge(&self.tip, seed).await?;
        if !conflicts.is_empty() {
            return Err(Halt::Trouble(format!(
                "The work that this task depends on conflicts in {}. Merge it with the base as {}, then retry.",
                conflicts.join(", "),
                self.target.branch
            )));
        }
        let parents = [self.tip.clone(), seed.clone()];
        Ok(self.workspace.commit(&tree, &parents, "Merge the work of earlier tasks", self.target.created_at).await?)
    }

    /// Applies what `work` changed since `base` to `onto`, even if history has been rewritten between the two.
    pub async fn replay(&self, base: &Oid, work: &Oid, onto: &Oid) -> muster_git::Result<Merged> {
        let tree = self.workspace.tree_of(onto).await?;
        let onto = self.workspace.commit(&tree, std::slice::from_ref(base), "Landed meanwhile", Timestamp(0)).await?;
        self.workspace.merge(work, &onto).await
    }

    /// Absent if the task is unchecked.
    pub fn check(&self) -> Result<Option<&str>, Halt> {
        if self.target.unchecked {
            return Ok(None);
        }
        self.target
            .repo
            .check
            .as_deref()
            .or(self.guess.check.as_deref())
            .map(Some)
            .ok_or_else(|| Halt::Trouble(NO_CHECK.into()))
    }

    pub fn sandbox(&self, access: Access) -> Sandbox {
        Sandbox {
            readable: self.workspace.readable(),
            cache: Some(self.host.settings.cache.join("dependencies").join(self.mirror.key())),
            access,
            ..self.host.sandbox(self.workspace.tree().into(), self.workspace.temp().into())
        }
    }

    /// Makes the folder ready for commands, with the files of `commit` and with `head` as git's `HEAD` in it.
    pub async fn prepare(&self, journal: &mut RunJournal<'_>, head: &Oid, commit: &Oid) -> Result<(), Halt> {
        self.workspace.include_tags(&self.base.commit).await?;
        let setup = self.target.repo.setup.as_deref().or(self.guess.setup.as_deref());
        if let Some(setup) = setup.filter(|setup| !setup.trim().is_empty()) {
            self.set_up(journal, setup, head).await?;
        }
        self.workspace.checkout(commit).await?;
        Ok(self.workspace.show_as_head(head).await?)
    }

    /// The setup has the network, so it sees only the user's own commit and nothing that an agent wrote.
    async fn set_up(&self, journal: &mut RunJournal<'_>, setup: &str, head: &Oid) -> Result<(), Halt> {
        let shared = self.workspace.merge_base(&self.base.commit, head).await?;
        let users_own = self.workspace.last_by_others(shared.as_ref().unwrap_or(&self.base.commit)).await?;
        self.workspace.checkout(&users_own).await?;
        self.workspace.show_as_head(&users_own).await?;
        journal.announce(format!("setup: {setup}")).await?;
        let Finished { exit, output } = self.sandbox(Access::Setup).run(setup, self.target.check_timeout).await?;
        if !exit.success() {
            let last_words = output.trim().lines().last().unwrap_or("(no output)").to_owned();
            journal.changes().entries.push(Entry::Note(format!("$ {setup}\n{output}\n[{exit}]")));
            return Err(Halt::Trouble(format!(
                "The repo's setup, `{setup}`, failed ({exit}). Put that right and retry, or give another with \
                 `--setup` or in the repo's settings (\"\" for none). The task's log has its output, which ends: \
                 {last_words}"
            )));
        }
        Ok(self.workspace.ignore_untracked().await?)
    }
}
