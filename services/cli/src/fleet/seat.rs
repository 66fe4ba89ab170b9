//! A worker owns all that is in its folders, so each worker in a home holds a lock on folders of its own.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use muster_config::Home;
use muster_protocol::limits::NAME_CHARS;

use super::lock::Lock;

const LOCK: &str = "worker.lock";
const SUFFIX_ROOM: usize = 9;

pub struct Seat {
    folder: PathBuf,
    _lock: Lock,
}

impl Seat {
    /// The first that is free, for a built-in worker. The very first is the home itself.
    pub fn first_free(home: &Home) -> Result<Self> {
        let (mut folder, mut number) = (home.path().to_owned(), 1);
        loop {
            if let Some(lock) = Lock::try_take(lock_in(&folder)?)? {
                return Ok(Self { folder, _lock: lock });
            }
            number += 1;
            folder = home.path().join(format!("workers/{number}"));
        }
    }

    /// There is only one for a joined worker, since the home keeps one credential.
    pub async fn joined(home: &Home) -> Result<Self> {
        let folder = home.path().join("workers/joined");
        let lock = Lock::take_soon(lock_in(&folder)?).await?.with_context(|| {
            let home = home.path().display();
            format!("a worker is already running in {home}: give it more --slots, or set MUSTER_HOME to another folder")
        })?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn work(&self) -> PathBuf {
        self.folder.join("work")
    }

    pub fn cache(&self) -> PathBuf {
        self.folder.join("cache")
    }

    /// The same after a restart, so that the old session's leases end at once.
    pub fn unique_name(&self) -> String {
        let mut hasher = DefaultHasher::new();
        (rustix::system::uname().nodename(), &self.folder).hash(&mut hasher);
        let mut host = host_name();
        host.truncate(NAME_CHARS - SUFFIX_ROOM);
        format!("{host}-{:08x}", hasher.finish() as u32)
    }
}

fn lock_in(folder: &Path) -> Result<PathBuf> {
    fs::create_dir_all(folder).with_context(|| format!("could not create {}", folder.display()))?;
    Ok(folder.join(LOCK))
}

/// This host's name, as far as it can be a worker's.
pub fn host_name() -> String {
    let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let plain = name.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c));
    let name: String = plain.skip_while(|c| "-.".contains(*c)).take(NAME_CHARS).collect();
    if name.is_empty() { "worker".into() } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workers_that_share_a_home_share_no_folder_or_name() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::at(scratch.path()).unwrap();
        let [first, second] = [(); 2].map(|()| Seat::first_free(&home).unwrap());
        assert_eq!(first.work(), home.path().join("work"));
        assert_eq!(second.cache(), home.path().join("workers/2/cache"));
        assert_ne!(first.unique_name(), second.unique_name());
        let name = second.unique_name();
        muster_protocol::check_name(&name).unwrap();
        drop(second);
        assert_eq!(Seat::first_free(&home).unwrap().unique_name(), name);
    }
}
