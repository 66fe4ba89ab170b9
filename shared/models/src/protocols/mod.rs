//! The wire formats, as plain functions of bytes. A new one is a module here and a line in [`select`].

mod anthropic;
mod openai;
mod replay;

use std::collections::HashSet;

use muster_protocol::{Block, Message, Provider, ProviderKind, Reply};
use reqwest::{RequestBuilder, Url};

use crate::{
    Error, Prompt,
    refusal::{Refusal, quote},
};

pub fn select(kind: ProviderKind, target: Target) -> Box<dyn Protocol> {
    match kind {
        ProviderKind::Anthropic => Box::new(anthropic::Messages::new(target)),
        ProviderKind::Openai => Box::new(openai::ChatCompletions::new(target)),
    }
}

/// The model that a protocol is spoken to.
pub struct Target {
    provider: String,
    model: String,
    host: String,
}

impl Target {
    pub fn new(provider: &str, model: &str, base: &Url) -> Self {
        Self { provider: provider.into(), model: model.into(), host: base.host_str().unwrap_or_default().into() }
    }

    /// The mark on this provider's opaque blocks. Another provider would refuse them, even in the same protocol.
    fn origin(&self, protocol: &str) -> String {
        format!("{protocol}/{}", self.provider)
    }
}

pub trait Protocol: Send + Sync {
    /// Below the base URL.
    fn path(&self) -> &'static str;

    fn headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder;

    fn body(&self, prompt: &Prompt<'_>) -> serde_json::Result<Vec<u8>>;

    fn decoder(&self) -> Box<dyn Decoder + '_>;

    /// Whether this refusal says how to ask instead. If so, later requests are made that way.
    fn adapt(&self, _refusal: &str) -> bool {
        false
    }
}

/// Builds one reply.
pub trait Decoder: Send {
    /// Takes the data of a server-sent event.
    fn event(&mut self, data: &str) -> Result<Flow, Fault>;

    /// The stream has ended, after an event that gave `flow`.
    fn finish(self: Box<Self>, flow: Flow) -> Result<Reply, Fault>;

    /// Takes the one JSON body that some servers send in place of a stream.
    fn whole(self: Box<Self>, body: &str) -> Result<Reply, Fault>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    More,
    Done,
}

/// Why a 200 gave no reply.
#[derive(Debug)]
pub enum Fault {
    /// Holds the JSON that reports an error.
    Reported(String),
    Malformed(String),
    Unfinished,
    Filtered,
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl Fault {
    pub fn explain(self, provider: &Provider) -> Error {
        let error = match self {
            Self::Reported(json) => Refusal::embedded(json).explain(provider),
            Self::Malformed(cause) => Error::passing(format!(
                "the reply cannot be read: {}. If this goes on, check the provider's kind",
                quote(&cause, provider)
            )),
            Self::Unfinished => Error::passing("the reply ended before it was complete. Try again"),
            Self::Filtered => {
                Error::fatal("the provider's content filter refused the reply. Reword the task, or use another model")
            }
        };
        error.billed()
    }
}

/// Gives each call an id that no other in the transcript has, and `{}` if it was sent with no arguments.
pub fn tidy(mut reply: Reply, transcript: &[Message]) -> Reply {
    let replies = transcript.iter().filter_map(|message| match message {
        Message::Assistant(reply) => Some(reply),
        _ => None,
    });
    let mut taken: HashSet<&str> = replies.flat_map(Reply::calls).map(|call| call.id.as_str()).collect();
    let mut spare_ids = (taken.len()..).map(|number| format!("call{number:05}"));
    for block in &mut reply.blocks {
        if let Block::Call(call) = block {
            while call.id.is_empty() || taken.contains(call.id.as_str()) {
                call.id = spare_ids.next().unwrap_or_default();
            }
            // In a truncated reply, they may be missing only because the model was stopped.
            if call.arguments.trim().is_empty() && !reply.truncated {
                call.arguments = "{}".into();
            }
            taken.insert(&call.id);
        }
    }
    reply
}
