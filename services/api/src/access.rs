//! Who may use the API.

use std::net::IpAddr;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header, uri::Authority},
    middleware::Next,
    response::Response,
};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use crate::{PREFIX, Problem, input, server::App};

pub(crate) struct Access {
    pub token: SecretString,
    pub hosts: Vec<String>,
    pub address: IpAddr,
}

pub(crate) async fn guard(State(app): State<App>, request: Request, next: Next) -> Result<Response, Problem> {
    if request.uri().path().starts_with(PREFIX)
        && let Err(refusal) = app.access.admit(request.headers())
    {
        input::discard(request.into_body().into_data_stream()).await;
        return Err(refusal);
    }
    Ok(next.run(request).await)
}

impl Access {
    fn admit(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let host = text(header::HOST);
        if !self.knows(host) {
            let detail =
                format!("the host {host:?} is not this fleet's: use localhost, or add it to `hosts` under [server]");
            return Err(Problem::new(StatusCode::FORBIDDEN, detail));
        }
        let cause = match text(header::AUTHORIZATION).split_once(' ') {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                if token.trim().as_bytes().ct_eq(self.token.expose_secret().as_bytes()).into() {
                    return Ok(());
                }
                "the token is wrong"
            }
            _ => "the request has no token",
        };
        let remedy = "send `Authorization: Bearer TOKEN`, with the contents of the file `token` in Muster's home";
        Err(Problem::new(StatusCode::UNAUTHORIZED, format!("{cause}: {remedy}")))
    }

    /// A web page can point a name of its own at this machine, so only listed names pass. Any port will do, for tunnels.
    fn knows(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host().to_lowercase();
        let is_own =
            |address: IpAddr| address.is_loopback() || address == self.address || self.address.is_unspecified();
        name.trim_matches(['[', ']']).parse().is_ok_and(is_own) || name == "localhost" || self.hosts.contains(&name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_fleets_own_addresses_are_known() {
        let on = |address: &str| Access {
            token: "".into(),
            hosts: vec!["fleet.example".into()],
            address: address.parse().unwrap(),
        };
        for host in ["localhost", "Fleet.example:443", "LOCALHOST:80", "127.0.0.1:7411", "[::1]:7411", "192.0.2.1:7411"]
        {
            assert!(on("192.0.2.1").knows(host), "{host}");
        }
        for host in ["", "rebound.example", "localhost.example", "127.0.0.1.example:7411", "192.0.2.2"] {
            assert!(!on("192.0.2.1").knows(host), "{host}");
        }
        assert!(on("0.0.0.0").knows("192.0.2.2:7411"));
        assert!(!on("0.0.0.0").knows("rebound.example"));
    }
}
