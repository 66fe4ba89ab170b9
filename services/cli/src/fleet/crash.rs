//! For the crash tests, in debug builds only: with `MUSTER_CRASH_AT=N`, the process is killed at the Nth event whose
//! target is `durability`. Those come before and after every commit and every move of a ref.

use std::{
    fmt,
    sync::atomic::{AtomicU64, Ordering},
};

use rustix::process::{Signal, getpid, kill_process};
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::{Layer, filter::Targets, layer::Context, registry::LookupSpan};

use crate::terminal;

pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> Option<impl Layer<S>> {
    let at = std::env::var("MUSTER_CRASH_AT").ok()?.parse().ok()?;
    Some(Crash { at, seen: AtomicU64::new(0) }.with_filter(Targets::new().with_target("durability", Level::TRACE)))
}

struct Crash {
    at: u64,
    seen: AtomicU64,
}

impl<S: Subscriber> Layer<S> for Crash {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if self.seen.fetch_add(1, Ordering::SeqCst) + 1 == self.at {
            event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
                if field.name() == "message" {
                    terminal::note(format!("crashing at point {}: {value:?}", self.at));
                }
            });
            let _ = kill_process(getpid(), Signal::KILL);
        }
    }
}
