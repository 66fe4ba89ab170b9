//! Puts a commit's files in the tree.
//!
//! The files of submodules have an index of their own, with paths from the top of the tree. So git guards every
//! folder above them against symlinks, and no nested repo is needed.

use std::collections::BTreeSet;

use muster_protocol::Oid;

use crate::command::{Git, id};
use crate::contents::{Entry, entries, file_name};
use crate::error::{Error, Result};
use crate::folder;
use crate::workspace::Workspace;

/// What is known of the tree and its indexes.
#[derive(Default)]
pub(crate) struct Checkout {
    pub index: Index,
    /// The paths of the submodules in the index.
    pub submodules: BTreeSet<Vec<u8>>,
    /// The tree object of all their files, if any are checked out.
    pub submodule_files: Option<Oid>,
    /// The commit that the agent is shown as `HEAD`.
    pub head: Option<Oid>,
    /// The tags that the agent is shown, as git's file of that name lists them.
    pub packed_refs: String,
    /// The `.gitattributes` files under which the tree was last written.
    attributes: Option<Vec<Entry>>,
}

#[derive(Default, PartialEq, Eq)]
pub(crate) enum Index {
    #[default]
    Empty,
    Holds(Oid),
    /// A change to it failed or was cancelled.
    Unknown,
}

impl Checkout {
    pub fn note_submodules(&mut self, entries: &[Entry]) {
        self.submodules = entries.iter().filter(|entry| entry.is_submodule()).map(|link| link.path.clone()).collect();
    }
}

impl Workspace {
    /// Makes the tracked files exactly the commit's, and fills in the submodules that the mirror has. Other files stay.
    pub async fn checkout(&self, commit: &Oid) -> Result<()> {
        let mut checkout = self.checkout.lock().await;
        let git = self.git_on_tree().await?;
        let entries = entries(&git, commit).await?;
        let submodule_files = self.submodule_files(&entries).await?;
        checkout.index = Index::Unknown;

        if checkout.submodule_files.is_some() && checkout.submodule_files != submodule_files {
            let nothing = git.call("mktree", &[]).oid().await?;
            write_files(&self.git_on_submodules().await?, &nothing).await?;
        }
        write_files(&git, commit).await?;
        checkout.note_submodules(&entries);
        let attributes: Vec<_> = entries.into_iter().filter(|e| file_name(&e.path) == b".gitattributes").collect();
        if checkout.attributes.as_ref().is_some_and(|earlier| *earlier != attributes) {
            // Git leaves unchanged files alone, though their line endings may now be wrong.
            folder::clear(&self.git_dir.join("index")).await?;
            write_files(&git, commit).await?;
        }
        checkout.attributes = Some(attributes);
        checkout.submodule_files = submodule_files;
        if let Some(files) = &checkout.submodule_files {
            write_files(&self.git_on_submodules().await?, files).await?;
        }
        checkout.index = Index::Holds(commit.clone());
        Ok(())
    }

    pub(crate) async fn git_on_submodules(&self) -> Result<Git> {
        Ok(self.git_on_tree().await?.env("GIT_INDEX_FILE", self.git_dir.join("submodules-index")))
    }

    /// One tree of the files of every submodule, nested ones too.
    async fn submodule_files(&self, top: &[Entry]) -> Result<Option<Oid>> {
        let Some(mirror) = &self.mirror else { return Ok(None) };
        let mut links: Vec<Entry> = top.iter().filter(|entry| entry.is_submodule()).cloned().collect();
        let mut records = Vec::new();
        while let Some(link) = links.pop() {
            let inside = match entries(&mirror.git(), &link.oid).await {
                Err(Error::Failed { .. }) => {
                    records.extend(link.index_record());
                    continue;
                }
                inside => inside?,
            };
            for entry in inside {
                let entry = Entry { path: [&link.path, &b"/"[..], &entry.path].concat(), ..entry };
                if entry.is_submodule() {
                    links.push(entry);
                } else {
                    records.extend(entry.index_record());
                }
            }
        }
        if records.is_empty() {
            return Ok(None);
        }
        let index = self.git_dir.join("draft-index");
        folder::clear(&index).await?;
        let git = self.git_on_tree().await?.env("GIT_INDEX_FILE", index);
        git.call("update-index", &["-z", "--index-info"]).input(records).run().await?;
        git.call("write-tree", &[]).oid().await.map(Some)
    }
}

async fn write_files(git: &Git, tree: &Oid) -> Result<()> {
    git.call("read-tree", &["--reset", "-u", "--no-recurse-submodules", id(tree)?]).run().await.map(drop)
}
