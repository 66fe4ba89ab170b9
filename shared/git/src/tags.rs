//! The user's tags, from which `git describe` and many build tools take a version.
//!
//! However many there are, they cost one listing, one walk, at most one fetch, and one file. A mirror keeps the objects
//! of annotated tags but no refs to them, so a tag that is moved or deleted leaves nothing stale.

use std::collections::HashSet;

use muster_protocol::Oid;
use serde::{Deserialize, Serialize};

use crate::command::{Git, id, text};
use crate::error::Result;
use crate::mirror::{Mirror, Source};
use crate::origin::{self, Origin};
use crate::relayed::Wanted;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tag {
    /// Without `refs/tags/`.
    pub name: String,
    pub commit: Oid,
    /// The object of an annotated tag.
    pub annotation: Option<Oid>,
}

impl Mirror {
    /// The origin's tags that point into the history of `base`, fetched.
    pub async fn tags(&self, base: &Oid) -> Result<Vec<Tag>> {
        self.ensure(base).await?;
        let mut tags = match &self.source {
            Source::Direct(origin) => self.within(base, origin.tags().await?).await?,
            Source::Relayed { relay, .. } => relay.tags(base).await?,
        };
        if !self.missing(&tags).await?.is_empty() {
            let _lock = self.lock().await?;
            self.fetch_annotations(base, self.missing(&tags).await?).await?;
            // The relay leaves out a tag that has moved since it was listed.
            let missing = self.missing(&tags).await?;
            tags.retain(|tag| tag.annotation.as_ref().is_none_or(|object| !missing.contains(object)));
        }
        Ok(tags)
    }

    async fn within(&self, base: &Oid, mut tags: Vec<Tag>) -> Result<Vec<Tag>> {
        if !tags.is_empty() {
            let history = text(&self.git().call("rev-list", &[id(base)?, "--"]).run().await?);
            let history: HashSet<_> = history.lines().collect();
            tags.retain(|tag| history.contains(tag.commit.0.as_str()));
        }
        Ok(tags)
    }

    async fn missing(&self, tags: &[Tag]) -> Result<HashSet<Oid>> {
        let annotations: Vec<_> = tags.iter().filter_map(|tag| tag.annotation.clone()).collect();
        let here: HashSet<_> = self.known(&annotations, "tag").await?.into_iter().collect();
        Ok(annotations.into_iter().filter(|object| !here.contains(object)).collect())
    }

    async fn fetch_annotations(&self, base: &Oid, annotations: HashSet<Oid>) -> Result<()> {
        if annotations.is_empty() {
            return Ok(());
        }
        match &self.source {
            Source::Direct(origin) => self.fetch_objects(origin, &annotations).await?,
            Source::Relayed { relay, .. } => {
                let (commit, haves) = (base.clone(), vec![base.clone()]);
                let wanted = Wanted { commit, annotations: Vec::from_iter(annotations), haves, shallow: Vec::new() };
                self.take_pack(relay.as_ref(), &wanted).await?;
            }
        }
        self.compact().await
    }

    async fn fetch_objects(&self, source: &Origin, objects: &HashSet<Oid>) -> Result<()> {
        let lines = objects.iter().map(id).collect::<Result<Vec<_>>>()?.join("\n");
        let fetch = origin::fetch(Git::as_user().on(&self.folder), &["--stdin"]).arg(source.address());
        fetch.input(lines + "\n").run().await.map(drop).map_err(source.failed_to("fetch"))
    }
}

impl Workspace {
    /// Has [`Workspace::show_as_head`] show the tags in the history of `base` too.
    pub async fn include_tags(&self, base: &Oid) -> Result<()> {
        let Some(mirror) = &self.mirror else { return Ok(()) };
        let line = |Tag { name, commit, annotation }| format!("{} refs/tags/{name}\n", annotation.unwrap_or(commit));
        let packed_refs = mirror.tags(base).await?.into_iter().map(line).collect();
        self.checkout.lock().await.packed_refs = packed_refs;
        Ok(())
    }
}
