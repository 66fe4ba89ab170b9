//! The fleet's certificate authority. Its certificates do not expire, so no machine's clock matters.

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use crate::{Error, Pin, SERVER_NAME, provider};

pub struct Authority {
    certificate: CertificateDer<'static>,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    /// A certificate and its key, as PEM. They share a file so that they are made in one step.
    pub fn generate() -> Result<String, Error> {
        let key = KeyPair::generate()?;
        Ok(own_params().self_signed(&key)?.pem() + &key.serialize_pem())
    }

    pub fn parse(pem: &str) -> Result<Self, Box<dyn std::error::Error>> {
        let certificate = CertificateDer::from_pem_slice(pem.as_bytes())?;
        let key = KeyPair::try_from(&PrivateKeyDer::from_pem_slice(pem.as_bytes())?)?;
        Ok(Self { certificate, issuer: Issuer::new(own_params(), key) })
    }

    pub fn pin(&self) -> Pin {
        Pin::of(&self.certificate)
    }

    pub fn pem(&self) -> String {
        let unix = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        pem::encode_config(&pem::Pem::new("CERTIFICATE", self.certificate.to_vec()), unix)
    }

    /// Good for clients too, since the servers of a cluster show theirs to each other.
    pub fn issue(&self, names: Vec<String>) -> Result<(Certificate, KeyPair), Error> {
        let mut params = CertificateParams::new(names)?;
        params.distinguished_name.push(DnType::CommonName, "Muster server");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok((params.signed_by(&key, &self.issuer)?, key))
    }

    /// The chain ends with the authority's own certificate, of which a client has only the digest.
    pub fn server_tls(&self) -> Result<ServerConfig, Error> {
        let (certificate, key) = self.issue(vec![SERVER_NAME.into()])?;
        Ok(ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into(), self.certificate.clone()], key.into())?)
    }
}

/// Authorities that exist have this name, and what they issue must give it: it can never change.
fn own_params() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Muster fleet authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}
