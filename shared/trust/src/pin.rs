//! Trusting one authority, known only by its digest.

use std::{error::Error as StdError, fmt, io, sync::Arc};

use ring::digest::{SHA256, digest};
use rustls::{
    ClientConfig, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};

use crate::{SERVER_NAME, provider};

/// The SHA-256 of an authority's certificate. Displays in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin(pub(crate) [u8; 32]);

impl Pin {
    pub(crate) fn of(certificate: &CertificateDer) -> Self {
        Self(digest(&SHA256, certificate).as_ref().try_into().expect("SHA-256 gives 32 bytes"))
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the server's certificate is not from the fleet that made this token. Check the URL, and that no proxy ends TLS \
     on the way; or get a new token from that fleet"
)]
pub struct WrongPin;

impl WrongPin {
    /// Whether this is why a connection failed.
    pub fn caused(error: &(dyn StdError + 'static)) -> bool {
        // Neither of these errors gives what it wraps as its source.
        if let Some(Error::Other(OtherError(inner))) = error.downcast_ref() {
            return inner.is::<Self>();
        }
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(inner) => Self::caused(inner),
            None => error.source().is_some_and(Self::caused),
        }
    }
}

/// Accepts only the pinned fleet, whatever host it is reached at.
pub fn pinned_tls(pin: &Pin) -> ClientConfig {
    let provider = provider();
    let verifier = Pinned { pin: *pin, algorithms: provider.signature_verification_algorithms };
    ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth()
}

#[derive(Debug)]
struct Pinned {
    pin: Pin,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        _host: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let authority = chain.iter().find(|certificate| Pin::of(certificate) == self.pin);
        let mut roots = RootCertStore::empty();
        roots.add(authority.ok_or_else(|| OtherError(Arc::new(WrongPin)))?.clone())?;
        let leaf = ParsedCertificate::try_from(leaf)?;
        verify_server_cert_signed_by_trust_anchor(&leaf, &roots, &[], now, self.algorithms.all)?;
        verify_server_name(&leaf, &SERVER_NAME.try_into().expect("it is a host name"))?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
