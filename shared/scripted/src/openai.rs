//! OpenAI Chat Completions.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use crate::{
    Reply, Request,
    rules::{Checked, Transcript, identifier, list, require, string},
    script::halves,
    server::Protocol,
};

pub const PROTOCOL: Protocol = Protocol { path: "/v1/chat/completions", key, read, events };

fn key(headers: &HeaderMap) -> Option<&str> {
    headers.get("authorization")?.to_str().ok()?.strip_prefix("Bearer ")
}

fn read(_: &HeaderMap, body: Value) -> Checked<Request> {
    let mut transcript = Transcript::default();
    for tool in list(&body, "tools")? {
        require(tool["type"] == "function", "a tool must have the type function")?;
        transcript.tool(identifier(&tool["function"], "name")?, &tool["function"]["parameters"])?;
    }
    for message in list(&body, "messages")? {
        match string(message, "role")? {
            "system" | "developer" | "user" => {
                transcript.all_answered()?;
                transcript.text(string(message, "content")?);
            }
            "assistant" => read_assistant(&mut transcript, message)?,
            "tool" => transcript.result(string(message, "tool_call_id")?, string(message, "content")?.to_owned())?,
            role => return Err(format!("unknown role {role:?}")),
        }
    }
    let (old, new) = (body["max_tokens"].as_u64(), body["max_completion_tokens"].as_u64());
    require(old.is_none() || new.is_none(), "max_tokens and max_completion_tokens cannot both be set")?;
    transcript.into_request(body, old.or(new))
}

fn read_assistant(transcript: &mut Transcript, message: &Value) -> Checked {
    transcript.assistant()?;
    let calls = list(message, "tool_calls")?;
    match message["content"].as_str().filter(|text| !text.is_empty()) {
        Some(text) => transcript.text(text),
        None => require(!calls.is_empty(), "an assistant message needs content or tool_calls")?,
    }
    calls.iter().try_for_each(|call| {
        require(call["type"] == "function", "a tool call must have the type function")?;
        let arguments = serde_json::from_str(string(&call["function"], "arguments")?).unwrap_or_default();
        transcript.call(string(call, "id")?, identifier(&call["function"], "name")?, &arguments)
    })
}

fn events(request: &Request, reply: &Reply, serial: usize) -> Vec<String> {
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    deltas.extend(halves(&reply.text).into_iter().map(|piece| json!({"content": piece})));
    for (index, (tool, pieces)) in reply.streamed_calls().enumerate() {
        let (id, function) = (format!("call_s{serial}_{index}"), json!({"name": tool, "arguments": ""}));
        let opening = json!({"index": index, "id": id, "type": "function", "function": function});
        let rest = pieces.into_iter().map(|piece| json!({"index": index, "function": {"arguments": piece}}));
        deltas.extend([opening].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]})));
    }
    let finish = match (reply.truncated, reply.calls.is_empty()) {
        (true, _) => "length",
        (false, true) => "stop",
        (false, false) => "tool_calls",
    };
    let chunk = |choices: Value, usage: Value| {
        let (id, object) = (format!("chatcmpl-{serial}"), "chat.completion.chunk");
        let chunk = json!({"id": id, "object": object, "model": request.model, "choices": choices, "usage": usage});
        format!("data: {chunk}\n\n")
    };
    let choice = |delta, finish: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), Value::Null)
    };
    let mut events: Vec<_> = deltas.into_iter().map(|delta| choice(delta, None)).collect();
    events.push(choice(json!({}), Some(finish)));
    if request.body["stream_options"]["include_usage"] == true {
        let (input, output) = (reply.input_tokens, reply.output_tokens);
        let total = input.saturating_add(output);
        events.push(chunk(
            json!([]),
            json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": total}),
        ));
    }
    events.push("data: [DONE]\n\n".into());
    events
}
