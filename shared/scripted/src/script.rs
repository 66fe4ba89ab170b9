//! What a script is shown, and what it can answer.

use std::time::{Duration, Instant};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub model: String,
    /// How many assistant messages the transcript has.
    pub turn: usize,
    /// The system prompt and every message, tool calls and results included, each on a new line.
    pub text: String,
    /// Every tool result, oldest first.
    pub results: Vec<String>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    pub max_tokens: u64,
    pub at: Instant,
    pub body: Value,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) text: String,
    pub(crate) calls: Vec<(String, Value)>,
    pub(crate) status: u16,
    pub(crate) delay: Duration,
    pub(crate) retry_after: Option<u64>,
    pub(crate) delivery: Delivery,
    pub(crate) truncated: bool,
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Delivery {
    Whole,
    Cut,
    Stalled,
}

impl Reply {
    pub fn say(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            calls: Vec::new(),
            status: 200,
            delay: Duration::ZERO,
            retry_after: None,
            delivery: Delivery::Whole,
            truncated: false,
            input_tokens: 1000,
            output_tokens: 100,
        }
    }

    pub fn call(tool: impl Into<String>, arguments: Value) -> Self {
        Self::calls([(tool, arguments)])
    }

    pub fn calls(calls: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Self {
        Self { calls: calls.into_iter().map(|(tool, arguments)| (tool.into(), arguments)).collect(), ..Self::say("") }
    }

    /// An HTTP error.
    pub fn status(code: u16) -> Self {
        Self { status: code, ..Self::say("scripted failure") }
    }

    /// Sets the words that go before the calls, or an HTTP error's message.
    pub fn saying(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    /// Waits before it sends the headers.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        Self { retry_after: Some(seconds), ..self }
    }

    /// Drops the connection midway.
    pub fn cut(self) -> Self {
        Self { delivery: Delivery::Cut, ..self }
    }

    /// Goes silent midway, for good.
    pub fn stall(self) -> Self {
        Self { delivery: Delivery::Stalled, ..self }
    }

    /// Stops as if at `max_tokens`: the last call, if there is one, gets only half of its arguments.
    pub fn truncated(self) -> Self {
        Self { truncated: true, ..self }
    }

    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..self }
    }

    /// Each call's tool, and the pieces in which its arguments are streamed.
    pub(crate) fn streamed_calls(&self) -> impl Iterator<Item = (&str, Vec<String>)> {
        self.calls.iter().enumerate().map(|(index, (tool, arguments))| {
            let mut pieces = halves(&arguments.to_string());
            if self.truncated && index + 1 == self.calls.len() {
                pieces.pop();
            }
            (tool.as_str(), pieces)
        })
    }
}

pub(crate) fn halves(text: &str) -> Vec<String> {
    let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [head, tail].into_iter().filter(|half| !half.is_empty()).map(str::to_owned).collect()
}
