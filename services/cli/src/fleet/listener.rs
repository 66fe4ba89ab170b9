use std::{io::ErrorKind, net::SocketAddr};

use anyhow::{Result, anyhow};
use muster_trust::local_address;
use tokio::net::TcpListener;

/// `setting` says how a user gives another address.
pub async fn bind(address: SocketAddr, setting: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is already in use: stop the program that listens there, or {setting} another port")
        }
        _ => anyhow!("could not listen on {address} ({error}): {setting} an address such as \"127.0.0.1:7411\""),
    })
}

pub fn local_url(address: SocketAddr) -> String {
    let address = local_address(address);
    format!("{}://{address}", if address.ip().is_loopback() { "http" } else { "https" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_listener_is_reached_on_loopback_or_else_over_tls() {
        let urls = ["0.0.0.0:7411", "[::]:7411", "192.0.2.1:80"].map(|at| super::local_url(at.parse().unwrap()));
        assert_eq!(urls, ["http://127.0.0.1:7411", "http://[::1]:7411", "https://192.0.2.1:80"]);
    }
}
