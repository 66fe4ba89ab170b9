//! An agent works on a task: in a repo, in the user's own folder, or in a scratch one.

use muster_agent::{Control, Halt, Journal, Transcript};
use muster_git::{Merged, Workspace};
use muster_guard::Access;
use muster_protocol::{Entry, Snapshot, messages::Then};

use super::{Job, check::named};
use crate::{bench::Bench, prompts::Scene};

const RESTORED: &str = "Your work has moved to a new folder. Your files are as you left them, except that ignored \
    files (such as build output), temporary files and background processes are gone.";

impl Job<'_> {
    pub(super) async fn work(&mut self) -> Result<(), Halt> {
        let (agent, (transcript, files)) = (self.agent()?, self.recall().await?);
        match (&self.brief.target, &agent.workdir) {
            (Some(_), _) => Box::pin(self.work_in_repo(transcript, files)).await,
            (None, None) => Box::pin(self.work_in_scratch(transcript, files)).await,
            (None, Some(workdir)) => {
                let scene = Scene { is_workdir: true, ..Scene::default() };
                let bench = Bench::in_workdir(self.host, agent, workdir)?;
                self.converse(transcript, &scene, bench, controls()).await?.run().await
            }
        }
    }

    async fn work_in_repo(&mut self, transcript: Transcript, stored: Option<Snapshot>) -> Result<(), Halt> {
        let site = self.site().await?;
        let (mut base, mut head, mut clashes) = (site.tip.clone(), site.tip.clone(), Vec::new());
        if let Some(stored) = &stored {
            self.journal.fetch_objects(self.brief.run.id, &site.workspace).await?;
            (base, head) = (stored.base.clone().unwrap_or(base), stored.commit.clone());
        }
        if self.brief.task.progress.catch_up && base != site.tip {
            let Merged { tree, conflicts } = site.replay(&base, &head, &site.tip).await?;
            let parents = [head, site.tip.clone()];
            head = site.workspace.commit(&tree, &parents, "Catch up", self.brief.run.updated_at).await?;
            (base, clashes) = (site.tip.clone(), conflicts);
        }
        let scene = self.describe(&site, &base).await?;
        let files = Snapshot { base: Some(base.clone()), commit: head.clone() };
        if stored.as_ref() != Some(&files) {
            let changes = self.journal.changes();
            changes.objects = Some(site.pack(&head, stored.as_ref().map(|stored| &stored.commit)).await?);
            changes.entries.push(Entry::Snapshot(files.clone()));
            self.journal.commit(Then::Continue).await?;
        }
        site.prepare(&mut self.journal, &base, &head).await?;
        let bench = Bench::snapshotted(self.agent()?, site.sandbox(Access::Confined), &site.workspace, Some(files))?;
        self.resume(transcript, &scene, bench, &clashes).await
    }

    async fn work_in_scratch(&mut self, transcript: Transcript, files: Option<Snapshot>) -> Result<(), Halt> {
        let workspace = Workspace::create(self.host.new_folder(), None).await?;
        if let Some(files) = &files {
            self.journal.fetch_objects(self.brief.run.id, &workspace).await?;
            workspace.checkout(&files.commit).await?;
        }
        let sandbox = self.host.sandbox(workspace.tree().into(), workspace.temp().into());
        self.resume(transcript, &Scene::default(), Bench::snapshotted(self.agent()?, sandbox, &workspace, files)?, &[])
            .await
    }

    async fn resume(
        &mut self,
        transcript: Transcript,
        scene: &Scene,
        bench: Bench<'_>,
        clashes: &[String],
    ) -> Result<(), Halt> {
        let has_moved = transcript.has_replies();
        let is_rework = self.brief.task.progress.answer.is_some();
        let mut session = self.converse(transcript, scene, bench, controls()).await?;
        if has_moved {
            session.notify(RESTORED.into());
        }
        if !clashes.is_empty() {
            session.notify(format!(
                "These files clash with what has landed, and are yours to resolve: {}.",
                named(clashes)
            ));
        }
        if is_rework {
            session
                .notify("Your next final reply replaces your last one, so have it describe the whole change.".into());
        }
        session.run().await
    }
}

fn controls() -> Vec<Control> {
    vec![Control::AskHuman, Control::Comment, Control::GiveUp]
}
