//! The HTTP side: check a request, ask the script, and deliver its reply as well or as badly as it says.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::{net::TcpListener, task};

use crate::{KEY, Reply, Request, anthropic, openai, rules::Checked, script::Delivery};

const PROTOCOLS: [Protocol; 2] = [openai::PROTOCOL, anthropic::PROTOCOL];
/// Anthropic's limit.
const REQUEST_BYTES: usize = 32 * 1024 * 1024;

pub struct Protocol {
    pub path: &'static str,
    pub key: fn(&HeaderMap) -> Option<&str>,
    pub read: fn(&HeaderMap, Value) -> Checked<Request>,
    /// The reply as server-sent events. The number is different for each request.
    pub events: fn(&Request, &Reply, usize) -> Vec<String>,
}

pub struct Stage {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub requests: Vec<Request>,
    pub refused: Vec<String>,
}

impl Stage {
    pub fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self { script: Box::new(script), record: Mutex::default() }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn serve(listener: TcpListener, stage: Arc<Stage>) -> io::Result<()> {
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let router = Router::new().fallback(handle).layer(DefaultBodyLimit::max(REQUEST_BYTES)).with_state(stage);
    axum::serve(listener, router).await
}

async fn handle(
    State(stage): State<Arc<Stage>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let outcome = match PROTOCOLS.iter().find(|protocol| method == Method::POST && protocol.path == uri.path()) {
        Some(protocol) => answer(&stage, protocol, &headers, &body).await,
        None => Err((404, format!("no route {method} {uri}"))),
    };
    outcome.unwrap_or_else(|(status, reason)| {
        stage.record().refused.push(reason.clone());
        error(&Reply::status(status).saying(reason))
    })
}

async fn answer(
    stage: &Arc<Stage>,
    protocol: &Protocol,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Response, (u16, String)> {
    if (protocol.key)(headers) != Some(KEY) {
        return Err((401, "wrong key".into()));
    }
    let body = serde_json::from_slice(body).map_err(|error| (400, format!("the body is not JSON: {error}")))?;
    let request = (protocol.read)(headers, body).map_err(|reason| (400, reason))?;
    let serial = {
        let mut record = stage.record();
        record.requests.push(request.clone());
        record.requests.len()
    };
    let stage = stage.clone();
    let scripted = task::spawn_blocking(move || ((stage.script)(&request), request)).await;
    let (reply, request) = scripted.map_err(|panic| (400, format!("the script failed: {panic}")))?;
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    Ok(match reply.status {
        200 => deliver(&(protocol.events)(&request, &reply, serial), reply.delivery),
        _ => error(&reply),
    })
}

fn deliver(events: &[String], delivery: Delivery) -> Response {
    let first_half = || stream::iter([io::Result::Ok(events[..events.len() / 2].concat())]);
    let body = match delivery {
        Delivery::Whole => Body::from(events.concat()),
        Delivery::Stalled => Body::from_stream(first_half().chain(stream::pending())),
        Delivery::Cut => Body::from_stream(first_half().chain(stream::once(async {
            // The first half is flushed only once the body has nothing ready.
            task::yield_now().await;
            Err(io::ErrorKind::ConnectionAborted.into())
        }))),
    };
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}

/// Clients of both APIs read this shape.
fn error(reply: &Reply) -> Response {
    let kind = match reply.status {
        401 => "authentication_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let status = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let retry_after = reply.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]);
    (status, retry_after, Json(json!({"type": "error", "error": {"type": kind, "message": reply.text}})))
        .into_response()
}
