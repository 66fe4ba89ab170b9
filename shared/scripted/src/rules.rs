//! The rules that both APIs share, applied as a protocol reads a request.

use std::{collections::BTreeSet, time::Instant};

use serde_json::Value;

use crate::Request;

/// The error is the reason for the refusal.
pub type Checked<T = ()> = Result<T, String>;

pub fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

pub fn string<'a>(object: &'a Value, field: &str) -> Checked<&'a str> {
    object[field].as_str().ok_or_else(|| format!("{field} must be a string in {object}"))
}

pub fn identifier<'a>(object: &'a Value, field: &str) -> Checked<&'a str> {
    let name = string(object, field)?;
    let valid = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if valid { Ok(name) } else { Err(format!("{field} {name:?} must match ^[a-zA-Z0-9_-]+$")) }
}

/// A list that may be left out, but not empty.
pub fn list<'a>(object: &'a Value, field: &str) -> Checked<&'a [Value]> {
    match &object[field] {
        Value::Null => Ok(&[]),
        Value::Array(items) if !items.is_empty() => Ok(items),
        _ => Err(format!("{field} must be a list that is not empty")),
    }
}

#[derive(Default)]
pub struct Transcript {
    turn: usize,
    lines: Vec<String>,
    results: Vec<String>,
    tools: Vec<String>,
    unanswered: BTreeSet<String>,
}

impl Transcript {
    pub fn tool(&mut self, name: &str, schema: &Value) -> Checked {
        require(schema["type"] == "object", &format!("the schema of tool {name} must have the type object"))?;
        require(!self.tools.iter().any(|tool| tool == name), &format!("tool {name} is declared twice"))?;
        self.tools.push(name.to_owned());
        Ok(())
    }

    pub fn assistant(&mut self) -> Checked {
        self.turn += 1;
        self.all_answered()
    }

    pub fn text(&mut self, text: &str) {
        self.lines.push(text.to_owned());
    }

    pub fn call(&mut self, id: &str, tool: &str, arguments: &Value) -> Checked {
        require(arguments.is_object(), &format!("the arguments of call {id:?} must be a JSON object"))?;
        self.lines.push(format!("{tool} {arguments}"));
        let fresh = !id.is_empty() && self.unanswered.insert(id.to_owned());
        require(fresh, &format!("tool call id {id:?} is empty or repeated"))
    }

    pub fn result(&mut self, id: &str, output: String) -> Checked {
        self.text(&output);
        self.results.push(output);
        require(self.unanswered.remove(id), &format!("tool result {id:?} answers no tool call"))
    }

    pub fn all_answered(&self) -> Checked {
        require(self.unanswered.is_empty(), &format!("tool calls without a result: {:?}", self.unanswered))
    }

    pub fn into_request(self, body: Value, max_tokens: Option<u64>) -> Checked<Request> {
        self.all_answered()?;
        let last = list(&body, "messages")?.last().ok_or("messages is required")?;
        require(last["role"] != "assistant", "the conversation must not end with an assistant message")?;
        require(body["stream"] == true, "the scripted model only streams: set stream to true")?;
        Ok(Request {
            model: string(&body, "model")?.to_owned(),
            turn: self.turn,
            text: self.lines.join("\n"),
            results: self.results,
            tools: self.tools,
            max_tokens: max_tokens.filter(|tokens| *tokens > 0).ok_or("max_tokens must be at least 1")?,
            at: Instant::now(),
            body,
        })
    }
}
