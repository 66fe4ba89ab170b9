//! Changes of mode, owner and times, which Landlock does not judge. They are made only in the writable trees.

use std::path::Path;

use libc::{AT_EMPTY_PATH, AT_FDCWD, c_long};
use nix::{
    Result,
    errno::Errno,
    fcntl,
    sys::{
        stat::{FchmodatFlags, Mode, UtimensatFlags, fchmodat, utimensat},
        time::TimeSpec,
    },
    unistd::{Gid, Uid, chown},
};

use super::caller::{Caller, OwnFile};

const SYS_FCHMODAT2: c_long = 452;

#[rustfmt::skip]
pub const CALLS: &[c_long] = &[
    libc::SYS_fchmod, libc::SYS_fchmodat, SYS_FCHMODAT2, libc::SYS_fchown, libc::SYS_fchownat, libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")] libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")] libc::SYS_chown,
    #[cfg(target_arch = "x86_64")] libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")] libc::SYS_utime,
    #[cfg(target_arch = "x86_64")] libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")] libc::SYS_futimesat,
];

pub fn change(call: c_long, caller: &Caller) -> Result<()> {
    let open_file = || caller.own_file(caller.int(0), Path::new(""), AT_EMPTY_PATH);
    let file_at = |flags| caller.own_file(caller.int(0), &caller.path(1)?, flags);
    #[cfg(target_arch = "x86_64")]
    let named_file = |flags| caller.own_file(AT_FDCWD, &caller.path(0)?, flags);
    match call {
        libc::SYS_fchmod => set_mode(open_file()?, caller.int(1)),
        libc::SYS_fchmodat => set_mode(file_at(0)?, caller.int(2)),
        SYS_FCHMODAT2 => set_mode(file_at(caller.int(3))?, caller.int(2)),
        libc::SYS_fchown => set_owner(open_file()?, caller.int(1), caller.int(2)),
        libc::SYS_fchownat => set_owner(file_at(caller.int(4))?, caller.int(2), caller.int(3)),
        libc::SYS_utimensat if caller.is_null(1) && caller.int(0) != AT_FDCWD => set_times(open_file()?, caller),
        libc::SYS_utimensat => set_times(file_at(caller.int(3))?, caller),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => set_mode(named_file(0)?, caller.int(1)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown => set_owner(named_file(0)?, caller.int(1), caller.int(2)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => set_owner(named_file(libc::AT_SYMLINK_NOFOLLOW)?, caller.int(1), caller.int(2)),
        // C libraries implement the three older time calls with `utimensat`.
        _ => Err(Errno::ENOSYS),
    }
}

fn set_mode(file: OwnFile, mode: i32) -> Result<()> {
    fchmodat(fcntl::AT_FDCWD, &file.path(), Mode::from_bits_truncate(mode as u32), FchmodatFlags::FollowSymlink)
}

fn set_owner(file: OwnFile, user: i32, group: i32) -> Result<()> {
    chown(&file.path(), Some(Uid::from_raw(user as u32)), Some(Gid::from_raw(group as u32)))
}

fn set_times(file: OwnFile, caller: &Caller) -> Result<()> {
    let [accessed, modified] = if caller.is_null(2) {
        [TimeSpec::UTIME_NOW; 2]
    } else {
        let bytes = caller.bytes(2, 2 * size_of::<libc::timespec>())?;
        let word = |index: usize| i64::from_ne_bytes(bytes.as_chunks().0[index]);
        [TimeSpec::new(word(0), word(1)), TimeSpec::new(word(2), word(3))]
    };
    utimensat(fcntl::AT_FDCWD, &file.path(), &accessed, &modified, UtimensatFlags::FollowSymlink)
}
