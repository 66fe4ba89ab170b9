//! Every message on the bus, with its subject and its reply.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// A message that one service answers. The bus puts `muster.FLEET.` before its subject.
pub trait Request: Serialize + DeserializeOwned + Send + Sync + 'static {
    const SUBJECT: &'static str;
    type Reply: Serialize + DeserializeOwned + Send + 'static;
}

/// A small message with no reply. It only speeds things up: losing it loses nothing.
pub trait Hint: Serialize + DeserializeOwned + Send + Sync + 'static {
    const SUBJECT: &'static str;
}

/// Why a request was not carried out. The text names the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("the lease has ended")]
    Stale,
    /// It may or may not have been carried out, and may work later.
    #[error("{0}")]
    Unavailable(String),
}

macro_rules! requests {
    ($($subject:literal: $request:ty => $reply:ty;)*) => {
        $(impl $crate::messages::Request for $request {
            const SUBJECT: &'static str = $subject;
            type Reply = $reply;
        })*
    };
}

mod commands;
mod queries;
mod work;

pub use commands::*;
pub use queries::*;
pub use work::*;
