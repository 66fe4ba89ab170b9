//! Carries out a reply's tool calls, committing as seldom as is safe.

use futures::future::join_all;
use muster_protocol::{Block, Entry, Need, Pause, ToolCall, ToolResult, messages::Then};
use muster_tools::describe;

use crate::{Halt, Journal, Mind, Nature, Session, Toolbox, controls::Effect};

const MOST_READS_AT_ONCE: usize = 16;
const CUT_OFF: &str =
    "Your reply reached its length limit in this call, so it was not run. Do the same in smaller pieces.";
const OUTCOME_UNKNOWN: &str = "Outcome unknown: the run was cut off during this call, which may have taken effect in \
    full, in part or not at all. It has not been run again. Find out what happened before you repeat it.";

impl<J: Journal, M: Mind, T: Toolbox> Session<'_, J, M, T> {
    /// Gives every pending call a result, except open questions. Returns what follows, if a call ends or pauses the run.
    pub(crate) async fn carry_out_calls(&mut self) -> Result<Option<Then>, Halt> {
        self.refuse_what_cannot_be_run();
        // These come last, since they may end the run.
        let (controls, tools): (Vec<_>, Vec<_>) =
            self.transcript.pending.iter().cloned().partition(|call| self.toolbox.nature(&call.name).is_none());

        let mut rest = &tools[..];
        while let Some(call) = rest.first() {
            let is_read = |call: &&ToolCall| self.toolbox.nature(&call.name) == Some(Nature::Reads);
            let reads = rest.iter().take(MOST_READS_AT_ONCE).take_while(is_read).count();
            self.journal.changes().activity = Some(describe(call));
            if reads == 0 {
                self.write(call).await?;
            } else {
                let outputs = join_all(rest[..reads].iter().map(|call| self.toolbox.run(call))).await;
                rest.iter().zip(outputs).for_each(|(call, output)| self.conclude(call, output));
            }
            rest = &rest[reads.max(1)..];
        }
        Ok(self.control(&controls))
    }

    fn refuse_what_cannot_be_run(&mut self) {
        let reply = self.transcript.last_reply().filter(|reply| reply.truncated);
        let cut_off = reply.and_then(|reply| match reply.blocks.last() {
            Some(Block::Call(call)) => Some(call.id.clone()),
            _ => None,
        });
        for call in self.transcript.pending.clone() {
            if cut_off.as_ref() == Some(&call.id) {
                self.conclude(&call, Err(CUT_OFF.into()));
            } else if self.transcript.begun.as_ref() == Some(&call.id) {
                self.journal.changes().notices.push(format!("outcome unknown: {}", describe(&call)));
                self.conclude(&call, Err(OUTCOME_UNKNOWN.into()));
            }
        }
    }

    async fn write(&mut self, call: &ToolCall) -> Result<(), Halt> {
        if self.toolbox.nature(&call.name) == Some(Nature::Unsafe) {
            self.record(Entry::Intent { call: call.id.clone() });
        }
        self.journal.commit(Then::Continue).await?;
        let mut output = self.toolbox.run(call).await;
        // The files go first: a result must never be committed without them.
        if let Some(warning) = self.toolbox.save(self.journal.changes()).await? {
            let (Ok(text) | Err(text)) = &mut output;
            text.extend(["\n\n", &warning]);
        }
        self.conclude(call, output);
        Ok(())
    }

    fn control(&mut self, calls: &[ToolCall]) -> Option<Then> {
        let (mut endings, mut questions) = (Vec::new(), Vec::new());
        for call in calls {
            match self.effect(call) {
                Err(error) => self.conclude(call, Err(error)),
                Ok(Effect::Comment(body)) => {
                    self.journal.changes().comments.push(body);
                    self.conclude(call, Ok("Posted.".into()));
                }
                Ok(Effect::Ask(question)) => questions.push(question),
                Ok(Effect::End(outcome)) => endings.push((call, outcome)),
            }
        }
        if let ([(call, outcome)], []) = (&endings[..], &questions[..]) {
            self.conclude(call, Ok("Recorded.".into()));
            return Some(Then::Finish(outcome.clone()));
        }
        for (call, _) in endings {
            let error =
                format!("Not recorded. `{}` ends your run, so call it once, with no question still open.", call.name);
            self.conclude(call, Err(error));
        }
        (!questions.is_empty()).then(|| Then::Pause(Pause { needs: Need::Answer, reason: questions.join("\n\n") }))
    }

    fn effect(&self, call: &ToolCall) -> Result<Effect, String> {
        let control = self.controls.iter().find(|control| control.spec().name == call.name);
        let control =
            control.ok_or_else(|| match self.specs.iter().map(|tool| tool.name).collect::<Vec<_>>().join(", ") {
                tools if tools.is_empty() => "You have no tools here. Reply in words.".to_owned(),
                tools => format!("There is no tool named {:?} here. Your tools are: {tools}.", call.name),
            })?;
        control.call(self.agent, &call.arguments)
    }

    pub(crate) fn conclude(&mut self, call: &ToolCall, output: Result<String, String>) {
        let failed = output.is_err();
        let (Ok(output) | Err(output)) = output;
        self.record(Entry::Result(ToolResult { call: call.id.clone(), output, failed }));
    }
}
