//! `/healthz` and `/readyz`, which every process of a fleet answers, and to anyone.

use std::{sync::Arc, time::Duration};

use axum::{Json, Router, extract::State, http::StatusCode, routing::get};
use futures::{FutureExt, future::BoxFuture};
use muster_bus::Bus;
use muster_protocol::messages::GetRoster;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;

use crate::{Problem, connections};

pub(crate) const PATHS: [&str; 2] = ["/healthz", "/readyz"];
const PATIENCE: Duration = Duration::from_secs(2);

type Check = Arc<dyn Fn() -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// Whether this process should be given work. It starts as not ready.
#[derive(Clone)]
pub struct Readiness(watch::Sender<Result<Check, &'static str>>);

impl Default for Readiness {
    fn default() -> Self {
        Self(watch::Sender::new(Err("this process is still starting")))
    }
}

impl Readiness {
    /// From now on it is ready whenever `check` finds nothing wrong.
    pub fn judge_by<F>(&self, check: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        self.0.send_modify(|state| *state = Ok(Arc::new(move || check().boxed())));
    }

    /// Any coordinator will do, so a process whose own stands by is ready too.
    pub fn follow_coordinator(&self, bus: Bus) {
        self.judge_by(move || {
            let bus = bus.clone();
            async move {
                let answer = tokio::time::timeout(PATIENCE, bus.request(&GetRoster)).await;
                // Anyone may ask, so the fault's own words are left to the log.
                answer.ok().and_then(Result::ok).map(drop).ok_or_else(|| "no coordinator answers".into())
            }
        });
    }

    pub fn drain(&self) {
        self.0.send_modify(|state| *state = Err("this process is draining"));
    }

    /// Serves the two probes and nothing else, until the returned value is dropped.
    pub fn serve(&self, listener: TcpListener) -> impl Send + Sync + use<> {
        let detail = "this process does not run the api: it serves only /healthz and /readyz";
        let router = self.routes().fallback(async move || Problem::new(StatusCode::NOT_FOUND, detail));
        let stopping = CancellationToken::new();
        tokio::spawn(connections::serve(listener, router, stopping.clone()));
        stopping.drop_guard()
    }

    pub(crate) fn routes<S>(&self) -> Router<S> {
        let [health, ready] = PATHS;
        Router::new().route(health, get(async || ok())).route(ready, get(is_ready)).with_state(self.clone())
    }
}

async fn is_ready(State(readiness): State<Readiness>) -> Result<Json<Value>, Problem> {
    let state = readiness.0.borrow().clone();
    let verdict = match state {
        Ok(check) => check().await,
        Err(reason) => Err(reason.into()),
    };
    verdict.map(|()| ok()).map_err(|reason| Problem::new(StatusCode::SERVICE_UNAVAILABLE, reason))
}

fn ok() -> Json<Value> {
    Json(json!({ "status": "ok" }))
}
