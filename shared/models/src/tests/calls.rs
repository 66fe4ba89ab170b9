//! Whole calls to the scripted server, in both protocols.

use muster_protocol::Usage;
use muster_scripted::{Reply as Scripted, ScriptedModel};
use serde_json::json;

use super::*;

fn serving(kind: ProviderKind, reply: Scripted) -> (ScriptedModel, Provider) {
    let server = ScriptedModel::start(move |_| reply.clone()).unwrap();
    let provider = provider(kind, &server.base_url());
    (server, provider)
}

#[tokio::test]
async fn parallel_calls_go_round() {
    for kind in KINDS {
        let calls = Scripted::calls([("read", json!({"path": "é 🦀"})), ("read", json!({}))]);
        let (server, provider) = serving(kind, calls.saying("Looking").usage(7, 3));
        let model = model(provider);
        let reply = greet(&model).await.unwrap();
        assert_eq!(reply.text(), "Looking");
        assert_eq!(reply.calls().map(|call| &call.arguments).collect::<Vec<_>>(), [r#"{"path":"é 🦀"}"#, "{}"]);
        assert_eq!((reply.usage, reply.truncated), (Some(Usage { input: 7, output: 3, ..Usage::default() }), false));

        let mut messages = vec![user("hello"), Message::Assistant(reply.clone())];
        messages.extend(reply.calls().zip(["one", "two"]).map(|(call, output)| result(&call.id, output)));
        model.call(&prompt(&messages)).await.unwrap();
        let request = &server.requests()[1];
        assert_eq!((request.model.as_str(), request.turn, request.max_tokens), ("coder", 1, 2000));
        assert_eq!(request.results, ["one", "two"]);
        assert_eq!(request.tools, ["read"]);
        assert!(request.text.starts_with("Be brief.\nhello\nLooking\nread {"), "{}", request.text);
    }
}

#[tokio::test]
async fn whatever_a_model_or_tool_produced_can_be_replayed() {
    let opaque = |protocol: &str, json: &str| Block::Opaque { protocol: protocol.into(), json: json.into() };
    let mut messages = vec![user(""), user("go"), assistant(vec![]), user("again")];
    messages.extend([assistant(vec![Block::Text(" \n".into())]), user("again")]);
    messages.extend([assistant(vec![opaque("anthropic/lab", r#"{"type":"thinking"}"#)]), user("again")]);
    let odd_arguments = ["", r#"{"path": "a"#, "[1]", "null", r#"{"a":"\ud83e"}"#, " {}\n"];
    for (number, arguments) in odd_arguments.into_iter().enumerate() {
        let (first, second) = (format!("functions.read:{number}"), format!("b{number}"));
        messages.push(assistant(vec![call(&first, "read<|channel|>", arguments), call(&second, "", arguments)]));
        messages.extend([result(&first, ""), result(&second, "\n"), user("a comment"), user("another")]);
    }
    for kind in KINDS {
        let (server, provider) = serving(kind, Scripted::say("ok"));
        let model = model(provider);
        model.call(&prompt(&messages)).await.unwrap();
        model.call(&Prompt { system: "", tools: &[], ..prompt(&messages) }).await.unwrap();
        assert_eq!(server.requests().iter().map(|request| request.turn).collect::<Vec<_>>(), [9, 9]);
    }
}

#[tokio::test]
async fn a_404_shows_the_url_that_was_tried() {
    let (server, provider) = serving(ProviderKind::Openai, Scripted::status(404));
    let message = greet(&model(provider)).await.unwrap_err().message;
    let tried = format!("{}/chat/completions", server.base_url());
    assert!(message.contains(&tried) && message.ends_with("ends in /v1"), "{message}");
}

#[tokio::test]
async fn a_truncated_reply_keeps_its_half_call() {
    for kind in KINDS {
        let (_server, provider) = serving(kind, Scripted::call("read", json!({"path": "abc"})).truncated());
        let reply = greet(&model(provider)).await.unwrap();
        assert!(reply.truncated);
        assert_eq!(reply.calls().next().unwrap().arguments, r#"{"path""#);
    }
}

#[tokio::test]
async fn a_cut_or_silent_reply_is_a_billed_passing_fault() {
    let (patient, hasty) = (Duration::from_secs(60), Duration::from_secs(1));
    for kind in KINDS {
        for (reply, idle_timeout, words) in [
            (Scripted::say("some words").cut(), patient, "cut off"),
            (Scripted::say("some words").stall(), hasty, "idle_timeout"),
            (Scripted::say("some words").after(patient), hasty, "idle_timeout"),
        ] {
            let (_server, provider) = serving(kind, reply);
            let error = greet(&model(Provider { idle_timeout, ..provider })).await.unwrap_err();
            assert_eq!((error.kind, error.billed), (PASSING, true), "{error}");
            assert!(error.message.starts_with("lab/coder: ") && error.message.contains(words), "{error}");
        }
    }
}

#[tokio::test]
async fn refusals_and_failed_connects_are_free() {
    for kind in KINDS {
        let (_server, provider) = serving(kind, Scripted::status(429).retry_after(2));
        let error = greet(&model(provider.clone())).await.unwrap_err();
        let passing = ErrorKind::Passing { retry_after: Some(Duration::from_secs(2)) };
        assert_eq!((error.kind, error.billed), (passing, false));

        // Its port stays ours, with nothing listening.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let base_url = format!("http://{}/v1", socket.local_addr().unwrap());
        let error = greet(&model(Provider { base_url, ..provider })).await.unwrap_err();
        assert_eq!((error.kind, error.billed), (PASSING, false));
        assert!(error.message.contains("base_url"), "{error}");
    }
}

#[tokio::test]
async fn a_bad_key_names_its_variable() {
    for kind in KINDS {
        let (server, provider) = serving(kind, Scripted::say("ok"));
        let with = |key: Option<&str>| model(Provider { api_key: key.map(Into::into), ..provider.clone() });
        for key in [None, Some(" "), Some("sk-wrong"), Some("sk-wrong\nline")] {
            let error = greet(&with(key)).await.unwrap_err();
            assert_eq!((error.kind, error.billed), (ErrorKind::Fatal, false));
            assert!(error.message.contains("LAB_KEY") && !error.message.contains("sk-wrong"), "{error}");
        }
        assert_eq!(server.refused(), ["wrong key"]);
        assert_eq!(greet(&with(Some(&format!("{KEY}\r\n")))).await.unwrap().text(), "ok");
    }
}

#[tokio::test]
async fn a_refusal_that_says_how_to_ask_is_heeded() {
    let server = ScriptedModel::start(|request| {
        if request.body["max_completion_tokens"].is_null() {
            Scripted::status(400).saying("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        } else if request.body["reasoning_effort"] != "none" {
            Scripted::status(400).saying("Function tools with reasoning_effort are not supported for coder")
        } else {
            Scripted::say("ok")
        }
    })
    .unwrap();
    let models = Models::new([("lab".into(), provider(ProviderKind::Openai, &server.base_url()))].into());
    for _ in 0..2 {
        let error = greet(&models.get("lab/coder").unwrap()).await.unwrap_err();
        assert_eq!((error.kind, error.billed), (ErrorKind::Passing { retry_after: Some(Duration::ZERO) }, false));
    }
    assert_eq!(greet(&models.get("lab/coder").unwrap()).await.unwrap().text(), "ok");
}

#[test]
fn a_model_is_named_by_its_provider() {
    let at = |url| provider(ProviderKind::Openai, url);
    let models = Models::new([("lab".into(), at("http://localhost/v1/")), ("odd".into(), at("localhost:80"))].into());
    let model = models.get("lab/maker/coder").unwrap();
    assert_eq!((&*model.0.name, model.0.url.as_str()), ("maker/coder", "http://localhost/v1/chat/completions"));
    for (name, remedy) in
        [("coder", "provider/model"), ("lab/", "provider/model"), ("x/y", "[providers.x]"), ("odd/y", "base_url")]
    {
        assert!(models.get(name).err().unwrap().message.contains(remedy), "{name}");
    }
}
