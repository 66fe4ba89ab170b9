//! The seccomp filter: which system calls are refused, and which go to the broker.

use libc::*;

use super::metadata;

#[cfg(target_arch = "x86_64")]
const AUDIT_ARCH: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const AUDIT_ARCH: u32 = 0xC000_00B7;
/// `setxattrat`. It and all later calls, and x32's, look absent, so programs fall back to ones that are judged here.
const FIRST_UNKNOWN_CALL: u32 = 463;

const ASK: u32 = SECCOMP_RET_USER_NOTIF;
const ALLOW: u32 = SECCOMP_RET_ALLOW;
const FORBID: u32 = SECCOMP_RET_ERRNO | EPERM as u32;
const ABSENT: u32 = SECCOMP_RET_ERRNO | ENOSYS as u32;
const UNSUPPORTED: u32 = SECCOMP_RET_ERRNO | EOPNOTSUPP as u32;

const SOCKETS: &[c_long] = &[SYS_socket, SYS_bind, SYS_listen, SYS_connect];
/// Calls whose first argument is a process to tune, where 0 is the caller.
pub const TUNING: &[c_long] =
    &[SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setattr, SYS_sched_setparam, SYS_sched_setscheduler];
/// Calls whose first argument is a process to signal.
pub const SIGNALS: &[c_long] = &[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];
/// Calls that would slip past this filter, which cannot read their arguments.
const OPAQUE: &[c_long] = &[SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register, SYS_clone3];
const KERNEL_INTERNALS: &[c_long] = &[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog, SYS_setns];
/// Keyrings, queues, and System V objects are shared by all of a user's processes, and Landlock does not see them.
#[rustfmt::skip]
const SHARED_BY_USER: &[c_long] = &[
    SYS_add_key, SYS_request_key, SYS_keyctl, SYS_mq_open, SYS_mq_unlink, SYS_msgget, SYS_msgsnd, SYS_msgrcv,
    SYS_msgctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl, SYS_shmget, SYS_shmat, SYS_shmctl,
];
const SET_ATTRIBUTES: &[c_long] =
    &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr];
/// `FS_IOC_` `SETFLAGS`, `SETVERSION` (and ext4's), `FSSETXATTR`, `ENABLE_VERITY` and `SET_ENCRYPTION_POLICY`: these
/// change a file that is open only for reading.
const INODE_IOCTLS: &[u32] = &[0x4008_6602, 0x4008_7602, 0x4008_6604, 0x401C_5820, 0x4080_6685, 0x800C_6613];
/// `FIOSETOWN` and `SIOCSPGRP`: these aim SIGIO at any process.
const OWNER_IOCTLS: &[u32] = &[0x8901, 0x8902];
const F_SETOWN_EX: u32 = 15;

pub fn program(landlock_scopes_signals: bool) -> Vec<sock_filter> {
    let mut filter = Filter::new();
    filter.always(SOCKETS, ASK);
    filter.always(metadata::CALLS, ASK);
    filter.always(&[SYS_setpriority, SYS_ioprio_set], ASK);
    for &call in TUNING {
        filter.when(call, 0, Test::Equals(0), ALLOW);
    }
    filter.always(TUNING, ASK);

    filter.always(OPAQUE, ABSENT);
    filter.always(KERNEL_INTERNALS, FORBID);
    filter.always(SHARED_BY_USER, FORBID);
    filter.always(SET_ATTRIBUTES, UNSUPPORTED);
    for &request in INODE_IOCTLS {
        filter.when(SYS_ioctl, 1, Test::Equals(request), UNSUPPORTED);
    }
    for call in [SYS_clone, SYS_unshare] {
        filter.when(call, 0, Test::HasBits(CLONE_NEWUSER as u32), FORBID);
    }
    // TCP Fast Open connects without `connect`.
    for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        filter.when(call, flags, Test::HasBits(MSG_FASTOPEN as u32), UNSUPPORTED);
    }
    // One of a datagram pair can send to any path. Of the unix types, only datagram and raw have this bit.
    filter.when(SYS_socketpair, 1, Test::HasBits(SOCK_DGRAM as u32), FORBID);
    filter.when(SYS_socketpair, 0, Test::Equals(AF_UNIX as u32), ALLOW);
    filter.always(&[SYS_socketpair], FORBID);

    if !landlock_scopes_signals {
        filter.always(SIGNALS, ASK);
        filter.always(&[SYS_pidfd_send_signal], ABSENT);
        filter.when(SYS_fcntl, 1, Test::Equals(F_SETOWN as u32), ASK);
        filter.when(SYS_fcntl, 1, Test::Equals(F_SETOWN_EX), FORBID);
        for &request in OWNER_IOCTLS {
            filter.when(SYS_ioctl, 1, Test::Equals(request), FORBID);
        }
    }
    filter.0.push(finish(ALLOW));
    filter.0
}

enum Test {
    Equals(u32),
    HasBits(u32),
}

/// Classic BPF, since no filter library can return `SECCOMP_RET_USER_NOTIF` without libseccomp. The first rule that
/// matches decides, and between rules the accumulator holds the call's number.
struct Filter(Vec<sock_filter>);

impl Filter {
    const NUMBER: usize = std::mem::offset_of!(seccomp_data, nr);
    const ARCH: usize = std::mem::offset_of!(seccomp_data, arch);
    const ARGUMENTS: usize = std::mem::offset_of!(seccomp_data, args);

    fn new() -> Self {
        Self(vec![
            load(Self::ARCH),
            sock_filter { jt: 1, ..unless(BPF_JEQ, AUDIT_ARCH, 0) },
            finish(SECCOMP_RET_KILL_PROCESS),
            load(Self::NUMBER),
            unless(BPF_JGE, FIRST_UNKNOWN_CALL, 1),
            finish(ABSENT),
        ])
    }

    fn always(&mut self, calls: &[c_long], action: u32) {
        self.0.extend(calls.iter().flat_map(|&call| [unless(BPF_JEQ, call as u32, 1), finish(action)]));
    }

    /// Tests the low half of an argument, which is all that the kernel reads of the ones tested here.
    fn when(&mut self, call: c_long, argument: usize, test: Test, action: u32) {
        let test = match test {
            Test::Equals(value) => unless(BPF_JEQ, value, 1),
            Test::HasBits(bits) => unless(BPF_JSET, bits, 1),
        };
        let argument = load(Self::ARGUMENTS + 8 * argument);
        self.0.extend([unless(BPF_JEQ, call as u32, 4), argument, test, finish(action), load(Self::NUMBER)]);
    }
}

fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

fn unless(comparison: u32, value: u32, skip: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | comparison | BPF_K) as u16, jt: 0, jf: skip, k: value }
}

fn finish(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}
