//! The claims (version 2) with which a NATS server in operator mode lets users in.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use muster_protocol::Timestamp;
use nkeys::{KeyPair, KeyPairType};
use secrecy::SecretString;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{Error, login::without_mark, subjects::Permissions};

const HEADER: &str = r#"{"typ":"JWT","alg":"ed25519-nkey"}"#;
/// A limit that is left out is zero.
const UNLIMITED: i64 = -1;

/// All that a NATS cluster of the fleet's own needs. The operator's key is not kept, so no account can be added.
pub struct Operator {
    /// For each server's configuration. It holds no secret.
    pub server_config: String,
    /// The text of the services' `.creds` file.
    pub credentials: SecretString,
    /// The public key of the fleet's account.
    pub account: String,
    /// Signs users of that account.
    pub signing_seed: SecretString,
}

impl Operator {
    pub fn generate(fleet: &str) -> Self {
        let operator = KeyPair::new_operator();
        let [system, account] = [(); 2].map(|()| KeyPair::new_account().public_key());
        let signer = Signer { key: KeyPair::new_account(), account: account.clone() };
        let limits = json!({
            "subs": UNLIMITED, "data": UNLIMITED, "payload": UNLIMITED, "conn": UNLIMITED,
            "imports": UNLIMITED, "exports": UNLIMITED, "wildcards": true,
        });
        let claim = |subject: &str, name, nats| sign(&operator, subject, name, None, nats);
        let own = claim(&operator.public_key(), "muster", json!({ "type": "operator", "system_account": system }));
        let of_system = claim(&system, "SYS", json!({ "type": "account", "limits": limits }));
        let signing_keys = [signer.key.public_key()];
        let of_fleet =
            claim(&account, fleet, json!({ "type": "account", "limits": limits, "signing_keys": signing_keys }));
        Self {
            server_config: format!(
                "operator: \"{own}\"\nsystem_account: \"{system}\"\nresolver: MEMORY\nresolver_preload: {{\n  \
                 {system}: \"{of_system}\"\n  {account}: \"{of_fleet}\"\n}}\n"
            ),
            credentials: signer.credentials("services", None, None),
            signing_seed: seed(&signer.key).into(),
            account,
        }
    }
}

/// Makes users of one account.
pub struct Signer {
    key: KeyPair,
    account: String,
}

impl Signer {
    /// The seed is the account's own, or that of one of its signing keys.
    pub fn new(seed: &str, account: &str) -> Result<Self, Error> {
        let [seed, account] = [seed, account].map(|text| without_mark(text).trim());
        let of_account = |key: &KeyPair| key.key_pair_type() == KeyPairType::Account;
        let key = KeyPair::from_seed(seed).ok().filter(of_account);
        let key = key.ok_or_else(|| Error::login("signing key", "give an account's seed, which starts with SA"))?;
        if !KeyPair::from_public_key(account).as_ref().is_ok_and(of_account) {
            return Err(Error::login("account", "give its public key, which starts with A"));
        }
        Ok(Self { key, account: account.into() })
    }

    /// The `.creds` file of a new user.
    pub fn credentials(&self, name: &str, only: Option<Permissions>, expiry: Option<Timestamp>) -> SecretString {
        let mut nats = json!({ "type": "user", "subs": UNLIMITED, "data": UNLIMITED, "payload": UNLIMITED });
        if let Some(Permissions { publish, subscribe }) = only {
            nats["pub"] = json!({ "allow": publish });
            nats["sub"] = json!({ "allow": subscribe });
        }
        if self.key.public_key() != self.account {
            nats["issuer_account"] = json!(self.account);
        }
        let user = KeyPair::new_user();
        let (jwt, seed) = (sign(&self.key, &user.public_key(), name, expiry, nats), seed(&user));
        format!(
            "-----BEGIN NATS USER JWT-----\n{jwt}\n------END NATS USER JWT------\n\n\
             -----BEGIN USER NKEY SEED-----\n{seed}\n------END USER NKEY SEED------\n"
        )
        .into()
    }
}

fn sign(issuer: &KeyPair, subject: &str, name: &str, expiry: Option<Timestamp>, mut nats: Value) -> String {
    let seconds = |time: Timestamp| time.0 / 1000;
    nats["version"] = json!(2);
    let mut claims = json!({
        "jti": Uuid::new_v4(), "iat": seconds(now()), "iss": issuer.public_key(), "sub": subject, "name": name,
        "nats": nats,
    });
    if let Some(expiry) = expiry {
        claims["exp"] = json!(seconds(expiry));
    }
    let signed = format!("{}.{}", URL_SAFE_NO_PAD.encode(HEADER), URL_SAFE_NO_PAD.encode(claims.to_string()));
    let signature = issuer.sign(signed.as_bytes()).expect("the key was made from a seed");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
}

fn seed(key: &KeyPair) -> String {
    key.seed().expect("the key was made from a seed")
}

/// By this machine's clock.
pub fn now() -> Timestamp {
    Timestamp(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}
