//! Ties Muster's own trusted children to its life.

use tokio::process::Command;

/// Gives the child its own process group and, on Linux, SIGTERM when this process dies, even by SIGKILL.
///
/// Linux sends the signal when the spawning *thread* ends, so spawn from an async task, not from `spawn_blocking`.
pub fn tie_to_parent(command: &mut Command) {
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(target_os = "linux")]
    terminate_with_parent(command);
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn terminate_with_parent(command: &mut Command) {
    use nix::{errno::Errno, sys, unistd};

    let parent = unistd::getpid();
    let arm = move || {
        sys::prctl::set_pdeathsig(sys::signal::SIGTERM)?;
        // A parent that died before the line above sends no signal.
        if unistd::getppid() == parent { Ok(()) } else { Err(Errno::ESRCH.into()) }
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(arm) };
}
