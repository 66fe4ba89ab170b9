//! A confined thread that waits in a system call, as the broker sees it.

use std::{
    ffi::OsStr,
    fs::File,
    os::{
        fd::{AsRawFd, OwnedFd, RawFd},
        unix::{ffi::OsStrExt, fs::FileExt},
    },
    path::{Path, PathBuf},
};

use nix::{
    Result,
    errno::Errno,
    fcntl::{OFlag, OpenHow, ResolveFlag, open, openat2, readlink},
    sys::stat::Mode,
    unistd::Pid,
};

use super::layout::Layout;

/// The ways in which a process names its own descriptors.
const OWN_DESCRIPTORS: &[&str] = &["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"];

pub struct Caller<'a> {
    thread: Pid,
    arguments: [u64; 6],
    layout: &'a Layout,
}

/// A file in one of the writable trees, held so that no rename or link can put another in its place.
pub struct OwnFile(OwnedFd);

impl OwnFile {
    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}

impl<'a> Caller<'a> {
    pub fn new(call: &libc::seccomp_notif, layout: &'a Layout) -> Self {
        Self { thread: Pid::from_raw(call.pid as i32), arguments: call.data.args, layout }
    }

    pub fn int(&self, argument: usize) -> i32 {
        self.arguments[argument] as i32
    }

    pub fn is_null(&self, argument: usize) -> bool {
        self.arguments[argument] == 0
    }

    /// The `length` bytes that an argument points to.
    pub fn bytes(&self, argument: usize, length: usize) -> Result<Vec<u8>> {
        Some(self.read_up_to(argument, length)?).filter(|bytes| bytes.len() == length).ok_or(Errno::EFAULT)
    }

    /// The path that an argument points to.
    pub fn path(&self, argument: usize) -> Result<PathBuf> {
        let bytes = self.read_up_to(argument, libc::PATH_MAX as usize)?;
        let end = bytes.iter().position(|&byte| byte == 0).ok_or(Errno::ENAMETOOLONG)?;
        Ok(OsStr::from_bytes(&bytes[..end]).into())
    }

    /// The link in `/proc` to one of the caller's descriptors.
    pub fn descriptor(&self, fd: RawFd) -> PathBuf {
        match fd {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread).into(),
            _ => format!("/proc/{}/fd/{fd}", self.thread).into(),
        }
    }

    /// Looks up `path` from the descriptor `folder`, as the `*at` calls do with these `flags`.
    pub fn own_file(&self, folder: RawFd, path: &Path, flags: i32) -> Result<OwnFile> {
        let follow = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        if let Some((fd, rest)) = through_descriptor(path).filter(|_| follow) {
            return self.own_file(fd, rest, libc::AT_EMPTY_PATH);
        }
        let handle = OFlag::O_PATH | OFlag::O_CLOEXEC;
        let start = if path.is_absolute() { "/".into() } else { self.descriptor(folder) };
        let start = open(&start, handle, Mode::empty()).map_err(|_| Errno::EBADF)?;
        let file = if path.as_os_str().is_empty() && flags & libc::AT_EMPTY_PATH != 0 {
            OwnFile(start)
        } else {
            let how = OpenHow::new().flags(if follow { handle } else { handle | OFlag::O_NOFOLLOW });
            // The links in `/proc` would lead to the launcher's files, or into other mount namespaces.
            OwnFile(openat2(start, path, how.resolve(ResolveFlag::RESOLVE_NO_MAGICLINKS))?)
        };
        let place = PathBuf::from(readlink(&file.path())?);
        if self.layout.writable().any(|tree| place.starts_with(tree)) { Ok(file) } else { Err(Errno::EACCES) }
    }

    fn read_up_to(&self, argument: usize, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        // Some versions of Docker forbid `process_vm_readv`.
        let memory = File::open(format!("/proc/{}/mem", self.thread)).map_err(|_| Errno::EPERM)?;
        let read = memory.read_at(&mut bytes, self.arguments[argument]).map_err(|_| Errno::EFAULT)?;
        bytes.truncate(read);
        Ok(bytes)
    }
}

fn through_descriptor(path: &Path) -> Option<(RawFd, &Path)> {
    let mut parts = OWN_DESCRIPTORS.iter().find_map(|folder| path.strip_prefix(folder).ok())?.iter();
    Some((parts.next()?.to_str()?.parse().ok()?, parts.as_path()))
}
