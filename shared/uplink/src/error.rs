use std::{io, path::PathBuf};

/// Why a worker cannot join.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not the URL of a fleet: write it as https://HOST:PORT")]
    Url(String),
    #[error(
        "this worker has not joined yet, and has no join token: make one with `muster token create NAME --scope join`, \
         and put it in MUSTER_JOIN_TOKEN"
    )]
    NoToken,
    #[error(
        "the token pins no certificate authority, so it is not sent past this machine to {0}: make one with \
         `muster token create NAME --scope join`"
    )]
    Unpinned(String),
    #[error("the fleet refused this worker: {0}")]
    Denied(String),
    #[error("cannot join: {0}")]
    Refused(String),
    #[error("cannot keep this worker's credential in {}: {cause}. Check its permissions, or remove it", path.display())]
    Credential { path: PathBuf, cause: io::Error },
    #[error("cannot make an HTTP client: {0}")]
    Client(#[from] reqwest::Error),
    #[error(transparent)]
    Bus(#[from] muster_bus::Error),
}
