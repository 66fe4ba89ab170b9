//! An agent works on a task: in a repo, in the user's own folder, or in a scratch one.

use muster_agent::{Control, Halt, Journal, Transcript};
use muster_git::Workspace;
use muster_guard::Access;
use muster_protocol::{Entry, Oid, Snapshot, Target, messages::Then};

use super::Job;
use crate::{bench::Bench, prompts::Scene, site::Site};

const RESTORED: &str = "Your work has moved to a new folder. Your files are as you left them, except that ignored \
    files (such as build output), temporary files and background processes are gone.";

impl Job<'_> {
    pub(super) async fn work(&mut self) -> Result<(), Halt> {
        let (agent, (transcript, files)) = (self.agent()?, self.recall().await?);
        match (&self.brief.target, &agent.workdir) {
            (Some(target), _) => Box::pin(self.work_in_repo(target, transcript, files)).await,
            (None, None) => Box::pin(self.work_in_scratch(transcript, files)).await,
            (None, Some(workdir)) => {
                let scene = Scene { is_workdir: true, ..Scene::default() };
                self.converse(transcript, &scene, Bench::in_workdir(self.host, agent, workdir)?, controls())?
                    .run()
                    .await
            }
        }
    }

    async fn work_in_repo(
        &mut self,
        target: &Target,
        transcript: Transcript,
        files: Option<Snapshot>,
    ) -> Result<(), Halt> {
        let site = Site::open(self.host, target).await?;
        let (mut base, mut head) = (site.tip.clone(), site.tip.clone());
        if let Some(files) = &files {
            self.journal.fetch_objects(self.brief.run.id, &site.workspace).await?;
            (base, head) = (files.base.clone().unwrap_or(base), files.commit.clone());
        }
        if let Some(tip) = self.brief.task.progress.catch_up.as_ref().filter(|tip| **tip != base) {
            (base, head) = (tip.clone(), self.catch_up(&site, &base, &head, tip).await?);
        }
        let scene = self.describe(&site, &base).await?;
        let now = Snapshot { base: Some(base.clone()), commit: head.clone() };
        if files.as_ref() != Some(&now) {
            self.journal.changes().entries.push(Entry::Snapshot(now.clone()));
            self.journal.commit(Then::Continue).await?;
        }
        site.prepare(&mut self.journal, &base, &head).await?;
        let bench = Bench::snapshotted(self.agent()?, site.sandbox(Access::Confined), &site.workspace, Some(now))?;
        self.resume(transcript, &scene, bench).await
    }

    /// Brings what has landed meanwhile into the agent's files, with markers where it conflicts.
    async fn catch_up(&mut self, site: &Site<'_>, base: &Oid, head: &Oid, tip: &Oid) -> Result<Oid, Halt> {
        let merged = site.replay(base, head, tip).await?;
        let parents = [head.clone(), tip.clone()];
        let commit = site.workspace.commit(&merged.tree, &parents, "Catch up", self.brief.run.updated_at).await?;
        self.journal.changes().objects = Some(site.workspace.pack(&commit, &parents).await?);
        Ok(commit)
    }

    async fn work_in_scratch(&mut self, transcript: Transcript, files: Option<Snapshot>) -> Result<(), Halt> {
        let workspace = Workspace::create(self.host.new_folder(), None).await?;
        if let Some(files) = &files {
            self.journal.fetch_objects(self.brief.run.id, &workspace).await?;
            workspace.checkout(&files.commit).await?;
        }
        let sandbox = self.host.sandbox(workspace.tree().into(), workspace.temp().into());
        self.resume(transcript, &Scene::default(), Bench::snapshotted(self.agent()?, sandbox, &workspace, files)?).await
    }

    async fn resume(&mut self, transcript: Transcript, scene: &Scene, bench: Bench<'_>) -> Result<(), Halt> {
        let has_moved = transcript.has_replies();
        let mut session = self.converse(transcript, scene, bench, controls())?;
        if has_moved {
            session.notify(RESTORED.into());
        }
        session.run().await
    }
}

fn controls() -> Vec<Control> {
    vec![Control::AskHuman, Control::Comment, Control::GiveUp]
}
