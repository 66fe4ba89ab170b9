//! Anthropic Messages. This file writes the requests.

mod reply;

use std::borrow::Cow;

use muster_protocol::{Block, Message, Reply};
use reqwest::RequestBuilder;
use serde::Serialize;
use serde_json::value::RawValue;

use self::reply::Draft;
use super::{Decoder, Protocol, Target, replay};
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
        Box::new(Draft::new(&self.origin))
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
