//! Typed messages between supervised actors, in-process or over NATS.
//!
//! Any message may be lost, repeated or late. The bus knows nothing of what the messages mean.

mod backoff;
mod bus;
mod codec;
mod door;
mod error;
mod local;
mod managed;
mod nats;
mod responder;
mod supervisor;
mod transport;

pub use bus::Bus;
pub use error::Error;
pub use managed::ManagedNats;
pub use responder::Responder;
pub use supervisor::{Supervised, supervise};
pub use transport::Subscription;
