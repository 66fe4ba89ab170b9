//! A joined worker's side of an origin that it reaches only through the relay.

use std::collections::BTreeSet;
use std::io::ErrorKind;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use muster_protocol::{Oid, RefMove, RefTip};
use serde::{Deserialize, Serialize};

use crate::command::{id, text};
use crate::error::{Error, Result};
use crate::folder;
use crate::history::{pack_objects, revisions};
use crate::land::Landing;
use crate::mirror::Mirror;
use crate::tags::Tag;
use crate::workspace::Workspace;

/// How many of its newest commits a mirror names, so that they and their history are not sent again.
const MOST_HAVES: usize = 1000;

/// A git pack, as it is written.
pub type Pack = BoxStream<'static, Result<Bytes>>;

/// The origin of one lease's repo. Each method waits for as long as the relay is out of reach.
pub trait Relay: Send + Sync {
    fn identity(&self) -> BoxFuture<'_, Result<Identity>>;
    fn base(&self) -> BoxFuture<'_, Result<Base>>;
    fn tip<'a>(&'a self, branch: &'a str) -> BoxFuture<'a, Result<Option<Oid>>>;
    fn tags<'a>(&'a self, base: &'a Oid) -> BoxFuture<'a, Result<Vec<Tag>>>;
    fn is_checked_out<'a>(&'a self, branch: &'a str) -> BoxFuture<'a, Result<bool>>;
    /// The commits at which the relay's history ends, and the pack. If that ends in [`Error::Cut`], ask again.
    fn fetch<'a>(&'a self, wanted: &'a Wanted) -> BoxFuture<'a, Result<(Vec<Oid>, Pack)>>;
    /// `pack` starts the pack afresh, for each attempt.
    fn land<'a>(
        &'a self,
        delivery: &'a Delivery,
        pack: &'a (dyn Fn() -> Pack + Sync),
    ) -> BoxFuture<'a, Result<Landing>>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    /// Tells repos apart, without giving their addresses.
    pub fingerprint: String,
    pub object_format: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Base {
    pub tip: RefTip,
    /// The commits of the submodules that could be fetched.
    pub submodules: Vec<Oid>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wanted {
    pub commit: Oid,
    /// The objects of annotated tags in its history.
    pub annotations: Vec<Oid>,
    pub haves: Vec<Oid>,
    /// The commits at which the asker's history ends.
    pub shallow: Vec<Oid>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub change: RefMove,
    /// The origin's commits that the pack builds on.
    pub builds_on: Vec<Oid>,
}

impl Mirror {
    pub(crate) async fn download(&self, relay: &dyn Relay, commit: &Oid) -> Result<()> {
        let count = format!("--count={MOST_HAVES}");
        let newest = self.git().call("for-each-ref", &["--sort=-committerdate", &count, "--format=%(objectname)"]);
        let haves = ids(&text(&newest.run().await?));
        let wanted = Wanted { commit: commit.clone(), annotations: Vec::new(), haves, shallow: self.shallow().await? };
        let shallow = self.take_pack(relay, &wanted).await?;
        if !shallow.is_empty() {
            self.end_history_at(wanted.shallow.iter().chain(&shallow)).await?;
        }
        if !self.has(commit).await? {
            return Err(Error::Relay(format!("the relay sent only part of commit {commit}; retry the task")));
        }
        self.git().call("update-ref", &[&format!("refs/kept/{commit}"), id(commit)?]).run().await.map(drop)
    }

    /// Returns the commits at which the relay's history ends.
    pub(crate) async fn take_pack(&self, relay: &dyn Relay, wanted: &Wanted) -> Result<Vec<Oid>> {
        loop {
            let (shallow, pack) = relay.fetch(wanted).await?;
            match self.git().call("index-pack", &["--stdin", "-v"]).fed(pack).run().await {
                Err(cut @ Error::Cut(_)) => tracing::warn!("{cut}; fetching again"),
                indexed => return indexed.map(|_| shallow),
            }
        }
    }

    /// The commits at which the mirror's history ends, although they have parents.
    pub(crate) async fn shallow(&self) -> Result<Vec<Oid>> {
        let file = self.folder.join("shallow");
        match tokio::fs::read_to_string(&file).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => Ok(ids(&read.map_err(Error::at(&file))?)),
        }
    }

    async fn end_history_at(&self, commits: impl Iterator<Item = &Oid>) -> Result<()> {
        let commits = commits.map(id).collect::<Result<BTreeSet<_>>>()?;
        let (draft, file) = (self.folder.join("shallow.lock"), self.folder.join("shallow"));
        folder::write(&draft, commits.iter().map(|commit| format!("{commit}\n")).collect::<String>()).await?;
        folder::sync(&draft).await?;
        tokio::fs::rename(&draft, &file).await.map_err(Error::at(&file))
    }
}

impl Workspace {
    /// Sends what the origin lacks, and has the relay move the branch.
    pub(crate) async fn deliver(&self, relay: &dyn Relay, change: &RefMove) -> Result<Landing> {
        let git = self.git().await?;
        let walk = git.call("rev-list", &["--boundary", id(&change.new)?, "--not", "--alternate-refs", "--"]);
        let walk = text(&walk.run().await?);
        let builds_on = if walk.is_empty() {
            vec![change.new.clone()]
        } else {
            walk.lines().filter_map(|line| line.strip_prefix('-')).map(|commit| Oid(commit.to_owned())).collect()
        };
        let revisions = revisions(&change.new, &builds_on)?;
        let pack = || pack_objects(&git, revisions.clone()).into_pack();
        relay.land(&Delivery { change: change.clone(), builds_on }, &pack).await
    }
}

fn ids(lines: &str) -> Vec<Oid> {
    lines.lines().map(|line| Oid(line.to_owned())).collect()
}
