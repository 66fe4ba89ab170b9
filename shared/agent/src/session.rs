use muster_protocol::{
    Agent, Author, Comment, Entry, Message, Outcome, ToolSpec,
    messages::{Next, Then},
};

use crate::{Control, Halt, Journal, Mind, Toolbox, Transcript, repetition::Judgement};

/// One holder's turn at an agent's run.
pub struct Session<'a, J, M, T> {
    pub(crate) agent: &'a Agent,
    pub(crate) model: M,
    pub(crate) journal: &'a mut J,
    pub(crate) toolbox: T,
    pub(crate) controls: Vec<Control>,
    pub(crate) specs: Vec<ToolSpec<'static>>,
    pub(crate) transcript: Transcript,
    /// Model calls in a row that have failed.
    pub(crate) failures: u32,
    notices: Vec<String>,
}

impl<'a, J: Journal, M: Mind, T: Toolbox> Session<'a, J, M, T> {
    pub fn new(
        agent: &'a Agent,
        model: M,
        journal: &'a mut J,
        toolbox: T,
        controls: Vec<Control>,
        transcript: Transcript,
    ) -> Self {
        let specs = toolbox.specs().into_iter().chain(controls.iter().map(Control::spec)).collect();
        Self { agent, model, journal, toolbox, controls, specs, transcript, failures: 0, notices: Vec::new() }
    }

    pub fn record(&mut self, entry: Entry) {
        self.journal.changes().entries.push(entry.clone());
        self.transcript.apply(entry);
    }

    /// Tells the model something before its next reply, once every open call has its result.
    pub fn notify(&mut self, notice: String) {
        self.notices.push(notice);
    }

    /// Goes on until the run has finished or paused.
    pub async fn run(mut self) -> Result<(), Halt> {
        let mut ending = None;
        loop {
            let then = match ending.take() {
                Some(then) => then,
                None => self.work().await?,
            };
            match self.journal.commit(then).await? {
                Next::Stop => return Ok(()),
                Next::Continue | Next::Wait => {}
                Next::Listen(comments) => self.hear(&comments),
                Next::Call { max_tokens } => ending = self.ask_model(max_tokens).await?,
            }
        }
    }

    /// Does all that can be done without the model, and says what is to follow.
    async fn work(&mut self) -> Result<Then, Halt> {
        if let Some(then) = self.carry_out_calls().await? {
            return Ok(then);
        }
        let unfinished = match self.transcript.messages.last() {
            Some(Message::Assistant(reply)) if reply.truncated => {
                Some("Your reply was cut off at its length limit. Go on, in smaller steps.")
            }
            Some(Message::Assistant(reply)) if reply.text().trim().is_empty() => {
                Some("Your reply was empty. Go on with the task, or finish by saying what you did.")
            }
            Some(Message::Assistant(reply)) => {
                return Ok(Then::Finish(Outcome::Answered { text: reply.text(), files: self.toolbox.files() }));
            }
            Some(Message::Tool(_)) => None,
            _ => return Ok(self.next_call()),
        };
        match (self.transcript.repetition.judge(), unfinished) {
            (Judgement::Stop, _) => {
                self.record(Entry::Message("You were stopped, because you kept repeating yourself.".into()));
                let reason = format!("{} kept repeating the same steps, and was stopped.", self.agent.name);
                return Ok(Then::Finish(Outcome::Failed { reason }));
            }
            (_, Some(nudge)) => {
                self.journal.changes().activity = Some("asking again, after a reply that was cut off or empty".into());
                self.notify(nudge.into());
            }
            (Judgement::Warn, None) => self.notify(
                "You are repeating calls that you have already made. Use what they told you and do something else, \
                 or you will be stopped."
                    .into(),
            ),
            (Judgement::Fine, None) => {}
        }
        Ok(self.next_call())
    }

    fn next_call(&mut self) -> Then {
        if !self.notices.is_empty() {
            let notices = std::mem::take(&mut self.notices).join("\n\n");
            self.record(Entry::Message(notices));
        }
        Then::Call(self.quote(self.agent.max_tokens))
    }

    /// Comments answer an open question if there is one, and are a new message if not.
    fn hear(&mut self, comments: &[Comment]) {
        let words: Vec<_> = comments.iter().map(attributed).collect();
        let words = words.join("\n\n");
        self.journal.changes().heard = comments.last().map(|comment| comment.number);
        match self.transcript.pending.clone().split_first() {
            None => self.record(Entry::Message(words)),
            Some((first, others)) => {
                self.conclude(first, Ok(words));
                others.iter().for_each(|other| self.conclude(other, Ok("See the answer above.".into())));
            }
        }
    }
}

fn attributed(Comment { author, body, .. }: &Comment) -> String {
    match author {
        Author::Person => format!("The person you work for writes:\n{body}"),
        Author::Reviewer(name) => format!("The reviewer, {name}, writes:\n{body}"),
        Author::Agent(name) => format!("{name} writes:\n{body}"),
        Author::Muster => body.clone(),
    }
}
