//! Anthropic Messages.

use std::{borrow::Cow, collections::BTreeSet};

use axum::http::HeaderMap;
use serde_json::{Value, json};

use crate::{
    Reply, Request,
    rules::{Checked, Transcript, identifier, list, require, string},
    script::halves,
    server::Protocol,
};

pub const PROTOCOL: Protocol = Protocol { path: "/v1/messages", key, read, events };

const MAX_BREAKPOINTS: usize = 4;

fn key(headers: &HeaderMap) -> Option<&str> {
    headers.get("x-api-key")?.to_str().ok()
}

fn read(headers: &HeaderMap, body: Value) -> Checked<Request> {
    require(headers.contains_key("anthropic-version"), "the anthropic-version header is required")?;
    let mut transcript = Transcript::default();
    let (tools, system) = (list(&body, "tools")?, blocks(&body, "system")?);
    let mut breakpoints = count_breakpoints(tools) + count_breakpoints(&system);
    for tool in tools {
        transcript.tool(identifier(tool, "name")?, &tool["input_schema"])?;
    }
    for block in system.iter() {
        transcript.text(text(block)?);
    }
    let mut call_ids = BTreeSet::new();
    for message in list(&body, "messages")? {
        let content = blocks(message, "content")?;
        require(!content.is_empty(), "a message must have content")?;
        breakpoints += count_breakpoints(&content);
        match string(message, "role")? {
            "user" => read_user(&mut transcript, &content)?,
            "assistant" => read_assistant(&mut transcript, &content, &mut call_ids)?,
            role => return Err(format!("unknown role {role:?}")),
        }
    }
    require(breakpoints <= MAX_BREAKPOINTS, "at most 4 blocks may have cache_control")?;
    let max_tokens = body["max_tokens"].as_u64();
    transcript.into_request(body, max_tokens)
}

fn read_user(transcript: &mut Transcript, content: &[Value]) -> Checked {
    for block in content {
        if block["type"] == "tool_result" {
            let output = blocks(block, "content")?.iter().map(text).collect::<Checked<String>>()?;
            transcript.result(identifier(block, "tool_use_id")?, output)?;
        } else {
            transcript.all_answered()?;
            transcript.text(text(block)?);
        }
    }
    transcript.all_answered()
}

fn read_assistant(transcript: &mut Transcript, content: &[Value], call_ids: &mut BTreeSet<String>) -> Checked {
    transcript.assistant()?;
    for (index, block) in content.iter().enumerate() {
        match string(block, "type")? {
            "tool_use" => {
                let id = identifier(block, "id")?;
                require(call_ids.insert(id.to_owned()), &format!("tool_use id {id:?} is not unique"))?;
                transcript.call(id, identifier(block, "name")?, &block["input"])?;
            }
            "thinking" | "redacted_thinking" => {
                require(index + 1 < content.len(), "an assistant message cannot end with thinking")?;
            }
            _ => transcript.text(text(block)?),
        }
    }
    Ok(())
}

/// A string is short for one text block.
fn blocks<'a>(object: &'a Value, field: &str) -> Checked<Cow<'a, [Value]>> {
    match &object[field] {
        Value::String(text) => Ok(vec![json!({"type": "text", "text": text})].into()),
        _ => list(object, field).map(Cow::from),
    }
}

fn text(block: &Value) -> Checked<&str> {
    require(block["type"] == "text", &format!("a block of the type {} is not allowed here", block["type"]))?;
    let text = string(block, "text")?;
    require(!text.trim().is_empty(), "text blocks must not be empty or only whitespace")?;
    Ok(text)
}

fn count_breakpoints(blocks: &[Value]) -> usize {
    blocks.iter().filter(|block| !block["cache_control"].is_null()).count()
}

fn events(request: &Request, reply: &Reply, serial: usize) -> Vec<String> {
    let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
    if !reply.text.is_empty() {
        let deltas = halves(&reply.text).into_iter().map(|piece| json!({"type": "text_delta", "text": piece}));
        blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
    }
    for (index, (tool, pieces)) in reply.streamed_calls().enumerate() {
        let id = format!("toolu_s{serial}_{index}");
        let deltas = pieces.into_iter().map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
        blocks.push((json!({"type": "tool_use", "id": id, "name": tool, "input": {}}), deltas.collect()));
    }
    let stop = match (reply.truncated, reply.calls.is_empty()) {
        (true, _) => "max_tokens",
        (false, true) => "end_turn",
        (false, false) => "tool_use",
    };
    let message = json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": request.model,
        "content": [], "stop_reason": null, "usage": {"input_tokens": reply.input_tokens, "output_tokens": 1},
    });
    let mut events = vec![event("message_start", json!({"message": message})), event("ping", json!({}))];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(event("content_block_start", json!({"index": index, "content_block": block})));
        events.extend(deltas.iter().map(|delta| event("content_block_delta", json!({"index": index, "delta": delta}))));
        events.push(event("content_block_stop", json!({"index": index})));
    }
    let usage = json!({"output_tokens": reply.output_tokens});
    events.push(event("message_delta", json!({"delta": {"stop_reason": stop}, "usage": usage})));
    events.push(event("message_stop", json!({})));
    events
}

fn event(kind: &str, mut data: Value) -> String {
    data["type"] = kind.into();
    format!("event: {kind}\ndata: {data}\n\n")
}
