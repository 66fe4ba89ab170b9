//! What a server's error means: whether it will pass, and what to tell a person.

use std::time::{Duration, SystemTime};

use muster_protocol::Provider;
use reqwest::{StatusCode, Url, header::HeaderMap};
use serde_json::Value;

use crate::{Error, ErrorKind, endpoint};

const QUOTE_CHARS: usize = 500;

/// Servers have no common code for a prompt that is too long, so these are their words.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",              // OpenAI
    "context window",                       // OpenAI
    "prompt is too long",                   // Anthropic
    "exceed context limit",                 // Anthropic, with max_tokens
    "input is too long",                    // Bedrock
    "context length",                       // vLLM, OpenRouter, DeepSeek, Mistral, Ollama, LM Studio
    "maximum model length",                 // vLLM
    "context size",                         // llama.cpp
    "exceeds the maximum number of tokens", // Gemini
    "maximum prompt length",                // xAI
    "reduce the length of the messages",    // Groq
    "exceeded model token limit",           // Moonshot
];

pub struct Refusal {
    /// Absent for an error inside a 200, where the address was right.
    pub url: Option<Url>,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: String,
}

impl Refusal {
    /// An error that came inside a 200, with the status that it would have had.
    pub fn embedded(body: String) -> Self {
        let error = error_object(&body);
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = code.filter(|code| (400..600).contains(code)).unwrap_or(match error["type"].as_str() {
            Some("invalid_request_error") => 400,
            Some("authentication_error") => 401,
            Some("billing_error") => 402,
            Some("permission_error") => 403,
            Some("not_found_error") => 404,
            Some("request_too_large") => 413,
            Some("rate_limit_error") => 429,
            Some("overloaded_error") => 529,
            _ => 500,
        });
        Self { url: None, status: StatusCode::from_u16(status).unwrap_or_default(), headers: HeaderMap::new(), body }
    }

    pub fn explain(&self, provider: &Provider) -> Error {
        let body = self.body.to_lowercase();
        let status = self.status.as_u16();
        let wrong_key = format!("Set {} to a valid API key and start Muster again", endpoint::key_variable(provider));
        let not_found = match &self.url {
            Some(url) => format!(
                "The request went to {url}. Check the model's name, the provider's kind, and its base_url, which for \
                 most servers ends in /v1"
            ),
            None => "Check the model's name".into(),
        };
        let (kind, remedy) = match status {
            _ if status == 402 || body.contains("insufficient_quota") || body.contains("credit balance") => {
                (ErrorKind::Fatal, "Add credit to the account, or raise its spending limit")
            }
            _ if status == 413 || (status != 429 && OVERFLOW.iter().any(|words| body.contains(words))) => {
                (ErrorKind::ContextFull, "Split the task, or use a model with a larger context")
            }
            _ if self.passes() => (ErrorKind::Passing { retry_after: self.retry_after() }, "Try again later"),
            300..400 => (ErrorKind::Fatal, "Redirects are not followed: set base_url to the final address"),
            401 | 403 => (ErrorKind::Fatal, wrong_key.as_str()),
            // Gemini and xAI refuse a wrong key with 400.
            400 if body.contains("api key") => (ErrorKind::Fatal, wrong_key.as_str()),
            404 | 405 => (ErrorKind::Fatal, not_found.as_str()),
            _ => (ErrorKind::Fatal, "Check that the model takes tools, and the provider's kind"),
        };
        let said = quote(&self.words(), provider);
        Error { kind, billed: false, message: format!("the server answered {status} \"{said}\". {remedy}") }
    }

    /// The rule of OpenAI's and Anthropic's own clients.
    fn passes(&self) -> bool {
        let advised = self.header("x-should-retry").and_then(|advice| advice.parse().ok());
        advised.unwrap_or(matches!(self.status.as_u16(), 408 | 409 | 429 | 500..))
    }

    fn retry_after(&self) -> Option<Duration> {
        let span = |name, per_second: f64| {
            Duration::try_from_secs_f64(self.header(name)?.parse::<f64>().ok()? / per_second).ok()
        };
        span("retry-after-ms", 1000.0).or_else(|| span("retry-after", 1.0)).or_else(|| {
            let date = httpdate::parse_http_date(self.header("retry-after")?).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        })
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn words(&self) -> String {
        let error = error_object(&self.body);
        // OpenRouter's own message says only that the provider behind it failed.
        let places = [&error["metadata"]["raw"], &error["message"], &error["detail"], &error];
        let words = places.into_iter().find_map(Value::as_str).unwrap_or(self.body.trim());
        if words.is_empty() { self.status.canonical_reason().unwrap_or_default() } else { words }.to_owned()
    }
}

/// Gemini wraps the error in a list, and vLLM sometimes in nothing.
fn error_object(body: &str) -> Value {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let body = body.get(0).unwrap_or(&body);
    body.get("error").unwrap_or(body).clone()
}

/// A server's words, made fit for a log or a terminal: one short line, without the key.
pub fn quote(words: &str, provider: &Provider) -> String {
    let words = endpoint::key(provider).map_or_else(|| words.to_owned(), |key| words.replace(key, "[key]"));
    words.chars().map(|c| if c.is_control() { ' ' } else { c }).take(QUOTE_CHARS).collect()
}
