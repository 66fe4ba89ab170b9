//! Anthropic Messages.

use std::{borrow::Cow, collections::BTreeMap};

use muster_protocol::{Block, Message, Reply, ToolCall, Usage};
use reqwest::RequestBuilder;
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

use super::{Decoder, Fault, Flow, Protocol, Target, replay};
use crate::Prompt;

const VERSION: &str = "2023-06-01";
const BREAKPOINT: Option<CacheControl> = Some(CacheControl::Ephemeral);

pub struct Messages {
    origin: String,
    model: String,
}

impl Messages {
    pub fn new(target: Target) -> Self {
        Self { origin: target.origin("anthropic"), model: target.model }
    }

    fn turns<'a>(&self, messages: &'a [Message]) -> serde_json::Result<Vec<Turn<'a>>> {
        let mut turns: Vec<Turn> = Vec::with_capacity(messages.len());
        for message in messages {
            let (role, content) = match message {
                Message::User(text) => ("user", vec![Part::text(replay::text(text))]),
                Message::Assistant(reply) => ("assistant", self.assistant(reply)?),
                Message::Tool(result) => {
                    let (tool_use_id, content) = (replay::identifier(&result.call), replay::text(&result.output));
                    let is_error = result.failed;
                    ("user", vec![Part::ToolResult { tool_use_id, content, is_error, cache_control: None }])
                }
            };
            match turns.last_mut() {
                Some(turn) if turn.role == role => turn.content.extend(content),
                _ => turns.push(Turn { role, content }),
            }
        }
        // The last turn writes the cache. The one before marks where the previous request wrote it: the server looks
        // back only 20 blocks by itself, which a round of parallel calls can exceed.
        for turn in turns.iter_mut().rev().filter(|turn| turn.role == "user").take(2) {
            if let Some(Part::Text { cache_control, .. } | Part::ToolResult { cache_control, .. }) =
                turn.content.last_mut()
            {
                *cache_control = BREAKPOINT;
            }
        }
        Ok(turns)
    }

    fn assistant<'a>(&self, reply: &'a Reply) -> serde_json::Result<Vec<Part<'a>>> {
        let mut parts = Vec::with_capacity(reply.blocks.len());
        for block in &reply.blocks {
            parts.push(match block {
                Block::Text(text) if !replay::is_blank(text) => Part::text(text),
                Block::Call(call) => Part::ToolUse {
                    id: replay::identifier(&call.id),
                    name: replay::tool_name(&call.name),
                    input: replay::arguments(&call.arguments)?,
                },
                Block::Opaque { protocol, json } if *protocol == self.origin => Part::Raw(serde_json::from_str(json)?),
                _ => continue,
            });
        }
        // A message may not be empty, nor end with thinking.
        if matches!(parts.last(), None | Some(Part::Raw(_))) {
            parts.push(Part::text(replay::NO_TEXT));
        }
        Ok(parts)
    }
}

impl Protocol for Messages {
    fn path(&self) -> &'static str {
        "messages"
    }

    fn headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let request = request.header("anthropic-version", VERSION);
        match key {
            Some(key) => request.header("x-api-key", key),
            None => request,
        }
    }

    fn body(&self, prompt: &Prompt<'_>) -> serde_json::Result<Vec<u8>> {
        let tools = prompt.tools.iter().enumerate().map(|(index, tool)| {
            let input_schema = serde_json::from_str(tool.parameters)?;
            let cache_control = BREAKPOINT.filter(|_| index + 1 == prompt.tools.len());
            Ok(Tool { name: tool.name, description: tool.description, input_schema, cache_control })
        });
        let system = Part::Text { text: prompt.system, cache_control: BREAKPOINT };
        serde_json::to_vec(&Request {
            model: &self.model,
            max_tokens: prompt.max_tokens,
            stream: true,
            tools: tools.collect::<serde_json::Result<_>>()?,
            system: (!replay::is_blank(prompt.system)).then_some([system]),
            messages: self.turns(prompt.messages)?,
        })
    }

    fn decoder(&self) -> Box<dyn Decoder + '_> {
        Box::new(Draft { origin: &self.origin, ..Draft::default() })
    }
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    max_tokens: u64,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[Part<'a>; 1]>,
    messages: Vec<Turn<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: Cow<'a, str>,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: &'a str,
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    #[serde(untagged)]
    Raw(&'a RawValue),
}

impl<'a> Part<'a> {
    fn text(text: &'a str) -> Self {
        Self::Text { text, cache_control: None }
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum CacheControl {
    Ephemeral,
}

/// Any event, or a whole message.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    index: u64,
    message: Option<Box<Event<'a>>>,
    content: Option<Vec<&'a RawValue>>,
    content_block: Option<&'a RawValue>,
    delta: Option<Piece>,
    stop_reason: Option<String>,
    usage: Option<Counts>,
    error: Option<&'a RawValue>,
}

/// A content block, or a delta to one or to the message.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Piece {
    #[serde(rename = "type")]
    kind: String,
    id: String,
    name: String,
    input: Option<Box<RawValue>>,
    #[serde(alias = "thinking", alias = "partial_json")]
    text: String,
    signature: Option<String>,
    stop_reason: Option<String>,
}

/// Each count is a running total.
#[derive(Default, Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

#[derive(Default)]
struct Draft<'a> {
    origin: &'a str,
    /// By index: each block so far, and the JSON that opened it.
    blocks: BTreeMap<u64, (Piece, String)>,
    usage: Usage,
    stop_reason: Option<String>,
}

impl Draft<'_> {
    fn absorb(&mut self, event: Event<'_>) -> Result<(), Fault> {
        if let Some(message) = event.message {
            self.absorb(*message)?;
        }
        let opened = event.content_block.map(|block| (event.index, block));
        for (index, block) in (0..).zip(event.content.unwrap_or_default()).chain(opened) {
            self.blocks.insert(index, (serde_json::from_str(block.get())?, block.get().to_owned()));
        }
        let delta = event.delta.unwrap_or_default();
        if event.kind == "content_block_delta" {
            let unopened = || Fault::Malformed(format!("block {} was never started", event.index));
            let (block, _) = self.blocks.get_mut(&event.index).ok_or_else(unopened)?;
            block.text.push_str(&delta.text);
            block.signature = delta.signature.or(block.signature.take());
        }
        self.stop_reason = delta.stop_reason.or(event.stop_reason).or(self.stop_reason.take());
        let (counts, known) = (event.usage.unwrap_or_default(), self.usage);
        self.usage = Usage {
            input: counts.input_tokens.unwrap_or(known.input),
            cache_read: counts.cache_read_input_tokens.unwrap_or(known.cache_read),
            cache_write: counts.cache_creation_input_tokens.unwrap_or(known.cache_write),
            output: counts.output_tokens.unwrap_or(known.output),
        };
        Ok(())
    }
}

impl Decoder for Draft<'_> {
    fn event(&mut self, data: &str) -> Result<Flow, Fault> {
        let event: Event = serde_json::from_str(data)?;
        if event.error.is_some() {
            return Err(Fault::Reported(data.to_owned()));
        }
        let flow = if matches!(&*event.kind, "message_stop" | "message") { Flow::Done } else { Flow::More };
        self.absorb(event)?;
        Ok(flow)
    }

    fn finish(self: Box<Self>, flow: Flow) -> Result<Reply, Fault> {
        let truncated = match self.stop_reason.as_deref() {
            _ if flow == Flow::More => return Err(Fault::Unfinished),
            Some(reason @ "schema_enforcement_failed") => return Err(Fault::Malformed(reason.to_owned())),
            Some("refusal") => return Err(Fault::Filtered),
            reason => matches!(reason, Some("max_tokens" | "model_context_window_exceeded")),
        };
        let opaque = |json| Block::Opaque { protocol: self.origin.to_owned(), json };
        let blocks = self.blocks.into_values().filter_map(|(block, opening)| match block.kind.as_str() {
            "text" => (!block.text.is_empty()).then_some(Block::Text(block.text)),
            "tool_use" => {
                let whole = block.input.filter(|input| block.text.is_empty() && input.get() != "{}");
                let arguments = whole.map_or(block.text, |input| input.get().to_owned());
                Some(Block::Call(ToolCall { id: block.id, name: block.name, arguments }))
            }
            "thinking" => {
                let signature = block.signature.unwrap_or_default();
                let cut_short = truncated && signature.is_empty();
                let json = json!({"type": "thinking", "thinking": block.text, "signature": signature});
                (!cut_short).then(|| opaque(json.to_string()))
            }
            _ => Some(opaque(opening)),
        });
        Ok(Reply { blocks: blocks.collect(), usage: Some(self.usage).filter(|usage| usage.total() > 0), truncated })
    }

    fn whole(mut self: Box<Self>, body: &str) -> Result<Reply, Fault> {
        let flow = self.event(body)?;
        self.finish(flow)
    }
}
