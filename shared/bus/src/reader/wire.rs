//! A reader's connection to one server.

use std::{io, net::IpAddr, sync::Arc, time::Duration};

use async_nats::{Server, ServerInfo};
use bytes::BytesMut;
use rustls::pki_types::ServerName;
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::TlsConnector;

use super::frames::{self, Op};
use crate::{
    NatsLogin,
    connection::{PING_INTERVAL, QUEUE_GROUP},
};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const UNANSWERED_PINGS: usize = 2;
const READ_BYTES: usize = 64 * 1024;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub struct Wire {
    stream: Box<dyn Stream>,
    buffer: BytesMut,
}

impl Wire {
    /// If the server refuses the login, it says so next.
    pub async fn open(server: &Server, login: &NatsLogin) -> io::Result<Self> {
        timeout(CONNECT_TIMEOUT, Self::log_in(server, login)).await?
    }

    async fn log_in(server: &Server, login: &NatsLogin) -> io::Result<Self> {
        let socket = TcpStream::connect((server.addr.host(), server.addr.port())).await?;
        socket.set_nodelay(true)?;
        let mut wire = Self { stream: Box::new(socket), buffer: BytesMut::new() };
        let Op::Info(info) = wire.next().await? else { return Err(io::Error::other("the server sent no INFO")) };
        let info: ServerInfo = serde_json::from_slice(&info)?;
        let is_tls = login.requires_tls() || server.addr.tls_required() || info.tls_required;
        if is_tls {
            let connector = TlsConnector::from(Arc::new(login.tls().map_err(io::Error::other)?));
            let stream = connector.connect(certified_name(server, login)?, wire.stream).await?;
            // Nothing that came in the clear is kept.
            wire = Self { stream: Box::new(stream), buffer: BytesMut::new() };
        }
        let mut hello = login.proof(&info.nonce).map_err(io::Error::other)?;
        hello["name"] = json!("muster");
        hello["verbose"] = json!(false);
        hello["headers"] = json!(true);
        hello["tls_required"] = json!(is_tls);
        wire.send(&format!("CONNECT {hello}")).await?;
        Ok(wire)
    }

    /// A pong follows.
    pub async fn subscribe(&mut self, subject: &str, shared: bool) -> io::Result<()> {
        let group = if shared { QUEUE_GROUP } else { "" };
        self.send(&format!("SUB {subject} {group} 1\r\nPING")).await
    }

    pub async fn send(&mut self, line: &str) -> io::Result<()> {
        self.stream.write_all(format!("{line}\r\n").as_bytes()).await?;
        self.stream.flush().await
    }

    /// Pings a server that is silent, and gives it up if it stays so.
    pub async fn next(&mut self) -> io::Result<Op> {
        // Reads may be rare beside the messages that each brings.
        tokio::task::coop::consume_budget().await;
        let mut pings = 0;
        loop {
            if let Some(op) = frames::take(&mut self.buffer)? {
                return Ok(op);
            }
            self.buffer.reserve(READ_BYTES);
            match timeout(PING_INTERVAL, self.stream.read_buf(&mut self.buffer)).await {
                Ok(Ok(0)) => return Err(io::Error::other("the server hung up")),
                Ok(read) => pings = read.map(|_| 0)?,
                Err(silence) if pings == UNANSWERED_PINGS => return Err(silence.into()),
                Err(_) => {
                    pings += 1;
                    self.send("PING").await?;
                }
            }
        }
    }
}

/// A server that the cluster has named only by its address, or in the clear, must show the name that was configured.
fn certified_name(server: &Server, login: &NatsLogin) -> io::Result<ServerName<'static>> {
    let (host, configured) = (server.addr.host(), login.addresses().map_err(io::Error::other)?);
    let is_trusted = !server.is_discovered || (server.addr.tls_required() && host.parse::<IpAddr>().is_err());
    let name = if is_trusted { host } else { configured[0].host() };
    ServerName::try_from(name.to_owned()).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_silent_server_is_pinged_and_then_given_up() {
        let (near, mut far) = tokio::io::duplex(64);
        far.write_all(b"MSG a 1 9\r\nhalf").await.unwrap();
        let mut wire = Wire { stream: Box::new(near), buffer: BytesMut::new() };
        assert_eq!(wire.next().await.unwrap_err().kind(), io::ErrorKind::TimedOut);
        drop(wire);
        let mut sent = String::new();
        far.read_to_string(&mut sent).await.unwrap();
        assert_eq!(sent, "PING\r\nPING\r\n");
    }
}
