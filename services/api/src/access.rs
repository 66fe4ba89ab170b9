//! Who may use the API, and for what.

use std::{net::IpAddr, time::Duration};

use axum::{
    Extension,
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, HeaderName, StatusCode, header, uri::Authority},
    middleware::Next,
    response::Response,
};
use muster_protocol::{
    Bearer, Digest, Scope,
    messages::{Authenticate, Fault},
};
use muster_trust::{Peer, SERVER_NAME, Secret};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use crate::{
    PREFIX, Problem, input, probes,
    server::{App, METRICS, RELAY},
};

/// Each has all the rights of those before it. The other scopes have none here.
const RANKS: [Scope; 3] = [Scope::Read, Scope::Operate, Scope::Admin];
const RECHECK: Duration = Duration::from_secs(3);

pub(crate) struct Access {
    pub token: SecretString,
    pub hosts: Vec<String>,
    pub address: IpAddr,
    pub plain_http: bool,
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub scope: Scope,
    /// Absent for the admin token in the home, which cannot be revoked.
    digest: Option<Digest>,
}

pub(crate) async fn guard(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let path = request.uri().path();
    // The relay has rules of its own.
    if !probes::PATHS.contains(&path) && !path.starts_with(RELAY) {
        match admit(&app, &peer, path, request.headers()).await {
            Ok(Some(caller)) => drop(request.extensions_mut().insert(caller)),
            Ok(None) => {}
            Err(refusal) => return refuse(request, refusal).await,
        }
    }
    Ok(next.run(request).await)
}

pub(crate) async fn require(
    State(needed): State<Scope>,
    Extension(Caller { scope, .. }): Extension<Caller>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let rank = |scope| RANKS.iter().position(|ranked| *ranked == scope);
    if rank(scope) < rank(needed) {
        let remedy = format!("make one with `muster token create NAME --scope {needed}`");
        let detail = format!("this takes a token with the scope {needed}, and yours has {scope}: {remedy}");
        return refuse(request, Problem::new(StatusCode::FORBIDDEN, detail)).await;
    }
    Ok(next.run(request).await)
}

async fn refuse(request: Request, refusal: Problem) -> Result<Response, Problem> {
    input::discard(request.into_body().into_data_stream()).await;
    Err(refusal)
}

pub(crate) async fn admit(app: &App, peer: &Peer, path: &str, headers: &HeaderMap) -> Result<Option<Caller>, Problem> {
    if !peer.is_private() && !app.access.plain_http {
        let detail = "plain HTTP is served only to this machine: use https:// on the same port, or, behind a proxy \
                      that does the TLS, set `plain_http = true` under [server]";
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    let host = text(headers, header::HOST);
    if path.starts_with(PREFIX) && !app.access.knows(host) && !(peer.is_tls && name_of(host) == SERVER_NAME) {
        let detail =
            format!("the host {host:?} is not this fleet's: use localhost, or add it to `hosts` under [server]");
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    if !path.starts_with(PREFIX) && path != METRICS {
        return Ok(None);
    }
    match text(headers, header::AUTHORIZATION).split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => identify(app, token.trim()).await.map(Some),
        _ => Err(unauthorized("the request has no token")),
    }
}

async fn identify(app: &App, token: &str) -> Result<Caller, Problem> {
    if token.as_bytes().ct_eq(app.access.token.expose_secret().as_bytes()).into() {
        return Ok(Caller { scope: Scope::Admin, digest: None });
    }
    let digest = Secret::parse(token).map_err(|_| unauthorized("the token is wrong"))?.digest();
    match app.bus().request(&Authenticate(digest.clone())).await {
        Ok(Bearer::Token(token)) if RANKS.contains(&token.scope) => {
            Ok(Caller { scope: token.scope, digest: Some(digest) })
        }
        Ok(_) => {
            let detail = "this is a worker's or an injector's token: the API takes the scopes read, operate and admin";
            Err(Problem::new(StatusCode::FORBIDDEN, detail))
        }
        Err(Fault::Denied(cause)) => Err(Problem::new(StatusCode::UNAUTHORIZED, cause)),
        Err(fault) => Err(fault.into()),
    }
}

fn unauthorized(cause: &str) -> Problem {
    let remedy = "send `Authorization: Bearer TOKEN`, with the contents of the file `token` in Muster's home, or a \
                  token from `muster token create`";
    Problem::new(StatusCode::UNAUTHORIZED, format!("{cause}: {remedy}"))
}

fn text(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn name_of(host: &str) -> String {
    host.parse::<Authority>().map(|authority| authority.host().to_lowercase()).unwrap_or_default()
}

impl Caller {
    /// Resolves once the caller's token has been revoked or has expired, which must end its streams.
    pub async fn shut_out(self, app: App) {
        let Some(digest) = self.digest else { return std::future::pending().await };
        loop {
            tokio::time::sleep(RECHECK).await;
            if let Err(Fault::Denied(_)) = app.bus().request(&Authenticate(digest.clone())).await {
                return;
            }
        }
    }
}

impl Access {
    /// A web page can point a name of its own at this machine, so only listed names pass. Any port will do, for tunnels.
    fn knows(&self, host: &str) -> bool {
        let name = name_of(host);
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
            plain_http: false,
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
