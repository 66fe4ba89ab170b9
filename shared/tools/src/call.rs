//! Reads what a model wrote in a tool call.

use muster_protocol::ToolCall;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::TOOLS;

const LINE_CHARS: usize = 100;
/// Serde quotes a wrong value whole.
const CAUSE_BYTES: usize = 600;

/// Reads a call's arguments. None at all count as `{}`.
pub fn parse<T: DeserializeOwned>(arguments: &str) -> Result<T, String> {
    let refuse = |cause: String| {
        let cause = muster_guard::clip(&cause, CAUSE_BYTES);
        format!("The arguments are not valid: {cause}. Call the tool again with one JSON object that fits its schema.")
    };
    let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
    match serde_json::from_str(arguments).map_err(|cause| refuse(cause.to_string()))? {
        object @ Value::Object(_) => {
            serde_path_to_error::deserialize(object).map_err(|cause| refuse(cause.to_string()))
        }
        _ => Err(refuse("they are not an object".into())),
    }
}

/// One short line for live progress, such as `edit src/main.rs`. It is safe to print on a terminal.
pub fn describe(call: &ToolCall) -> String {
    let labelled = TOOLS.iter().find(|tool| tool.spec.name == call.name).and_then(|tool| {
        let ((verb, key), arguments) = (tool.label, parse::<Value>(&call.arguments).ok()?);
        Some(format!("{verb} {}", arguments.get(key)?.as_str()?))
    });
    let text = labelled.as_deref().unwrap_or(&call.name);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut line = words.take(LINE_CHARS).collect::<Vec<_>>().join(" ");
    if let Some((cut, _)) = line.char_indices().nth(LINE_CHARS) {
        line.replace_range(cut.., "…");
    }
    line
}
