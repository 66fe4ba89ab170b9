use std::{io, net::SocketAddr, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} cannot be part of a subject: use only letters, digits, - and _")]
    Token(String),
    #[error("the NATS URL cannot be read ({0}): write it as nats://USER:PASSWORD@HOST:PORT")]
    Url(io::Error),
    #[error("the NATS {what} cannot be used: {cause}")]
    Login { what: &'static str, cause: String },
    #[error("cannot connect to NATS at {server}: {cause}. Check that it is running, and the login and certificates")]
    Connect { server: String, cause: async_nats::ConnectError },
    #[error("cannot subscribe to {subject}: {cause}")]
    Subscribe { subject: String, cause: String },
    #[error(
        "nats-server is not on the PATH: install it (`apt install nats-server`, `brew install nats-server`), or \
         remove `nats = \"managed\"` from muster.toml"
    )]
    NoServer,
    #[error(
        "nats-server cannot listen on {listen}: {cause}. Stop what is using that address, or set another as \
         `nats_listen` under [server] in muster.toml"
    )]
    Listen { listen: SocketAddr, cause: io::Error },
    #[error("cannot write nats-server's configuration in {}: {cause}", folder.display())]
    Configure { folder: PathBuf, cause: io::Error },
    #[error("nats-server did not start: {0}")]
    Server(String),
    #[error("nats-server did not take its new users: {0}")]
    Reload(String),
    /// Why the gate lets nobody in.
    #[error("{0}")]
    Closed(String),
    #[error("a worker cannot subscribe to {0}: it hears only its own orders")]
    NotForWorkers(String),
    /// What an actor's first start failed with.
    #[error(transparent)]
    Start(ractor::ActorProcessingErr),
}

impl Error {
    pub(crate) fn login(what: &'static str, cause: impl ToString) -> Self {
        Self::Login { what, cause: cause.to_string() }
    }
}
