//! A provider's server: its address, its key and the connections to it.

use std::{sync::OnceLock, time::Duration};

use muster_http::root_cause;
use muster_protocol::Provider;
use reqwest::{
    Client, Response, Url,
    header::{CONTENT_TYPE, HeaderValue, SERVER},
};
use secrecy::ExposeSecret;
use tokio::time::timeout;

use crate::{Error, Prompt, protocols::Protocol};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Endpoint {
    pub name: String,
    pub provider: Provider,
    pooled: OnceLock<Result<Client, Error>>,
    /// Takes over for llama.cpp, which promises to keep a connection and closes it just after the stream. The next
    /// call would be lost on it, and counted as spent.
    unpooled: OnceLock<Result<Client, Error>>,
}

impl Endpoint {
    pub fn new(name: String, provider: Provider) -> Self {
        Self { name, provider, pooled: OnceLock::new(), unpooled: OnceLock::new() }
    }

    pub fn base_url(&self) -> Result<Url, Error> {
        let url = Url::parse(&self.provider.base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| Error::fatal("base_url is not an HTTP address. Write it like http://127.0.0.1:8080/v1"))
    }

    /// Returns once the headers have come.
    pub async fn post(&self, url: &Url, protocol: &dyn Protocol, prompt: &Prompt<'_>) -> Result<Response, Error> {
        let patience = self.provider.idle_timeout;
        let key = self.key()?;
        let body = protocol.body(prompt).map_err(|error| Error::fatal(format!("the request is not JSON: {error}")))?;
        let http = self.unpooled.get().unwrap_or_else(|| self.pooled.get_or_init(|| client(url, patience, usize::MAX)));
        let http = http.as_ref().map_err(Error::clone)?;
        let request = http.post(url.clone()).header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let sent = timeout(patience, protocol.headers(request, key).body(body).send()).await;
        let response = sent.map_err(|_| Error::silent(patience))?.map_err(|error| {
            let (origin, cause) = (url.origin().ascii_serialization(), root_cause(&error));
            if error.is_connect() {
                Error::passing(format!("cannot connect to {origin}: {cause}. Check base_url and that the server is up"))
            } else {
                Error::passing(format!("the connection to {origin} broke: {cause}. Try again")).billed()
            }
        })?;
        if response.headers().get(SERVER).is_some_and(|server| server == "llama.cpp") {
            self.unpooled.get_or_init(|| client(url, patience, 0));
        }
        Ok(response)
    }

    /// Says whose error this is.
    pub fn sign(&self, model: &str, error: Error) -> Error {
        Error { message: format!("{}/{model}: {}", self.name, error.message), ..error }
    }

    fn key(&self) -> Result<Option<&str>, Error> {
        let variable = key_variable(&self.provider);
        match key(&self.provider) {
            None if self.provider.api_key_env.is_some() => {
                Err(Error::fatal(format!("{variable} is not set. Set it to the API key and start Muster again")))
            }
            Some(key) if key.contains(|c: char| !c.is_ascii() || c.is_ascii_control()) => Err(Error::fatal(format!(
                "{variable} holds characters that no API key has. Set it to the key alone and start Muster again"
            ))),
            key => Ok(key),
        }
    }
}

/// A key that was pasted or read from a file often ends in a line break.
pub fn key(provider: &Provider) -> Option<&str> {
    provider.api_key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty())
}

pub fn key_variable(provider: &Provider) -> &str {
    provider.api_key_env.as_deref().unwrap_or("the variable that api_key_env names")
}

/// `Url::join` would drop the base's `/v1`.
pub fn join(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

fn client(url: &Url, patience: Duration, idle_connections: usize) -> Result<Client, Error> {
    let builder = muster_http::client_for(url)
        .user_agent(concat!("muster/", env!("CARGO_PKG_VERSION")))
        .pool_max_idle_per_host(idle_connections)
        // Shorter than the wait for headers, so that a failed connect is never taken for a served request.
        .connect_timeout(CONNECT_TIMEOUT.min(patience / 2));
    builder.build().map_err(|error| {
        Error::fatal(format!("cannot set up TLS: {}. Install the system's CA certificates", root_cause(&error)))
    })
}
