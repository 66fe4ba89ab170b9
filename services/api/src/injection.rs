//! Requests that come over NATS, on `inject.>`. They go to the handlers of HTTP, and get its views and problems.

use axum::{body::Bytes, http::StatusCode};
use muster_bus::Injected;
use muster_protocol::Scope;
use serde::{Deserialize, Serialize};

use crate::{
    Problem, handlers, input,
    server::App,
    views::{NewComment, NewTask},
};

pub(crate) const SUBJECTS: &str = "inject.>";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Comment {
    task: String,
    body: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    agent: String,
    text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cancel {
    task: String,
}

pub(crate) async fn answer(app: App, message: Injected) -> Bytes {
    carry_out(&app, message).await.unwrap_or_else(json)
}

async fn carry_out(app: &App, Injected { subject, id, payload }: Injected) -> Result<Bytes, Problem> {
    let id = id.map_err(|why| Problem::new(StatusCode::BAD_REQUEST, why))?;
    Ok(match subject.as_str() {
        "inject.task" => json(handlers::create_task(app, Scope::Inject, id, input::json(&payload)?).await?.1),
        "inject.message" => {
            let Message { agent, text } = input::json(&payload)?;
            let task = NewTask { agent: Some(agent), ..NewTask::from_words(&text) };
            json(handlers::create_task(app, Scope::Inject, id, task).await?.1)
        }
        "inject.comment" => {
            let Comment { task, body } = input::json(&payload)?;
            json(handlers::add_comment(app, task, id, NewComment { body }).await?.1)
        }
        "inject.cancel" => json(handlers::cancel_task(app, input::json::<Cancel>(&payload)?.task).await?),
        _ => {
            let remedy = "send to inject.task, inject.comment, inject.message or inject.cancel";
            return Err(Problem::new(StatusCode::NOT_FOUND, format!("there is no subject {subject:?}: {remedy}")));
        }
    })
}

fn json(view: impl Serialize) -> Bytes {
    serde_json::to_vec(&view).unwrap_or_default().into()
}
