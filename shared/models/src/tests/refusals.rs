use std::time::SystemTime;

use reqwest::{StatusCode, header::HeaderName};

use super::*;
use crate::{Error, refusal::Refusal};

fn explain(status: u16, headers: &[(&'static str, &str)], body: &str) -> Error {
    let headers = headers.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap())).collect();
    let refusal = Refusal { url: None, status: StatusCode::from_u16(status).unwrap(), headers, body: body.into() };
    refusal.explain(&provider(ProviderKind::Openai, ""))
}

#[test]
fn statuses_pass_as_in_the_makers_clients() {
    for status in [408, 409, 429, 500, 502, 503, 504, 529] {
        assert_eq!(explain(status, &[], "<html>").kind, PASSING);
    }
    for status in [301, 400, 401, 402, 403, 404, 422] {
        assert_eq!(explain(status, &[], "").kind, ErrorKind::Fatal);
    }
    assert_eq!(explain(429, &[], r#"{"error":{"code":"insufficient_quota"}}"#).kind, ErrorKind::Fatal);
    assert_eq!(explain(500, &[("x-should-retry", "false")], "").kind, ErrorKind::Fatal);
    assert_eq!(explain(400, &[("x-should-retry", "true")], "").kind, PASSING);
}

#[test]
fn every_form_of_retry_after_is_read() {
    let wait = |headers: &[_]| match explain(429, headers, "").kind {
        ErrorKind::Passing { retry_after } => retry_after.map(|wait| wait.as_secs_f64()),
        other => panic!("{other:?}"),
    };
    assert_eq!(wait(&[("retry-after", "1.5")]), Some(1.5));
    assert_eq!(wait(&[("retry-after", "9"), ("retry-after-ms", "250")]), Some(0.25));
    assert_eq!(wait(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]), Some(0.0));
    assert_eq!(["-1", "NaN", "1e99", "soon"].map(|odd| wait(&[("retry-after", odd)])), [None; 4]);
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    let error = explain(429, &[("retry-after", &in_an_hour)], "");
    assert!(matches!(error.kind, ErrorKind::Passing { retry_after: Some(wait) } if wait.as_secs() > 3000));
}

#[test]
fn each_servers_overflow_is_known() {
    for (status, body) in [
        (400, r#"{"error":{"message":"Input tokens exceed the configured limit","code":"context_length_exceeded"}}"#),
        (400, r#"{"type":"error","error":{"message":"prompt is too long: 200100 tokens > 200000 maximum"}}"#),
        (413, r#"{"type":"error","error":{"type":"request_too_large"}}"#),
        (400, r#"{"object":"error","message":"This model's maximum context length is 4096 tokens."}"#),
        (400, r#"{"error":{"message":"request (5000 tokens) exceeds the available context size (4096 tokens)"}}"#),
        (500, r#"{"error":{"message":"Context size has been exceeded."}}"#),
        (400, r#"[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed"}}]"#),
    ] {
        assert_eq!(explain(status, &[], body).kind, ErrorKind::ContextFull, "{body}");
    }
    assert_eq!(explain(429, &[], "Too many tokens per minute at this context length").kind, PASSING);
}

#[test]
fn a_servers_words_are_quoted_short_plain_and_without_the_key() {
    let words = format!("bad key {KEY}\n\u{1b}[2J{}", "é".repeat(10_000));
    let error = explain(400, &[], &serde_json::json!([{"error": {"message": words}}]).to_string());
    assert!(error.message.starts_with("the server answered 400 \"bad key [key]  [2Jé"), "{error}");
    assert!(error.message.chars().count() < 700);
}
