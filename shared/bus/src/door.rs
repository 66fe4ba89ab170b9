//! Loopback HTTP for the messages that are too large for NATS. Each passes through a URL that works once.

use std::{
    collections::HashMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Path, State},
    http::StatusCode,
    routing::post,
};
use bytes::Bytes;
use muster_protocol::limits::MESSAGE_BYTES;
use tokio::{net::TcpListener, sync::OnceCell};
use uuid::Uuid;

use crate::transport::{REQUEST_TIMEOUT, Server, Subscription, ask};

pub enum Ticket {
    /// Lets its holder post one request to this server.
    Request(Server),
    /// Lets its holder collect this reply.
    Reply(Bytes),
}

#[derive(Clone, Default)]
struct Tickets(Arc<Mutex<HashMap<Uuid, Ticket>>>);

impl Tickets {
    fn lock(&self) -> MutexGuard<'_, HashMap<Uuid, Ticket>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The responder's side. It opens with its first ticket, and closes when it is dropped.
#[derive(Default)]
pub struct Door {
    tickets: Tickets,
    open: OnceCell<(SocketAddr, Subscription)>,
}

impl Door {
    /// Gives the ticket's URL, which lasts as long as its request can.
    pub async fn issue(&self, ticket: Ticket) -> io::Result<String> {
        let (address, _) = self.open.get_or_try_init(|| self.listen()).await?;
        let (id, tickets) = (Uuid::new_v4(), self.tickets.clone());
        tickets.lock().insert(id, ticket);
        tokio::spawn(async move {
            tokio::time::sleep(REQUEST_TIMEOUT).await;
            tickets.lock().remove(&id);
        });
        Ok(format!("http://{address}/{id}"))
    }

    async fn listen(&self) -> io::Result<(SocketAddr, Subscription)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let routes = Router::new().route("/{ticket}", post(redeem)).with_state(self.tickets.clone());
        Ok((address, Subscription::of_task(tokio::spawn(async { drop(axum::serve(listener, routes).await) }))))
    }
}

async fn redeem(State(tickets): State<Tickets>, Path(id): Path<Uuid>, body: Body) -> Result<Bytes, StatusCode> {
    let ticket = tickets.lock().remove(&id);
    match ticket.ok_or(StatusCode::NOT_FOUND)? {
        Ticket::Reply(reply) => Ok(reply),
        Ticket::Request(server) => {
            let request = to_bytes(body, MESSAGE_BYTES).await.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
            ask(&server, request).await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)
        }
    }
}

/// The requester's side.
#[derive(Default)]
pub struct Visitor(OnceCell<reqwest::Client>);

impl Visitor {
    /// Redeems a ticket, and gives the reply. `request` is empty if the ticket is for a reply that is ready.
    pub async fn redeem(&self, url: &str, request: Bytes) -> Result<Bytes, String> {
        let failed = |cause: reqwest::Error| {
            format!("a large message did not pass over loopback HTTP ({})", cause.without_url())
        };
        let url: reqwest::Url = url.parse().map_err(|cause| format!("a ticket is no URL: {cause}"))?;
        let client =
            self.0.get_or_try_init(|| async { muster_http::client_for(&url).build() }).await.map_err(failed)?;
        let response = client.post(url).body(request).send().await.and_then(|r| r.error_for_status());
        let response = response.map_err(failed)?;
        match response.content_length() {
            Some(length) if length <= MESSAGE_BYTES as u64 => response.bytes().await.map_err(failed),
            _ => Err(format!("the reply is not within the limit of {MESSAGE_BYTES} bytes")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_ticket_works_once_and_then_only_for_a_time() {
        let (door, visitor) = (Door::default(), Visitor::default());
        let used = door.issue(Ticket::Reply("first".into())).await.unwrap();
        let late = door.issue(Ticket::Reply("second".into())).await.unwrap();
        assert_eq!(visitor.redeem(&used, Bytes::new()).await.unwrap(), "first");
        assert!(visitor.redeem(&used, Bytes::new()).await.unwrap_err().contains("404"));

        tokio::time::pause();
        tokio::time::sleep(REQUEST_TIMEOUT * 2).await;
        tokio::time::resume();
        assert!(visitor.redeem(&late, Bytes::new()).await.unwrap_err().contains("404"));
    }
}
