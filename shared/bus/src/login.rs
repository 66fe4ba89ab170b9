//! Where a NATS cluster is, and how to get in.

use async_nats::{ConnectOptions, ServerAddr};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use nkeys::KeyPair;
use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use crate::Error;

/// It is serialised to be handed to a guest: with its credentials, but never with a client certificate.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NatsLogin {
    /// Every server of one cluster. The first URL that holds a user and password, or a token, speaks for all.
    pub urls: Vec<String>,
    /// The text of a `.creds` file.
    #[serde(serialize_with = "exposed")]
    pub credentials: Option<SecretString>,
    /// The authorities to trust in place of the system's, as PEM. With this, TLS is required.
    pub ca: Option<String>,
    /// A chain and its key, as PEM.
    #[serde(skip)]
    pub client_certificate: Option<(String, SecretString)>,
}

fn exposed<S: Serializer>(secret: &Option<SecretString>, serializer: S) -> Result<S::Ok, S::Error> {
    secret.as_ref().map(ExposeSecret::expose_secret).serialize(serializer)
}

impl NatsLogin {
    /// For one server, with no more than its URL says.
    pub fn at(url: impl Into<String>) -> Self {
        Self { urls: vec![url.into()], ..Self::default() }
    }

    pub(crate) fn addresses(&self) -> Result<Vec<ServerAddr>, Error> {
        if self.urls.is_empty() {
            return Err(Error::login("login", "it names no server"));
        }
        self.urls.iter().map(|url| url.trim().parse().map_err(Error::Url)).collect()
    }

    pub(crate) fn options(&self) -> Result<ConnectOptions, Error> {
        let mut options = match self.addresses()?.iter().find_map(user_in) {
            Some((user, Some(password))) => ConnectOptions::with_user_and_password(user, password),
            Some((token, None)) => ConnectOptions::with_token(token),
            None => ConnectOptions::new(),
        };
        if let Some(credentials) = &self.credentials {
            let text = without_mark(credentials.expose_secret()).trim_end().to_owned() + "\n";
            options = options.credentials(&text).map_err(|cause| Error::login("credentials file", cause))?;
        }
        if self.requires_tls() {
            options = options.tls_client_config(self.tls()?).require_tls(true);
        }
        Ok(options)
    }

    /// The fields of a `CONNECT` that say who is there.
    pub(crate) fn proof(&self, nonce: &str) -> Result<Value, Error> {
        let mut proof = match self.addresses()?.iter().find_map(user_in) {
            Some((user, Some(password))) => json!({ "user": user, "pass": password }),
            Some((token, None)) => json!({ "auth_token": token }),
            None => json!({}),
        };
        if let Some(credentials) = &self.credentials {
            let unusable = |cause: &str| Error::login("credentials file", cause);
            // Each of the two stands between a pair of ruled lines.
            let lines: Vec<_> = without_mark(credentials.expose_secret()).lines().map(str::trim).collect();
            let is_ruled = |line: &str| line.starts_with("---");
            let mut blocks =
                lines.windows(3).filter(|near| is_ruled(near[0]) && !near[1].is_empty() && is_ruled(near[2]));
            let (jwt, seed) =
                blocks.next().zip(blocks.next_back()).ok_or_else(|| unusable("it lacks a JWT or a seed"))?;
            let signature = KeyPair::from_seed(seed[1]).and_then(|key| key.sign(nonce.as_bytes()));
            proof["jwt"] = json!(jwt[1]);
            proof["sig"] = json!(URL_SAFE_NO_PAD.encode(signature.map_err(|cause| unusable(&cause.to_string()))?));
        }
        Ok(proof)
    }

    pub(crate) fn requires_tls(&self) -> bool {
        self.ca.is_some() || self.client_certificate.is_some()
    }

    pub(crate) fn tls(&self) -> Result<ClientConfig, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.ca {
            Some(pem) => certificates("CA file", pem)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        let tls = ClientConfig::builder_with_provider(muster_trust::provider())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_root_certificates(roots);
        let Some((chain, key)) = &self.client_certificate else { return Ok(tls.with_no_client_auth()) };
        let key = PrivateKeyDer::from_pem_slice(without_mark(key.expose_secret()).as_bytes())
            .map_err(|_| Error::login("client key", "it holds no private key in PEM form"))?;
        tls.with_client_auth_cert(certificates("client certificate", chain)?, key)
            .map_err(|cause| Error::login("client certificate", cause))
    }
}

/// The client takes no credentials from a URL by itself.
fn user_in(address: &ServerAddr) -> Option<(String, Option<String>)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(address.username()?), address.password().map(decode)))
}

fn certificates(what: &'static str, pem: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(without_mark(pem).as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => Err(Error::login(what, "it holds no certificate in PEM form")),
        read => read.map_err(|cause| Error::login(what, cause)),
    }
}

/// Some editors start a file with a byte order mark.
pub fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
