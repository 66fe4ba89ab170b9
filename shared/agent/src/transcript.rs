use muster_protocol::{Block, Entry, Message, Reply, ToolCall};

use crate::repetition::Repetition;

/// Allowance for the framing that a provider puts round each message and each tool call.
const FRAMING_TOKENS: u64 = 32;

/// The conversation that a journal's entries add up to.
#[derive(Default)]
pub struct Transcript {
    pub(crate) system: String,
    pub(crate) messages: Vec<Message>,
    /// The last reply's calls that have no result yet.
    pub(crate) pending: Vec<ToolCall>,
    /// An unsafe call that was begun, and has no result yet.
    pub(crate) begun: Option<String>,
    pub(crate) repetition: Repetition,
    /// The input of the last call whose usage was reported, tools included.
    reported_tokens: Option<u64>,
    bytes_since: u64,
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub fn has_replies(&self) -> bool {
        self.last_reply().is_some()
    }

    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Opening { system, prompt } => {
                self.bytes_since += system.len() as u64;
                self.system = system;
                self.push(prompt.len(), Message::User(prompt));
            }
            Entry::Message(text) => self.push(text.len(), Message::User(text)),
            Entry::Reply(reply) => {
                if let Some(usage) = reply.usage {
                    (self.reported_tokens, self.bytes_since) = (Some(usage.all_input()), 0);
                }
                self.pending = reply.calls().cloned().collect();
                self.repetition.reply(&reply);
                // Reasoning that we see only as a summary comes back as input at its full length.
                let size = size(&reply).max(reply.usage.map_or(0, |usage| usage.output) as usize);
                self.push(size, Message::Assistant(reply));
            }
            Entry::Intent { call } => self.begun = Some(call),
            Entry::Result(result) => {
                self.pending.retain(|call| call.id != result.call);
                self.begun.take_if(|call| *call == result.call);
                self.repetition.result(&result, self.pending.is_empty());
                self.push(result.call.len() + result.output.len(), Message::Tool(result));
            }
            Entry::Snapshot(_) | Entry::Landing(_) | Entry::Note(_) => {}
        }
    }

    fn push(&mut self, bytes: usize, message: Message) {
        self.bytes_since = self.bytes_since.saturating_add(bytes as u64 + FRAMING_TOKENS);
        self.messages.push(message);
    }

    /// No less than the next call's input: what was last reported, and a token for each byte since.
    pub(crate) fn most_input_tokens(&self, tool_bytes: u64) -> u64 {
        self.reported_tokens.unwrap_or(tool_bytes).saturating_add(self.bytes_since)
    }

    pub(crate) fn last_reply(&self) -> Option<&Reply> {
        self.messages.iter().rev().find_map(|message| match message {
            Message::Assistant(reply) => Some(reply),
            _ => None,
        })
    }
}

fn size(reply: &Reply) -> usize {
    let size = |block: &Block| match block {
        Block::Text(text) | Block::Opaque { json: text, .. } => text.len(),
        Block::Call(call) => call.id.len() + call.name.len() + call.arguments.len() + FRAMING_TOKENS as usize,
    };
    reply.blocks.iter().map(size).sum()
}

#[cfg(test)]
mod tests {
    use muster_protocol::{ToolResult, Usage};

    use super::*;

    #[test]
    fn the_estimate_starts_from_bytes_and_then_from_what_the_provider_reported() {
        let mut transcript = Transcript::default();
        transcript.apply(Entry::Opening { system: "s".repeat(100), prompt: "é".repeat(50) });
        assert_eq!(transcript.most_input_tokens(1000), 1000 + 200 + FRAMING_TOKENS);

        let usage = Usage { input: 10, cache_read: 300, cache_write: 40, output: 500 };
        transcript.apply(Entry::Reply(Reply { usage: Some(usage), ..Reply::default() }));
        transcript.apply(Entry::Result(ToolResult { call: "c".into(), output: "x".repeat(99), failed: false }));
        assert_eq!(transcript.most_input_tokens(1000), 350 + 500 + 100 + 2 * FRAMING_TOKENS);
    }
}
