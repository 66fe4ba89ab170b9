use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// The two ways of being told to stop.
pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    /// Says whether to drain first. A person who presses Ctrl-C is not kept waiting.
    pub async fn next(&mut self) -> bool {
        tokio::select! {
            _ = self.interrupt.recv() => false,
            _ = self.terminate.recv() => true,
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
