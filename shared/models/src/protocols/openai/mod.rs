//! OpenAI Chat Completions, as OpenAI and the servers that imitate it speak it. This file writes the requests.

mod reply;

use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use muster_protocol::{Block, Message, Reply};
use reqwest::RequestBuilder;
use serde::Serialize;
use serde_json::value::RawValue;

use self::reply::Draft;
use super::{Decoder, Protocol, Target, replay};
use crate::Prompt;

/// In an opaque block, this field belongs to the next call. Any other belongs to the message.
const CALL_EXTRA: &str = "extra_content";

pub struct ChatCompletions {
    origin: String,
    model: String,
    /// OpenAI's reasoning models refuse `max_tokens`, while other servers ignore or refuse its successor.
    max_completion_tokens: AtomicBool,
    /// Some of OpenAI's models take tools in this protocol only with their reasoning turned off.
    no_reasoning: AtomicBool,
}

impl ChatCompletions {
    pub fn new(target: Target) -> Self {
        let is_openai = [".openai.com", ".openai.azure.com"].iter().any(|domain| target.host.ends_with(domain));
        Self {
            origin: target.origin("openai"),
            model: target.model,
            max_completion_tokens: is_openai.into(),
            no_reasoning: false.into(),
        }
    }

    fn turns<'a>(&self, prompt: &Prompt<'a>) -> serde_json::Result<Vec<Turn<'a>>> {
        let mut turns = Vec::with_capacity(prompt.messages.len() + 1);
        if !replay::is_blank(prompt.system) {
            turns.push(Turn::System { content: prompt.system });
        }
        for message in prompt.messages {
            match (message, turns.last_mut()) {
                // Many chat templates insist that the roles alternate.
                (Message::User(text), Some(Turn::User { content })) => {
                    content.to_mut().extend(["\n\n", replay::text(text)]);
                }
                (Message::User(text), _) => turns.push(Turn::User { content: replay::text(text).into() }),
                (Message::Assistant(reply), _) => turns.push(self.assistant(reply)?),
                (Message::Tool(result), _) => {
                    turns.push(Turn::Tool { tool_call_id: &result.call, content: replay::text(&result.output) });
                }
            }
        }
        Ok(turns)
    }

    fn assistant<'a>(&self, reply: &'a Reply) -> serde_json::Result<Turn<'a>> {
        let (mut content, mut tool_calls, mut extras) = (Cow::from(""), Vec::new(), Extras::new());
        for block in &reply.blocks {
            match block {
                Block::Text(text) => content += text.as_str(),
                Block::Call(call) => {
                    let (name, arguments) = (replay::tool_name(&call.name), replay::arguments(&call.arguments)?.get());
                    let extra_content = extras.remove(CALL_EXTRA);
                    tool_calls.push(Call { id: &call.id, function: Function { name, arguments }, extra_content });
                }
                Block::Opaque { protocol, json } if *protocol == self.origin => {
                    extras.append(&mut serde_json::from_str(json)?);
                }
                Block::Opaque { .. } => {}
            }
        }
        let stand_in = tool_calls.is_empty().then_some(replay::NO_TEXT.into());
        let content = Some(content).filter(|text| !replay::is_blank(text)).or(stand_in);
        Ok(Turn::Assistant { content, tool_calls, extras })
    }
}

impl Protocol for ChatCompletions {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    fn body(&self, prompt: &Prompt<'_>) -> serde_json::Result<Vec<u8>> {
        let tools = prompt.tools.iter().map(|tool| {
            let parameters = serde_json::from_str(tool.parameters)?;
            Ok(Tool { function: Declaration { name: tool.name, description: tool.description, parameters } })
        });
        let limit =
            if self.max_completion_tokens.load(Relaxed) { Limit::MaxCompletionTokens } else { Limit::MaxTokens };
        serde_json::to_vec(&Request {
            model: &self.model,
            stream: true,
            stream_options: StreamOptions { include_usage: true },
            tools: tools.collect::<serde_json::Result<_>>()?,
            messages: self.turns(prompt)?,
            limit: limit(prompt.max_tokens),
            reasoning_effort: self.no_reasoning.load(Relaxed).then_some("none"),
        })
    }

    fn decoder(&self) -> Box<dyn Decoder + '_> {
        Box::new(Draft::new(&self.origin))
    }

    fn adapt(&self, refusal: &str) -> bool {
        let advice = [
            ("Use 'max_completion_tokens' instead", &self.max_completion_tokens),
            ("Function tools with reasoning_effort are not supported", &self.no_reasoning),
        ];
        let setting = advice.into_iter().find(|(words, _)| refusal.contains(words));
        setting.map(|(_, setting)| setting.store(true, Relaxed)).is_some()
    }
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    stream: bool,
    stream_options: StreamOptions,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Turn<'a>>,
    #[serde(flatten)]
    limit: Limit,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'static str>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Limit {
    MaxTokens(u64),
    MaxCompletionTokens(u64),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Declaration<'a>,
}

#[derive(Serialize)]
struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a RawValue,
}

/// Fields that a server sent and wants back.
type Extras<'a> = BTreeMap<&'a str, &'a RawValue>;

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Turn<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Cow<'a, str>,
    },
    Assistant {
        content: Option<Cow<'a, str>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
        #[serde(flatten)]
        extras: Extras<'a>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    arguments: &'a str,
}
