//! The kinds of host that the sandbox must work on, each imitated for one process tree.
#![allow(unsafe_code)]

use std::{
    env,
    os::unix::{fs::chown, process::CommandExt},
    process::Command,
};

use libtest_mimic::Failed;
use nix::{
    sys::signal::{SIGSYS, SaFlags, SigAction, SigHandler, SigSet, sigaction},
    unistd::geteuid,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::toolchains;

const NOBODY: u32 = 65534;

#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    AsIs,
    NotRoot,
    /// What Docker's default seccomp profile denies.
    NoUserNamespaces,
    /// Linux 6.2, whose Landlock does not confine signals.
    OldestLandlock,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::AsIs, Self::NotRoot, Self::NoUserNamespaces, Self::OldestLandlock];

    pub fn name(self) -> &'static str {
        match self {
            Self::AsIs => "as_is",
            Self::NotRoot => "not_root",
            Self::NoUserNamespaces => "no_user_namespaces",
            Self::OldestLandlock => "oldest_landlock",
        }
    }

    /// Runs a case in a new process, with a home of its own.
    pub fn run(self, case: &str) -> Result<(), Failed> {
        let root = tempfile::Builder::new().prefix("guard é").tempdir_in("/tmp")?;
        let mut process = Command::new("/proc/self/exe");
        process.args(["--case", self.name(), case]).current_dir(&root).env_clear();
        process.env("HOME", root.path().join("user")).env("LANG", "C.UTF-8");
        process.env("API_KEY", "secret-key").env("https_proxy", "http://proxy.invalid");
        let change_user = self == Self::NotRoot && geteuid().is_root();
        if change_user {
            chown(&root, Some(NOBODY), Some(NOBODY))?;
            process.uid(NOBODY).gid(NOBODY);
        }
        toolchains::offer(&mut process, root.path(), change_user.then_some(case));
        let output = process.output()?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }

    pub fn enter(self) {
        match self {
            Self::AsIs => {}
            Self::NotRoot => assert!(!geteuid().is_root()),
            Self::NoUserNamespaces => {
                deny(&[libc::SYS_unshare, libc::SYS_setns, libc::SYS_mount], libc::EPERM);
                deny(&[libc::SYS_pidfd_getfd, libc::SYS_kcmp, libc::SYS_process_vm_readv], libc::EPERM);
                deny(&[libc::SYS_clone3], libc::ENOSYS);
                let new_user = libc::CLONE_NEWUSER as u64;
                let rule = rule(0, SeccompCmpOp::MaskedEq(new_user), new_user);
                filter([(libc::SYS_clone, vec![rule])], SeccompAction::Errno(libc::EPERM as u32));
            }
            Self::OldestLandlock => {
                let asks_version = rule(2, SeccompCmpOp::Eq, 1);
                filter([(libc::SYS_landlock_create_ruleset, vec![asks_version])], SeccompAction::Trap);
            }
        }
    }
}

/// Answers 3 to the question that [`Host::OldestLandlock`] traps.
pub fn answer_landlock_version() {
    extern "C" fn answer(_: i32, _: *mut libc::siginfo_t, context: *mut libc::c_void) {
        // SAFETY: with `SA_SIGINFO` the kernel passes the interrupted context, for the handler to change.
        let registers = unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext };
        cfg_select! {
            target_arch = "x86_64" => { registers.gregs[libc::REG_RAX as usize] = 3; }
            _ => { registers.regs[0] = 3; }
        }
    }
    // SAFETY: the handler only sets a register.
    unsafe { sigaction(SIGSYS, &SigAction::new(SigHandler::SigAction(answer), SaFlags::empty(), SigSet::empty())) }
        .unwrap();
}

pub fn deny(calls: &[i64], errno: i32) {
    filter(calls.iter().map(|&call| (call, Vec::new())), SeccompAction::Errno(errno as u32));
}

fn rule(argument: u8, comparison: SeccompCmpOp, value: u64) -> SeccompRule {
    SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value).unwrap()])
        .unwrap()
}

fn filter(rules: impl IntoIterator<Item = (i64, Vec<SeccompRule>)>, action: SeccompAction) {
    let arch = env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules.into_iter().collect(), SeccompAction::Allow, action, arch).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}
