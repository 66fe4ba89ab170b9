//! The user's repository, at a path or a URL.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use muster_protocol::{Oid, RefTip};

use crate::command::{Call, Git, is_id, records, text};
use crate::error::{Error, Result, redact};
use crate::tags::Tag;

#[derive(Clone)]
pub(crate) enum Origin {
    Path(PathBuf),
    Url(String),
}

impl Origin {
    pub async fn parse(url: &str) -> Result<Self> {
        let path: PathBuf = match url.strip_prefix("file://") {
            Some(path) => OsStr::from_bytes(&percent_encoding::percent_decode_str(path).collect::<Vec<_>>()).into(),
            // Git's own rule: a colon before any slash makes it a URL, or ssh's `host:path`.
            None if url.split_once(':').is_some_and(|(start, _)| !start.contains('/')) => {
                return Ok(Self::Url(url.to_owned()));
            }
            None => url.into(),
        };
        real_path(&path).await.map(Self::Path)
    }

    pub fn address(&self) -> OsString {
        match self {
            Self::Path(path) => path.into(),
            Self::Url(url) => url.into(),
        }
    }

    /// The address without its credentials.
    pub fn shown(&self) -> String {
        redact(&self.address().to_string_lossy())
    }

    pub fn failed_to(&self, action: &'static str) -> impl FnOnce(Error) -> Error {
        move |cause| match self {
            Self::Path(path) if !path.exists() => Error::NoSuchPath(path.clone()),
            Self::Path(path) if !path.join(".git").exists() && !path.join("HEAD").exists() => {
                Error::NotARepo(path.clone())
            }
            _ => Error::Origin { action, url: self.shown(), cause: Box::new(cause) },
        }
    }

    /// What `ls-remote` says of the refs that match: each line's value and name.
    async fn list(&self, patterns: &[&str]) -> Result<Vec<(String, String)>> {
        // No repository's configuration applies, wherever Muster was started.
        let call = Git::as_user().env("GIT_DIR", "/dev/null").call("ls-remote", &["--symref", "--"]);
        let call = patterns.iter().fold(call.arg(self.address()), Call::arg);
        let listing = text(&call.run().await.map_err(self.failed_to("read"))?);
        Ok(listing.lines().filter_map(|line| line.split_once('\t')).map(|(a, b)| (a.into(), b.into())).collect())
    }

    /// Where a ref points, and the branch that it names if it is symbolic.
    async fn resolve(&self, name: &str) -> Result<(Option<Oid>, Option<String>)> {
        let (mut commit, mut branch) = (None, None);
        for (value, _) in self.list(&[name]).await?.into_iter().filter(|(_, listed)| listed == name) {
            match value.strip_prefix("ref: ") {
                Some(target) => branch = target.strip_prefix("refs/heads/").map(str::to_owned),
                None => commit = Some(Oid(value)),
            }
        }
        Ok((commit, branch))
    }

    /// Where a branch, a full commit id or else `HEAD` is.
    pub async fn base(&self, named: Option<&str>) -> Result<RefTip> {
        match named {
            None => self.head().await,
            Some(name) if is_id(name) => Ok(RefTip { branch: name.to_owned(), commit: Oid(name.to_ascii_lowercase()) }),
            Some(name) => match self.tip(name).await? {
                Some(commit) => Ok(RefTip { branch: name.to_owned(), commit }),
                None => Err(Error::NoSuchBranch { url: self.shown(), branch: name.to_owned() }),
            },
        }
    }

    async fn head(&self) -> Result<RefTip> {
        let (commit, branch) = self.resolve("HEAD").await?;
        let commit = commit.ok_or_else(|| Error::NoCommit(self.shown()))?;
        Ok(RefTip { branch: branch.unwrap_or_else(|| commit.0.clone()), commit })
    }

    pub async fn tip(&self, branch: &str) -> Result<Option<Oid>> {
        Ok(self.resolve(&format!("refs/heads/{branch}")).await?.0)
    }

    pub async fn tags(&self) -> Result<Vec<Tag>> {
        let refs = self.list(&["refs/tags/*"]).await?;
        let objects: BTreeMap<_, _> = refs
            .iter()
            .filter(|(value, _)| is_id(value))
            .filter_map(|(object, name)| Some((name.strip_prefix("refs/tags/")?, object)))
            .collect();
        let tags = objects.iter().filter(|(name, _)| !name.ends_with("^{}")).map(|(&name, &object)| {
            // An annotated tag is listed a second time, with what it points at.
            let peeled = objects.get(format!("{name}^{{}}").as_str()).copied();
            let (commit, annotation) = (Oid(peeled.unwrap_or(object).clone()), peeled.map(|_| Oid(object.clone())));
            Tag { name: name.into(), commit, annotation }
        });
        Ok(tags.collect())
    }

    pub async fn object_format(&self) -> Result<&'static str> {
        let refs = self.list(&["HEAD", "refs/heads/*"]).await?;
        match refs.iter().find(|(value, _)| !value.starts_with("ref: ")) {
            Some((commit, _)) => Ok(if commit.len() == 64 { "sha256" } else { "sha1" }),
            None => Err(Error::NoCommit(self.shown())),
        }
    }

    pub async fn is_checked_out(&self, branch: &str) -> Result<bool> {
        let Self::Path(path) = self else { return Ok(false) };
        let git = Git::as_user().inside(path);
        let full_name = format!("refs/heads/{branch}");
        let listing = git.call("worktree", &["list", "--porcelain", "-z"]).run().await;
        let listing = listing.map_err(self.failed_to("read"))?;
        if records(&listing).any(|record| record.strip_prefix(b"branch ") == Some(full_name.as_bytes())) {
            return Ok(true);
        }
        // A worktree that is rebasing or bisecting the branch is listed as detached.
        let common = locate(&git, "--git-common-dir").await?;
        let linked = std::fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
        Ok(linked.map(|entry| entry.path()).chain([common]).any(|git_dir| {
            ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"]
                .iter()
                .filter_map(|file| std::fs::read_to_string(git_dir.join(file)).ok())
                .any(|name| name.trim_end() == full_name || name.trim_end() == branch)
        }))
    }
}

pub(crate) async fn real_path(path: &Path) -> Result<PathBuf> {
    tokio::fs::canonicalize(path).await.map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Error::NoSuchPath(path.to_owned()),
        _ => Error::at(path)(error),
    })
}

/// One of the folders that `rev-parse` knows of.
pub(crate) async fn locate(git: &Git, option: &str) -> Result<PathBuf> {
    let line = git.call("rev-parse", &["--path-format=absolute", option]).run().await?;
    Ok(OsStr::from_bytes(line.strip_suffix(b"\n").unwrap_or(&line)).into())
}

pub(crate) async fn is_bare(git: &Git) -> Result<bool> {
    Ok(git.call("rev-parse", &["--is-bare-repository"]).line().await? == "true")
}

/// A fetch, still without its source, that writes one pack and the refs that it is given, and does nothing else.
pub(crate) fn fetch(git: Git, options: &[&str]) -> Call {
    let quiet = ["--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"];
    let arguments = [&quiet[..], &["--no-write-commit-graph", "--progress"], options, &["--"]].concat();
    git.config("fetch.unpackLimit=1").call("fetch", &arguments)
}
