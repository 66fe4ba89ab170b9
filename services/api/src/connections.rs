//! Serves HTTP/1 with a limit on the wait for a request, which `axum::serve` lacks.

use std::{pin::pin, time::Duration};

use axum::{Router, extract::ConnectInfo, http::Request, serve::Listener};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::ServiceExt;

/// How long a new or an idle connection has to send a request's headers. Replies and tunnels are not timed.
pub(crate) const HEADER_TIME: Duration = Duration::from_secs(20);

/// Once `stopping` is cancelled it takes no more requests, and returns when those in flight are answered.
pub(crate) async fn serve<L>(mut listener: L, router: Router, stopping: CancellationToken)
where
    L: Listener<Addr: Clone + Sync + 'static>,
{
    let (connections, mut http) = (TaskTracker::new(), http1::Builder::new());
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME);
    while let Some((stream, peer)) = stopping.run_until_cancelled(listener.accept()).await {
        let (router, stopping) = (router.clone(), stopping.clone());
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer.clone()));
            router.clone().oneshot(request)
        });
        let connection = http.serve_connection(TokioIo::new(stream), service).with_upgrades();
        connections.spawn(async move {
            let mut connection = pin!(connection);
            if stopping.run_until_cancelled(&mut connection).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}
