//! The only way that file tools reach the disk.
//!
//! A path is first resolved to one without links, and judged. It is then opened one name at a time, following no
//! link, so what was judged is what gets opened, whatever a command does meanwhile.

use std::{
    ffi::OsStr,
    io::{self, BufReader, ErrorKind, Write},
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::{
    ambient_authority,
    fs::{Dir, File, OpenOptions},
};
use muster_guard::Sandbox;
use uuid::Uuid;

const LINKS: u32 = 40;
const PATH_BYTES: usize = 4096;

/// An agent's workspace. Cheap to clone.
#[derive(Clone)]
pub struct Folder(Arc<Inner>);

struct Inner {
    sandbox: Sandbox,
    root: Dir,
    real_path: PathBuf,
    /// Those inside the workspace, relative to it.
    hidden: Vec<PathBuf>,
}

impl Folder {
    pub fn open(sandbox: Sandbox) -> io::Result<Self> {
        let real_path = sandbox.workspace.canonicalize()?;
        let root = Dir::open_ambient_dir(&real_path, ambient_authority())?;
        let mut inner = Inner { sandbox, root, real_path, hidden: Vec::new() };
        let inside = |path: &PathBuf| Some(inner.relative(&path.canonicalize().unwrap_or(path.clone())).ok()?.into());
        inner.hidden = inner.sandbox.hidden.iter().filter_map(inside).collect();
        Ok(Self(Arc::new(inner)))
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        &self.0.sandbox
    }

    /// Runs `act` on what the model's `path` leads to, and puts any error in words for the model.
    pub(crate) fn at<T>(&self, path: &str, act: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, String> {
        if path.len() > PATH_BYTES {
            return Err(format!("The path is longer than {PATH_BYTES} bytes. Give one relative to the workspace."));
        }
        let (mut resolved, mut links) = (PathBuf::new(), 0);
        self.resolve(Path::new(path), &mut resolved, &mut links).and_then(|()| act(&resolved)).map_err(|cause| {
            match cause.kind() {
                ErrorKind::NotFound => format!("{path}: there is no such file or folder. Use list_files to find it."),
                _ => format!("{path}: {cause}"),
            }
        })
    }

    fn resolve(&self, path: &Path, resolved: &mut PathBuf, links: &mut u32) -> io::Result<()> {
        if path.is_absolute() {
            resolved.clear();
        }
        for component in self.0.relative(path)?.components() {
            match component {
                Component::Normal(name) => resolved.push(name),
                Component::ParentDir if !resolved.pop() => return Err(outside()),
                _ => continue,
            }
            if self.hides(resolved) {
                return Err(io::Error::other("this is private to Muster. Leave it alone."));
            }
            if let Ok(target) = self.0.root.read_link_contents(&resolved) {
                *links += 1;
                if *links > LINKS {
                    return Err(io::Error::other("its symbolic links form a loop. Use another path."));
                }
                resolved.pop();
                self.resolve(&target, resolved, links)?;
            }
        }
        Ok(())
    }

    /// Ignores case, as some file systems do.
    pub(crate) fn hides(&self, path: &Path) -> bool {
        let within = |hidden: &PathBuf| path.ancestors().any(|it| it.as_os_str().eq_ignore_ascii_case(hidden));
        self.0.hidden.iter().any(within)
    }

    pub(crate) fn root(&self) -> &Dir {
        &self.0.root
    }

    pub(crate) fn read(&self, path: &Path) -> io::Result<BufReader<File>> {
        let (parent, name) = self.parent(path, |_, _| Ok(()))?;
        open_file(&parent, name)
    }

    /// Replaces a file in one step, keeping its mode, or creates it and its folders.
    pub(crate) fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        // Hooks and configuration there would run outside the sandbox.
        if path.iter().any(is_git) {
            return Err(io::Error::other("git's own files cannot be written. Change only the project's files."));
        }
        let (parent, name) = self.parent(path, |parent, name| match parent.create_dir(name) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
            created => created,
        })?;
        let old = parent.symlink_metadata(name).ok();
        old.as_ref().map_or(Ok(()), ordinary)?;

        let draft = format!(".muster-{}.tmp", Uuid::new_v4().simple());
        let mut file = parent.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
        let written = old
            .map_or(Ok(()), |old| file.set_permissions(old.permissions()))
            .and_then(|()| file.write_all(content))
            .and_then(|()| file.sync_all())
            .and_then(|()| parent.rename(&draft, &parent, name));
        written.inspect_err(|_| drop(parent.remove_file(&draft)))
    }

    /// Opens the folder that holds `path`, calling `prepare` before each step down.
    fn parent<'a>(&self, path: &'a Path, prepare: fn(&Dir, &OsStr) -> io::Result<()>) -> io::Result<(Dir, &'a OsStr)> {
        let mut names = path.iter();
        let name = names.next_back().ok_or_else(is_a_folder)?;
        let parent = names.try_fold(self.0.root.try_clone()?, |parent, name| {
            prepare(&parent, name)?;
            parent.open_dir_nofollow(name)
        })?;
        Ok((parent, name))
    }
}

impl Inner {
    fn relative<'a>(&self, path: &'a Path) -> io::Result<&'a Path> {
        if path.is_relative() {
            return Ok(path);
        }
        path.strip_prefix(&self.sandbox.workspace).or(path.strip_prefix(&self.real_path)).map_err(|_| outside())
    }
}

pub fn is_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}

/// Opens an ordinary file. It does not wait, as opening a FIFO otherwise would.
pub fn open_file(parent: &Dir, name: &OsStr) -> io::Result<BufReader<File>> {
    let file = parent.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?;
    ordinary(&file.metadata()?)?;
    Ok(BufReader::new(file))
}

fn ordinary(metadata: &cap_std::fs::Metadata) -> io::Result<()> {
    match metadata {
        _ if metadata.is_file() => Ok(()),
        _ if metadata.is_dir() => Err(is_a_folder()),
        _ => Err(io::Error::other("this is a pipe, a socket or a device. File tools work only on ordinary files.")),
    }
}

fn is_a_folder() -> io::Error {
    io::Error::other("this is a folder. Name a file in it; list_files shows them.")
}

fn outside() -> io::Error {
    io::Error::other("this leads outside the workspace. Use a path inside it, relative to its top folder.")
}
