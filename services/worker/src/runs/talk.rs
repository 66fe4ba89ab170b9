//! The runs that put a model to work without changing files: planning, reviewing and reporting.

use muster_agent::{Control, Halt, Journal, Session, Transcript};
use muster_git::{Change, ChangeKind};
use muster_guard::Access;
use muster_protocol::{Agent, Entry, Oid, Snapshot};

use super::Job;
use crate::{
    bench::Bench,
    journal::RunJournal,
    prompts::{self, Scene, UnderReview},
    site::Site,
    upstream::Reached,
};

const AGENTS_MD_BYTES: usize = 32 * 1024;
const DIFF_BYTES: usize = 100 * 1024;

impl<'a> Job<'a> {
    pub(super) async fn plan(&mut self) -> Result<(), Halt> {
        let (agent, (transcript, _)) = (self.agent()?, self.recall().await?);
        let controls =
            vec![Control::Plan(self.brief.team.clone()), Control::AskHuman, Control::Comment, Control::GiveUp];
        if self.brief.target.is_none() {
            let bench =
                agent.workdir.as_ref().map(|workdir| Bench::in_workdir(self.host, agent, workdir)).transpose()?;
            return self
                .converse(transcript, &Scene::default(), bench.unwrap_or_default().read_only(), controls)
                .await?
                .run()
                .await;
        }
        let site = self.site().await?;
        let scene = self.describe(&site, &site.tip).await?;
        site.workspace.checkout(&site.tip).await?;
        self.converse(transcript, &scene, Bench::for_reading(agent, site.sandbox(Access::Confined))?, controls)
            .await?
            .run()
            .await
    }

    pub(super) async fn review(&mut self) -> Result<(), Halt> {
        let (agent, (transcript, _)) = (self.agent()?, self.recall().await?);
        let candidate = self.needs("candidate", &self.brief.task.progress.candidate)?;
        let site = self.site().await?;
        self.journal.fetch_objects(candidate.run, &site.workspace).await?;
        site.workspace.checkout(&candidate.commit).await?;

        let changes = site.workspace.changes(&candidate.onto, &candidate.commit).await?;
        let touches_a_test = |change: &&Change| change.kind != ChangeKind::Added && muster_git::is_test(&change.path);
        let review = UnderReview {
            files: changes.iter().map(listed).collect(),
            touched_tests: changes.iter().filter(touches_a_test).map(listed).collect(),
            diff: site.workspace.diff(&candidate.onto, &candidate.commit, DIFF_BYTES).await?,
        };
        // The reviewer's AGENTS.md is the one from before the change.
        let scene = Scene { review: Some(review), ..self.describe(&site, &candidate.onto).await? };
        let bench = Bench::for_reading(agent, site.sandbox(Access::Confined))?;
        self.converse(transcript, &scene, bench, vec![Control::Verdict]).await?.run().await
    }

    pub(super) async fn report(&mut self) -> Result<(), Halt> {
        let (transcript, _) = self.recall().await?;
        self.converse(transcript, &Scene::default(), Bench::default(), Vec::new()).await?.run().await
    }

    pub(super) fn agent(&self) -> Result<&'a Agent, Halt> {
        self.needs("agent", &self.brief.agent)
    }

    /// The transcript so far, and the last snapshot.
    pub(super) async fn recall(&self) -> Result<(Transcript, Option<Snapshot>), Halt> {
        let (mut transcript, mut files) = (Transcript::default(), None);
        let visit = |entry| match entry {
            Entry::Snapshot(snapshot) => files = Some(snapshot),
            other => transcript.apply(other),
        };
        self.journal.replay(visit).await?;
        Ok((transcript, files))
    }

    /// Also settles the check, so that a repo with none is found out before any money is spent.
    pub(super) async fn describe(&mut self, site: &Site<'_>, commit: &Oid) -> Result<Scene, Halt> {
        let (check, run) = (site.check()?, &self.brief.run);
        let opens_the_goal = run.steps == 0 && run.goal == run.task && run.kind.listens();
        if let Some(check) = check.filter(|_| opens_the_goal && site.target.repo.check.is_none()) {
            self.journal
                .changes()
                .notices
                .push(format!("no check was given; guessed `{check}` from the repo (--check sets another)"));
        }
        if site.target.repo.base.is_none() {
            self.journal.changes().base = Some(site.base.branch.clone());
        }
        Ok(Scene {
            check: check.map(Into::into),
            agents_md: site.workspace.read(commit, "AGENTS.md", AGENTS_MD_BYTES).await?,
            submodules: site.workspace.submodules(commit).await?,
            ..Scene::default()
        })
    }

    /// The agent's session, opened with its prompt if it has not begun.
    pub(super) async fn converse<'s, 'b>(
        &'s mut self,
        transcript: Transcript,
        scene: &Scene,
        bench: Bench<'b>,
        mut controls: Vec<Control>,
    ) -> Result<Session<'s, RunJournal<'a>, Reached<'a>, Bench<'b>>, Halt> {
        let agent = self.agent()?;
        let model = self.host.model(&agent.model, self.brief.run.lease()).await?;
        let opening = transcript.is_empty().then(|| prompts::opening(self.brief, scene)).transpose()?;
        if opening.is_some() && model.is_unpriced() {
            let notice = format!("{} has no known price, so no dollar budget counts it; set its `prices`", agent.model);
            self.journal.changes().notices.push(notice);
        }
        controls.retain(|control| agent.may_use(control.spec().name));
        self.journal.changes().activity = Some("thinking".into());
        let mut session = Session::new(agent, model, &mut self.journal, bench, controls, transcript);
        opening.into_iter().for_each(|opening| session.record(opening));
        Ok(session)
    }
}

fn listed(change: &Change) -> String {
    let kind = match change.kind {
        ChangeKind::Added => "added",
        ChangeKind::Edited => "edited",
        ChangeKind::Deleted => "deleted",
    };
    format!("- {} ({kind})", change.path)
}
