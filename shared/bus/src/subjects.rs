//! A fleet's subjects, and who may use which. After `muster.FLEET.`:
//!
//! | Subject | From | To |
//! |---|---|---|
//! | `SUBJECT`, `inbox.>`, `parcel.>` | services | services |
//! | `relayed.WORKER.SUBJECT` | the relay, for a worker | services |
//! | `worker.WORKER.SUBJECT` | that worker | services |
//! | `reply.WORKER.>`, `worker.orders.WORKER` | services | that worker |
//! | `inject.>` | injectors | services |
//! | `events.>` | services | injectors |

use std::fmt::Display;

use muster_protocol::{
    WorkerId,
    messages::{Hint, Orders},
};

use crate::Error;

/// Where NATS clients take replies by default. Only injectors do.
pub const INJECTORS_INBOX: &str = "_INBOX.";

/// All that a user may do. Neither list is empty, which NATS would read as "everything".
#[derive(Clone, PartialEq)]
pub struct Permissions {
    pub publish: Vec<String>,
    pub subscribe: Vec<String>,
}

#[derive(Clone)]
pub struct Subjects {
    prefix: String,
}

impl Subjects {
    pub fn of(fleet: &str) -> Result<Self, Error> {
        Ok(Self { prefix: format!("muster.{}.", token(fleet)?) })
    }

    pub fn full(&self, subject: impl Display) -> String {
        format!("{}{subject}", self.prefix)
    }

    pub fn short<'a>(&self, full: &'a str) -> &'a str {
        full.strip_prefix(&self.prefix).unwrap_or(full)
    }

    pub fn sent_by(&self, worker: impl Display, subject: &str) -> String {
        self.full(format_args!("worker.{worker}.{subject}"))
    }

    pub fn relayed_for(&self, worker: impl Display, subject: &str) -> String {
        self.full(format_args!("relayed.{worker}.{subject}"))
    }

    /// The worker in a subject that `sent_by` or `relayed_for` made.
    pub fn sender(&self, full: &str) -> Option<WorkerId> {
        self.short(full).split('.').nth(1)?.parse().ok()
    }

    pub fn inbox_of(&self, worker: WorkerId) -> String {
        self.full(format_args!("reply.{worker}"))
    }

    pub fn of_worker(&self, worker: WorkerId) -> Permissions {
        Permissions {
            publish: vec![self.sent_by(worker, ">")],
            subscribe: vec![format!("{}.>", self.inbox_of(worker)), self.full(orders(worker))],
        }
    }

    pub fn of_injectors(&self) -> Permissions {
        Permissions {
            publish: vec![self.full("inject.>")],
            subscribe: vec![self.full("events.>"), format!("{INJECTORS_INBOX}>")],
        }
    }
}

pub fn orders(worker: WorkerId) -> String {
    format!("{}.{worker}", Orders::SUBJECT)
}

/// Refuses text that NATS would read as a wildcard or as several tokens.
pub fn token(text: &str) -> Result<&str, Error> {
    let plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    plain.then_some(text).ok_or_else(|| Error::Token(text.into()))
}
