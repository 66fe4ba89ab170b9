//! The relay's side of a joined worker's git. Nothing that the worker sends is trusted.

use std::collections::HashSet;
use std::path::PathBuf;

use muster_protocol::{Oid, limits::MESSAGE_BYTES};

use crate::command::{id, text};
use crate::error::{Error, Result};
use crate::history::{pack_objects, revisions};
use crate::mirror::{Mirror, fingerprint};
use crate::relayed::{Delivery, Identity, Pack, Wanted};
use crate::workspace::Workspace;

impl Mirror {
    pub async fn identity(&self) -> Result<Identity> {
        Ok(Identity { fingerprint: fingerprint(self.key()), object_format: self.object_format().await? })
    }

    /// The commits at which this mirror's history ends, and a pack of what the asker lacks.
    pub async fn send(&self, wanted: &Wanted) -> Result<(Vec<Oid>, Pack)> {
        self.ensure(&wanted.commit).await?;
        let mut input = String::new();
        for commit in self.known(&wanted.shallow, "commit").await? {
            input += &format!("--shallow {commit}\n");
        }
        input += &revisions(&wanted.commit, &self.known(&wanted.haves, "commit").await?)?;
        if !wanted.annotations.is_empty() {
            // Another replica may have listed them, so this one may have yet to fetch them.
            let asked: HashSet<_> = wanted.annotations.iter().collect();
            let offered = self.tags(&wanted.commit).await?.into_iter().filter_map(|tag| tag.annotation);
            input.extend(offered.filter(|object| asked.contains(object)).map(|object| format!("{object}\n")));
        }
        Ok((self.shallow().await?, pack_objects(&self.git(), input).into_pack()))
    }

    /// Takes a pack into a workspace of its own, never into the mirror. It succeeds only if the new commit is whole
    /// and well formed, and keeps all of the branch's history. No file is checked out.
    pub async fn receive(&self, folder: PathBuf, delivery: &Delivery, pack: Pack) -> Result<Workspace> {
        let Delivery { change, builds_on } = delivery;
        for commit in builds_on {
            self.ensure(commit).await?;
        }
        let workspace = Workspace::create(folder, Some(self.clone())).await?;
        let git = workspace.git().await?;
        let unsound = |error| match error {
            Error::Failed { message, .. } => Error::Unsound(message),
            other => other,
        };
        // The journal took the same objects in one message.
        let limit = format!("--max-input-size={MESSAGE_BYTES}");
        git.call("index-pack", &["--stdin", "--strict", "-v", &limit]).fed(pack).run().await.map_err(unsound)?;
        let walk = git.call("rev-list", &["--quiet", "--objects", "--stdin"]);
        walk.input(revisions(&change.new, builds_on)?).run().await.map_err(unsound)?;
        if git.call("cat-file", &["-t", id(&change.new)?]).line().await? != "commit" {
            return Err(Error::Unsound(format!("{} is not a commit", change.new)));
        }
        if let Some(old) = &change.old
            && !workspace.is_ancestor(old, &change.new).await.map_err(unsound)?
        {
            return Err(Error::Unsound(format!("it would drop commits from {}", change.branch)));
        }
        Ok(workspace)
    }

    /// Those of the objects that are here, and of this type.
    pub(crate) async fn known(&self, objects: &[Oid], kind: &str) -> Result<Vec<Oid>> {
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        let asked = objects.iter().map(id).collect::<Result<Vec<_>>>()?.join("\n");
        let check = self.git().call("cat-file", &["--buffer", "--batch-check=%(objectname) %(objecttype)"]);
        let found = text(&check.input(asked + "\n").run().await?);
        let found = found.lines().filter_map(|line| line.split_once(' '));
        Ok(found.filter(|(_, its_kind)| *its_kind == kind).map(|(object, _)| Oid(object.to_owned())).collect())
    }
}
