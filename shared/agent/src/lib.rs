//! The agent loop: ask the model, carry out its tool calls, repeat.
//!
//! What the loop does next follows from its transcript alone, and the transcript from the journal, so resuming a run
//! is the same as starting one. It knows nothing of buses, databases or git: those are behind [`Journal`],
//! [`Mind`] and [`Toolbox`].

mod asking;
mod calls;
mod controls;
mod repetition;
mod session;
mod transcript;

use muster_models::{Model, Prompt};
use muster_protocol::{
    Price, Reply, Snapshot, ToolCall, ToolSpec,
    messages::{Next, StepChanges, Then},
};

pub use controls::Control;
pub use session::Session;
pub use transcript::Transcript;

/// Why a run cannot go on here.
#[derive(Debug)]
pub enum Halt {
    LeaseLost,
    /// For a person: the cause and the remedy.
    Trouble(String),
}

impl<E: std::error::Error> From<E> for Halt {
    fn from(cause: E) -> Self {
        Self::Trouble(cause.to_string())
    }
}

pub trait Journal: Send {
    /// What the next commit will carry.
    fn changes(&mut self) -> &mut StepChanges;

    /// Returns once the changes are durable, and a call that has to wait for room in a budget has waited.
    /// If the run is stopped when it meant to continue, that is `Halt::LeaseLost`.
    fn commit(&mut self, then: Then) -> impl Future<Output = Result<Next, Halt>> + Send;
}

/// A model, wherever the call is really made.
pub trait Mind: Send + Sync {
    fn price(&self, input_tokens: u64) -> Price;

    /// One attempt.
    fn call(&self, prompt: &Prompt<'_>) -> impl Future<Output = Result<Reply, muster_models::Error>> + Send;
}

impl Mind for Model {
    fn price(&self, input_tokens: u64) -> Price {
        self.price(input_tokens)
    }

    async fn call(&self, prompt: &Prompt<'_>) -> Result<Reply, muster_models::Error> {
        self.call(prompt).await
    }
}

/// The tools that act on something other than the run itself.
pub trait Toolbox: Send + Sync {
    fn specs(&self) -> Vec<ToolSpec<'static>>;

    /// Absent for a tool that is not in the box.
    fn nature(&self, tool: &str) -> Option<Nature>;

    /// An error is for the model.
    fn run(&self, call: &ToolCall) -> impl Future<Output = Result<String, String>> + Send;

    /// Adds what the last call did to the files to `changes`. Any text that it returns is for the model.
    fn save(&mut self, changes: &mut StepChanges) -> impl Future<Output = Result<Option<String>, Halt>> + Send;

    /// The files as last saved.
    fn files(&self) -> Option<Snapshot>;
}

/// What a crash in the middle of a call would mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Nothing: it only reads, so it needs no commit of its own.
    Reads,
    /// It changes only files that a resumed run gets back as they were, so it is simply run again.
    Repeatable,
    /// Nobody could say whether it took effect, so it is never run again unasked.
    Unsafe,
}
