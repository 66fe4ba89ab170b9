//! NATS logins for those outside the fleet's services, each limited to its own subjects.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use muster_protocol::{Timestamp, TokenId, WorkerId};
use muster_trust::Key;

use crate::{
    Error, ManagedNats, NatsLogin,
    jwt::{self, Signer},
    subjects::{Permissions, Subjects},
    users::Users,
};

/// A signed login cannot be taken back, so a worker has to keep asking for another.
const WORKER_LOGIN: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guest {
    Worker(WorkerId),
    /// With its token's expiry.
    Injector(TokenId, Option<Timestamp>),
}

impl Guest {
    fn name(self) -> String {
        match self {
            Self::Worker(id) => format!("worker-{id}"),
            Self::Injector(id, _) => format!("injector-{id}"),
        }
    }

    fn permissions(self, subjects: &Subjects) -> Permissions {
        match self {
            Self::Worker(id) => subjects.of_worker(id),
            Self::Injector(..) => subjects.of_injectors(),
        }
    }

    fn expiry(self) -> Option<Timestamp> {
        match self {
            Self::Worker(_) => Some(jwt::now() + WORKER_LOGIN),
            Self::Injector(_, expiry) => expiry,
        }
    }

    fn user(self, key: &Key, subjects: &Subjects) -> (String, (String, Permissions)) {
        let password = key.derive(&format!("NATS password of {}", self.name()));
        (self.name(), (password, self.permissions(subjects)))
    }
}

#[derive(Clone)]
pub struct Gate(Arc<Mode>);

enum Mode {
    Managed { users: Users, key: Key, subjects: Subjects },
    Signed { cluster: NatsLogin, signer: Box<Signer>, subjects: Subjects },
    Closed(String),
}

impl Gate {
    /// Keeps guests as users in the server's configuration. The key gives each the same password after a restart.
    pub fn managed(nats: &ManagedNats, key: Key, fleet: &str) -> Result<Self, Error> {
        Ok(Self(Arc::new(Mode::Managed { users: nats.users.clone(), key, subjects: Subjects::of(fleet)? })))
    }

    /// Signs users of an account on a cluster in operator mode. Guests get `urls` without any user or password.
    pub fn signed(
        urls: Vec<String>,
        ca: Option<String>,
        signing_seed: &str,
        account: &str,
        fleet: &str,
    ) -> Result<Self, Error> {
        let addresses = NatsLogin { urls, ..NatsLogin::default() }.addresses()?;
        let bare = addresses.into_iter().map(|address| {
            let (port, url) = (address.port(), address.into_inner());
            format!("{}://{}:{port}", url.scheme(), url.host_str().unwrap_or_default())
        });
        let cluster = NatsLogin { urls: bare.collect(), ca, ..NatsLogin::default() };
        let (signer, subjects) = (Signer::new(signing_seed, account)?.into(), Subjects::of(fleet)?);
        Ok(Self(Arc::new(Mode::Signed { cluster, signer, subjects })))
    }

    /// Refuses everyone with `Error::Closed(reason)`.
    pub fn closed(reason: impl Into<String>) -> Self {
        Self(Arc::new(Mode::Closed(reason.into())))
    }

    /// Returns once the login works.
    pub async fn admit(&self, guest: Guest) -> Result<NatsLogin, Error> {
        match &*self.0 {
            Mode::Managed { users, key, subjects } => {
                let (name, user) = guest.user(key, subjects);
                let login = NatsLogin::at(format!("nats://{name}:{}@{}", user.0, users.address));
                users.change(|guests| drop(guests.insert(name, user))).await?;
                Ok(login)
            }
            Mode::Signed { cluster, signer, subjects } => {
                let credentials = signer.credentials(&guest.name(), Some(guest.permissions(subjects)), guest.expiry());
                Ok(NatsLogin { credentials: Some(credentials), ..cluster.clone() })
            }
            Mode::Closed(reason) => Err(Error::Closed(reason.clone())),
        }
    }

    /// Makes the managed server's guests exactly these, less any that have expired, and disconnects all others.
    /// Signed logins end only by expiring.
    pub async fn keep_only(&self, guests: &[Guest]) -> Result<(), Error> {
        let Mode::Managed { users, key, subjects } = &*self.0 else { return Ok(()) };
        let current = guests.iter().filter(|guest| guest.expiry().is_none_or(|end| end > jwt::now()));
        let wanted = current.map(|guest| guest.user(key, subjects)).collect();
        users.change(|guests| *guests = wanted).await
    }

    /// The managed server's address, which workers reach through the relay.
    pub fn tunnel(&self) -> Option<SocketAddr> {
        match &*self.0 {
            Mode::Managed { users, .. } => Some(users.address),
            Mode::Signed { .. } | Mode::Closed(_) => None,
        }
    }
}
