use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// How long work in hand may take to finish. With the rest of a stop, that is within 25 seconds.
pub const DRAIN: Duration = Duration::from_secs(20);

/// The two ways of being told to stop.
pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    /// Says how long to drain for. A person who presses Ctrl-C is not kept waiting.
    pub async fn next(&mut self) -> Option<Duration> {
        tokio::select! {
            _ = self.interrupt.recv() => None,
            _ = self.terminate.recv() => Some(DRAIN),
        }
    }

    pub async fn unless_repeated(&mut self, stop: impl Future<Output = ()>) {
        tracing::info!("stopping; unfinished work carries on from its last step");
        tokio::select! {
            () = stop => {}
            _ = self.next() => tracing::warn!("stopped without waiting"),
        }
    }
}
