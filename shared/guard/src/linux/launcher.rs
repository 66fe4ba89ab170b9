//! The launcher: the parent of one command, outside its sandbox, and outside Muster's process group.

use std::{
    io,
    os::fd::AsFd,
    time::{Duration, Instant},
};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::{
        prctl,
        signal::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SigSet},
        signalfd::{SfdFlags, SignalFd},
    },
    unistd::{Pid, setsid},
};

use super::{Request, broker::Broker, layout::Layout, processes, shell, sys};
use crate::{Error, Exit};

pub fn launch() -> Result<Exit, Error> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let Request { sandbox, command, timeout } = serde_json::from_str(&line).map_err(io::Error::from)?;

    let signals = take_charge()?;
    let layout = Layout::prepare(sandbox)?;
    let (shell, listener) = shell::start(&layout, &command)?;
    let exit = supervise(shell, Broker::new(listener, &layout), &signals, timeout);
    processes::end_all()?;
    Ok(exit?)
}

/// Arranges to outlive Muster and to inherit every orphan. Returns the signals to watch.
fn take_charge() -> io::Result<SignalFd> {
    setsid()?;
    prctl::set_child_subreaper(true)?;
    // The launcher acts for the command, so it must be no mightier.
    sys::drop_capabilities()?;
    let watched = SigSet::from_iter([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM]);
    watched.thread_block()?;
    Ok(SignalFd::with_flags(&watched, SfdFlags::SFD_CLOEXEC)?)
}

/// Answers the command's system calls until it is time to end it.
fn supervise(shell: Pid, mut broker: Broker, signals: &SignalFd, timeout: Duration) -> io::Result<Exit> {
    let (started, lifeline) = (Instant::now(), io::stdin());
    while let Some(left) = timeout.checked_sub(started.elapsed()) {
        let mut watched =
            [lifeline.as_fd(), signals.as_fd(), broker.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        match poll(&mut watched, PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX)) {
            Err(Errno::EINTR) => continue,
            polled => polled?,
        };
        let [abandoned, signalled, called] = watched.map(|fd| fd.revents().unwrap_or(PollFlags::empty()));
        if !abandoned.is_empty() {
            return Err(io::Error::other("nobody waits for the command"));
        }
        if called.contains(PollFlags::POLLIN) {
            broker.answer_next();
        }
        if !signalled.is_empty()
            && let Some(signal) = signals.read_signal()?
        {
            if signal.ssi_signo != SIGCHLD as u32 {
                return Ok(Exit::Signal(signal.ssi_signo as i32));
            }
            while let Some((pid, exit)) = sys::reap()? {
                if pid == shell {
                    return Ok(exit);
                }
            }
        }
    }
    Ok(Exit::TimedOut)
}
