use std::{fmt::Display, time::Duration};

use tokio::time::{Instant, sleep};

/// The pauses between attempts at something that keeps failing. Each is twice the last.
pub struct Backoff {
    first: Duration,
    longest: Duration,
    /// A failure after this long without one starts again from the first pause.
    forgotten_after: Duration,
    failures: usize,
    last: Option<Instant>,
}

impl Default for Backoff {
    fn default() -> Self {
        Self::new(Duration::from_millis(20), Duration::from_secs(2), Duration::from_secs(60))
    }
}

impl Backoff {
    pub const fn new(first: Duration, longest: Duration, forgotten_after: Duration) -> Self {
        Self { first, longest, forgotten_after, failures: 0, last: None }
    }

    /// Counts a failure, and gives the pause that follows it.
    pub fn fail(&mut self) -> Duration {
        let recent = self.last.replace(Instant::now()).is_some_and(|last| last.elapsed() < self.forgotten_after);
        self.failures = if recent { self.failures.saturating_add(1) } else { 0 };
        self.pause_after(self.failures)
    }

    /// Counts a failure, and waits out its pause. Only the first of a series is logged.
    pub async fn after(&mut self, cause: impl Display) {
        let pause = self.fail();
        if self.failures == 0 {
            tracing::warn!("{cause}; trying until it works");
        }
        sleep(pause).await;
    }

    pub fn is_over(&self) -> bool {
        self.last.is_none_or(|last| last.elapsed() >= self.pause_after(self.failures))
    }

    pub(crate) fn pause_after(&self, failures: usize) -> Duration {
        (self.first * (1 << failures.min(16))).min(self.longest)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn pauses_double_up_to_a_cap_and_start_over_after_a_quiet_time() {
        let [first, longest, quiet] = [1, 60, 300].map(Duration::from_secs);
        let mut backoff = Backoff::new(first, longest, quiet);
        for pause in [1, 2, 4, 8, 16, 32].into_iter().chain([60; 100]).map(Duration::from_secs) {
            assert!(backoff.is_over());
            assert_eq!(backoff.fail(), pause);
            advance(pause - first).await;
            assert!(!backoff.is_over());
            advance(first).await;
        }
        advance(quiet).await;
        assert_eq!(backoff.fail(), first);
    }
}
