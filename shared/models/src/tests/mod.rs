mod calls;
mod prices;
mod refusals;
mod requests;
mod streams;
mod transport;

use std::{collections::BTreeMap, time::Duration};

use muster_protocol::{Block, Message, Provider, ProviderKind, Reply, ToolCall, ToolResult, ToolSpec};
use muster_scripted::KEY;

use crate::{ErrorKind, Model, Models, Prompt};

const KINDS: [ProviderKind; 2] = [ProviderKind::Openai, ProviderKind::Anthropic];
const PASSING: ErrorKind = ErrorKind::Passing { retry_after: None };
const TOOLS: &[ToolSpec] = &[ToolSpec { name: "read", description: "Reads", parameters: r#"{"type": "object"}"# }];

fn provider(kind: ProviderKind, base_url: &str) -> Provider {
    Provider {
        kind,
        base_url: base_url.into(),
        api_key_env: Some("LAB_KEY".into()),
        api_key: Some(KEY.into()),
        prices: BTreeMap::new(),
        idle_timeout: Duration::from_secs(60),
    }
}

fn named(name: &str, provider: Provider) -> Model {
    Models::new([(name.split('/').next().unwrap().to_owned(), provider)].into()).get(name).unwrap()
}

fn model(provider: Provider) -> Model {
    named("lab/coder", provider)
}

/// For tests that send nothing.
fn offline(kind: ProviderKind) -> Model {
    model(provider(kind, "http://localhost/v1"))
}

fn prompt(messages: &[Message]) -> Prompt<'_> {
    Prompt { system: "Be brief.", messages, tools: TOOLS, max_tokens: 2000 }
}

async fn greet(model: &Model) -> Result<Reply, crate::Error> {
    model.call(&prompt(&[user("hello")])).await
}

fn user(text: &str) -> Message {
    Message::User(text.into())
}

fn assistant(blocks: Vec<Block>) -> Message {
    Message::Assistant(Reply { blocks, ..Reply::default() })
}

fn call(id: &str, name: &str, arguments: &str) -> Block {
    Block::Call(ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() })
}

fn result(call: &str, output: &str) -> Message {
    Message::Tool(ToolResult { call: call.into(), output: output.into(), failed: false })
}
