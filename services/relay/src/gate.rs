//! Keeps NATS open to exactly those whom the coordinator lists.

use std::time::Duration;

use muster_bus::{Bus, Gate, Guest};
use muster_protocol::{
    Scope,
    messages::{Access, ListAccess},
};

/// How long a NATS user may outlast its right. The coordinator refuses it at once.
const INTERVAL: Duration = Duration::from_secs(1);

/// Runs until it is dropped.
pub async fn keep_gate(bus: Bus, gate: Gate) {
    let mut was_failing = false;
    loop {
        let kept = match bus.insist(&ListAccess).await {
            Ok(access) => gate.keep_only(&guests(&access)).await.map_err(|error| error.to_string()),
            Err(fault) => Err(fault.to_string()),
        };
        if let Err(cause) = &kept
            && !was_failing
        {
            tracing::warn!("the users of NATS are out of date: {cause}; trying until it works");
        }
        was_failing = kept.is_err();
        tokio::time::sleep(INTERVAL).await;
    }
}

fn guests(Access { now, tokens, enrolments }: &Access) -> Vec<Guest> {
    let injectors = tokens.iter().filter(|token| token.scope == Scope::Inject && !token.has_expired(*now));
    let injectors = injectors.map(|token| Guest::Injector(token.id, token.expires_at));
    enrolments.iter().map(|enrolment| Guest::Worker(enrolment.id)).chain(injectors).collect()
}
