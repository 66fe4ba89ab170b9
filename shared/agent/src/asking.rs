//! One model call: what it may cost, what it did cost, and what to do when it fails.

use std::time::Duration;

use muster_models::{Error, ErrorKind, Prompt, charge_for};
use muster_protocol::{Entry, Outcome, Pause, Quote, messages::Then};

use crate::{Halt, Journal, Mind, Session, Toolbox};

const ATTEMPTS: u32 = 7;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A longer wait would hold a slot for nothing.
const LONGEST_PAUSE: Duration = Duration::from_secs(10 * 60);

impl<J: Journal, M: Mind, T: Toolbox> Session<'_, J, M, T> {
    pub(crate) fn quote(&self, max_tokens: u64) -> Quote {
        let tool_bytes = self.specs.iter().map(|tool| tool.name.len() + tool.description.len() + tool.parameters.len());
        let input_tokens = self.transcript.most_input_tokens(tool_bytes.sum::<usize>() as u64);
        Quote { model: self.agent.model.clone(), price: self.model.price(input_tokens), input_tokens, max_tokens }
    }

    /// Makes the call that has been reserved. Returns how the run ends, if this is the end of it.
    pub(crate) async fn ask_model(&mut self, max_tokens: u64) -> Result<Option<Then>, Halt> {
        let (system, messages) = (&self.transcript.system, &self.transcript.messages);
        let outcome = self.model.call(&Prompt { system, messages, tools: &self.specs, max_tokens }).await;
        let worst = self.quote(max_tokens).worst_case();
        self.journal.changes().charge = charge_for(&outcome, worst, |input| self.model.price(input));
        match outcome {
            Ok(reply) => {
                self.failures = 0;
                self.record(Entry::Reply(reply));
                Ok(None)
            }
            Err(error) => self.ride_out(error).await,
        }
    }

    async fn ride_out(&mut self, error: Error) -> Result<Option<Then>, Halt> {
        self.failures += 1;
        let stop = |reason| Ok(Some(Then::Pause(Pause::attention(reason))));
        let pause = match error.kind {
            ErrorKind::Fatal => return stop(error.to_string()),
            ErrorKind::ContextFull => {
                let reason = format!("The work does not fit its model's context. {error}");
                return Ok(Some(Then::Finish(Outcome::Failed { reason })));
            }
            ErrorKind::Passing { .. } if self.failures >= ATTEMPTS => {
                return stop(format!(
                    "The model call has used its retries, failing {ATTEMPTS} times in a row: {error}"
                ));
            }
            ErrorKind::Passing { retry_after: Some(pause) } if pause > LONGEST_PAUSE => {
                return stop(format!(
                    "The provider asks for {} minutes' rest; retry after that: {error}",
                    pause.as_secs() / 60
                ));
            }
            // The jitter keeps runs that failed together from coming back together.
            ErrorKind::Passing { retry_after } => {
                retry_after.unwrap_or(FIRST_PAUSE * 2u32.pow(self.failures - 1)).mul_f64(1.0 + fastrand::f64() / 4.0)
            }
        };
        let notice = format!("trying the model again in {:.1} s: {error}", pause.as_secs_f64());
        let changes = self.journal.changes();
        changes.activity = Some("waiting to try the model again".into());
        changes.notices.push(notice);
        // Gives the reservation back for the length of the pause.
        self.journal.commit(Then::Continue).await?;
        tokio::time::sleep(pause).await;
        Ok(None)
    }
}
