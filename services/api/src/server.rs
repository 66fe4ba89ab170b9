use std::{io, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::State,
    http::{Method, StatusCode, Uri},
    middleware,
    routing::get,
    serve::ListenerExt,
};
use muster_bus::{Bus, Subscription};
use muster_protocol::messages::Pulse;
use secrecy::SecretString;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{
    PREFIX, Problem, Visit,
    access::{self, Access},
    openapi, operations,
    presence::{Presence, Visitor},
    pulses::Pulses,
    streams,
};

/// How long requests in flight get to finish once the API stops.
const GRACE: Duration = Duration::from_secs(2);

pub struct Settings {
    pub listener: TcpListener,
    pub token: SecretString,
    /// `Host` names to accept besides `localhost` and the listener's address, in lower case.
    pub hosts: Vec<String>,
    /// The fleet lasts until its last client leaves.
    pub on_demand: bool,
}

pub(crate) type App = Arc<Shared>;

pub(crate) struct Shared {
    pub bus: Bus,
    pub access: Access,
    pub pulses: Pulses,
    pub presence: Presence,
    pub stopping: CancellationToken,
}

/// The running API.
pub struct Api {
    app: App,
    server: JoinHandle<io::Result<()>>,
    _pulses: Subscription,
}

pub async fn start(bus: Bus, Settings { listener, token, hosts, on_demand }: Settings) -> io::Result<Api> {
    let app = Arc::new(Shared {
        bus,
        access: Access { token, hosts, address: listener.local_addr()?.ip() },
        pulses: Pulses::new(),
        presence: Presence::new(on_demand),
        stopping: CancellationToken::new(),
    });
    let hearer = app.clone();
    let pulses =
        app.bus.listen::<Pulse>(None, move |pulse| hearer.pulses.hear(pulse)).await.map_err(io::Error::other)?;
    if on_demand {
        let app = app.clone();
        tokio::spawn(async move { app.stopping.run_until_cancelled(app.presence.report(&app.bus)).await });
    }
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let server = axum::serve(listener, router(&app)).with_graceful_shutdown(app.stopping.clone().cancelled_owned());
    Ok(Api { app, server: tokio::spawn(server.into_future()), _pulses: pulses })
}

impl Api {
    /// Keeps an on-demand fleet for a client that is on its way, until it is dropped.
    pub fn expect_client(&self) -> Option<Visit> {
        self.app.presence.enter(Visitor::Expected)
    }

    /// Resolves when the last client leaves an on-demand fleet. No other is let in afterwards.
    pub async fn deserted(&self) {
        self.app.presence.deserted().await;
    }

    pub async fn stop(mut self) {
        self.app.stopping.cancel();
        if tokio::time::timeout(GRACE, &mut self.server).await.is_err() {
            self.server.abort();
        }
    }
}

fn router(app: &App) -> Router {
    let mut router = Router::new().route("/healthz", get(health));
    let mut descriptions = Vec::new();
    for (description, route) in operations::all().into_iter().chain(streams::all()) {
        router = router.route(&format!("{PREFIX}{}", description.path), route);
        descriptions.push(description);
    }
    let document = Json(Arc::new(openapi::document(descriptions)));
    router
        .route(&format!("{PREFIX}/openapi.json"), get(document))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(app.clone(), access::guard))
        .with_state(app.clone())
}

async fn health(State(app): State<App>) -> Result<Json<Value>, Problem> {
    if app.stopping.is_cancelled() { Err(Problem::stopping()) } else { Ok(Json(json!({ "status": "ok" }))) }
}

async fn no_route(uri: Uri) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format!("there is no route {}; {PREFIX}/openapi.json lists them", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> Problem {
    let detail = format!("{} does not take {method}; the Allow header lists what it takes", uri.path());
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, detail)
}
