use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use secrecy::SecretString;
use uuid::Uuid;

use crate::{Error, env::Env};

const FILE_BYTES: u64 = 1024 * 1024;

/// The folder that holds a fleet's state. It exists, and its path is absolute.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// `$MUSTER_HOME`, or else `~/.muster`.
    pub fn locate() -> Result<Self, Error> {
        Self::locate_in(Env::PROCESS)
    }

    pub(crate) fn locate_in(env: Env) -> Result<Self, Error> {
        let path = env.expand(env.path("MUSTER_HOME").unwrap_or_else(|| "~/.muster".into()));
        Self::at(path.ok_or_else(|| Error::Variable {
            name: "HOME",
            problem: "is not set: set it, or set MUSTER_HOME to the full path of a folder for Muster's state".into(),
        })?)
    }

    /// Creates the folder, with mode 0700, if it is missing.
    pub fn at(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
        created.and_then(|()| path.canonicalize()).map(Self).map_err(Error::io("create the folder", path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn config_file(&self) -> PathBuf {
        self.0.join("muster.toml")
    }

    /// The SQLite file.
    pub fn database(&self) -> PathBuf {
        self.0.join("muster.db")
    }

    pub fn token_file(&self) -> PathBuf {
        self.0.join("token")
    }

    /// For runs' workspaces. Not created here.
    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    /// For what can be fetched again. Not created here.
    pub fn cache(&self) -> PathBuf {
        self.0.join("cache")
    }

    /// The admin API token, made on first use. Processes that ask at once all get the same one.
    pub fn token(&self) -> Result<SecretString, Error> {
        let path = self.token_file();
        if !path.exists() {
            self.create_token().map_err(Error::io("write", &path))?;
        }
        let text = read_text(&path).map_err(Error::io("read", &path))?;
        let token = text.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let problem = "this is not a token. Delete the file, and Muster makes a new one".into();
            return Err(Error::Content { path, problem });
        }
        Ok(token.into())
    }

    fn create_token(&self) -> io::Result<()> {
        // A temporary file has mode 0600 from the start.
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        writeln!(file, "{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(self.token_file()) {
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
            _ => File::open(&self.0)?.sync_all(),
        }
    }
}

/// Reads a file that a person may have saved, without its BOM and with LF line endings.
pub fn read_text(path: &Path) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > FILE_BYTES {
        return Err(io::Error::other("it must be an ordinary file of at most 1 MiB"));
    }
    Ok(fs::read_to_string(path)?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
