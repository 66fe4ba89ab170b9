use std::time::Duration;

use tokio::time::Instant;

const FIRST: Duration = Duration::from_millis(20);
const LONGEST: Duration = Duration::from_secs(2);
/// A failure after this long without one starts again from the shortest pause.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(60);

/// The pauses between attempts at something that keeps failing.
#[derive(Default)]
pub struct Backoff {
    failures: usize,
    last: Option<Instant>,
}

impl Backoff {
    pub fn pause_after(failures: usize) -> Duration {
        (FIRST * (1 << failures.min(16))).min(LONGEST)
    }

    pub fn next_pause(&mut self) -> Duration {
        let recent = self.last.replace(Instant::now()).is_some_and(|last| last.elapsed() < FORGOTTEN_AFTER);
        self.failures = if recent { self.failures.saturating_add(1) } else { 0 };
        Self::pause_after(self.failures)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn pauses_double_up_to_a_cap_and_start_over_after_a_quiet_time() {
        let mut backoff = Backoff::default();
        let pauses: Vec<_> = (0..100).map(|_| backoff.next_pause()).collect();
        assert_eq!([pauses[0], pauses[1], pauses[99]], [FIRST, FIRST * 2, LONGEST]);
        tokio::time::advance(FORGOTTEN_AFTER).await;
        assert_eq!(backoff.next_pause(), FIRST);
    }
}
