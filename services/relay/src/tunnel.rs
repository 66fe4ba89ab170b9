//! Connects a worker to the managed NATS server, which listens only on loopback.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use hyper_util::rt::TokioIo;
use muster_protocol::messages::Fault;
use muster_uplink::wire::{self, TUNNEL_PROTOCOL};
use tokio::net::TcpStream;

use crate::{Settings, exchange::Caller};

pub async fn open(
    State(relay): State<Arc<Settings>>,
    mut request: Request,
) -> Result<impl IntoResponse, (StatusCode, String)> {
    let upgrade = hyper::upgrade::on(&mut request);
    let (head, _) = request.into_parts();
    let nats = connect(relay, &head.headers).await.map_err(|fault| match fault {
        Fault::Unavailable(why) => (StatusCode::SERVICE_UNAVAILABLE, why),
        refusal => (StatusCode::FORBIDDEN, refusal.to_string()),
    })?;
    // NATS hangs up on a client that is silent or has been removed, which ends this.
    tokio::spawn(async move {
        if let Ok(worker) = upgrade.await {
            wire::splice(TokioIo::new(worker), nats).await;
        }
    });
    Ok((StatusCode::SWITCHING_PROTOCOLS, [(header::CONNECTION, "upgrade"), (header::UPGRADE, TUNNEL_PROTOCOL)]))
}

async fn connect(relay: Arc<Settings>, headers: &HeaderMap) -> Result<TcpStream, Fault> {
    let caller = Caller::identify(relay, headers).await?;
    caller.worker()?;
    let address =
        caller.relay.gate.tunnel().ok_or_else(|| Fault::Invalid("this fleet's NATS is not managed".into()))?;
    let down = |cause| Fault::Unavailable(format!("cannot connect to the managed NATS server: {cause}"));
    let nats = TcpStream::connect(address).await.map_err(down)?;
    nats.set_nodelay(true).map_err(down)?;
    Ok(nats)
}
