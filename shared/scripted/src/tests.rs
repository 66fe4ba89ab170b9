//! What is refused. `muster-models` tests the replies, as their client.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use crate::{Reply, ScriptedModel, anthropic, openai, server::Protocol};

fn assert_refusals(protocol: &Protocol, valid: Value, faults: &[(&str, Value, &str)]) {
    let mut headers = HeaderMap::new();
    headers.insert("anthropic-version", "2023-06-01".parse().unwrap());
    assert_eq!((protocol.read)(&headers, valid.clone()).unwrap().results, ["out"]);
    for (place, value, reason) in faults {
        let mut body = valid.clone();
        *body.pointer_mut(place).unwrap() = value.clone();
        let refusal = (protocol.read)(&headers, body).unwrap_err();
        assert!(refusal.contains(reason), "{place}: {refusal}");
    }
}

#[test]
fn openai_refuses_broken_requests() {
    let call = json!({"id": "x", "type": "function", "function": {"name": "read", "arguments": "{}"}});
    let valid = json!({"model": "m", "stream": true, "max_tokens": 9, "tools": null, "messages": [
        {"role": "user", "content": "go"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "x", "content": "out"},
    ]});
    let faults = [
        ("/tools", json!([]), "not empty"),
        ("/max_tokens", json!(0), "at least 1"),
        ("/messages/1/tool_calls", Value::Null, "needs content"),
        ("/messages/1/tool_calls", json!([call, call]), "repeated"),
        ("/messages/1/tool_calls/0/function/name", json!("a.b"), "must match"),
        ("/messages/1/tool_calls/0/function/arguments", json!("{"), "JSON object"),
        ("/messages/2/tool_call_id", json!("y"), "answers no tool call"),
        ("/messages/2/role", json!("user"), "without a result"),
    ];
    assert_refusals(&openai::PROTOCOL, valid, &faults);
}

#[test]
fn anthropic_refuses_broken_requests() {
    let call = json!({"type": "tool_use", "id": "x", "name": "read", "input": {}});
    let result = json!({"type": "tool_result", "tool_use_id": "x", "content": "out"});
    let cached = json!({"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}});
    let valid = json!({"model": "m", "stream": true, "max_tokens": 9, "system": "be", "messages": [
        {"role": "user", "content": "go"},
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [result]},
    ]});
    let faults = [
        ("/system", json!(vec![&cached; 5]), "at most 4"),
        ("/messages", json!([{"role": "assistant", "content": "so"}]), "must not end"),
        ("/messages/0/role", json!("system"), "unknown role"),
        ("/messages/0/content", json!(" "), "whitespace"),
        ("/messages/1/content", json!([]), "not empty"),
        ("/messages/1/content", json!([call, call]), "not unique"),
        ("/messages/1/content", json!([call, {"type": "thinking"}]), "end with thinking"),
        ("/messages/1/content/0/id", json!("a:0"), "must match"),
        ("/messages/2/content", json!([cached, result]), "without a result"),
        ("/messages/2/content", json!([result, result]), "answers no tool call"),
    ];
    assert_refusals(&anthropic::PROTOCOL, valid, &faults);
}

#[test]
fn dropping_the_server_frees_its_script() {
    let held = std::sync::Arc::new("ok");
    let text = held.clone();
    drop(ScriptedModel::start(move |_| Reply::say(*text)).unwrap());
    assert_eq!(std::sync::Arc::strong_count(&held), 1);
}
