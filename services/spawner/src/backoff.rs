use std::time::Duration;

use tokio::time::Instant;

const FIRST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(60);
/// Longer than a worker may take to come up, so that one which never does is not a new failure each time.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(300);

/// The pause after a pool's failure, which doubles while it keeps failing.
#[derive(Default)]
pub struct Backoff(Option<(Instant, Duration)>);

impl Backoff {
    pub fn fail(&mut self) {
        let recent = self.0.filter(|(since, _)| since.elapsed() < FORGOTTEN_AFTER);
        self.0 = Some((Instant::now(), recent.map_or(FIRST, |(_, pause)| (pause * 2).min(LONGEST))));
    }

    pub fn is_over(&self) -> bool {
        self.0.is_none_or(|(since, pause)| since.elapsed() >= pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn seconds_after_a_failure(backoff: &mut Backoff) -> u64 {
        backoff.fail();
        let start = Instant::now();
        while !backoff.is_over() {
            tokio::time::advance(FIRST).await;
        }
        start.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn pauses_double_up_to_a_minute_and_start_over_after_a_quiet_time() {
        let mut backoff = Backoff::default();
        for expected in [1, 2, 4, 8, 16, 32, 60, 60] {
            assert_eq!(seconds_after_a_failure(&mut backoff).await, expected);
        }
        tokio::time::advance(FORGOTTEN_AFTER).await;
        assert_eq!(seconds_after_a_failure(&mut backoff).await, 1);
    }
}
