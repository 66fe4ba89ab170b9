use anyhow::Result;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::exit::wrong_call;

const DEFAULT: &str = "warn,muster=info";

pub fn start() -> Result<()> {
    let wanted = std::env::var("MUSTER_LOG").ok().filter(|wanted| !wanted.is_empty());
    let filter: Targets = wanted.as_deref().unwrap_or(DEFAULT).parse().map_err(|error| {
        wrong_call(format!("MUSTER_LOG cannot be read ({error}): give a level such as `debug`, or `{DEFAULT}`"))
    })?;
    // Reporting a failed write would panic, if standard error is a closed pipe or on a full disk.
    let lines = fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let lines = lines.with_ansi(console::colors_enabled_stderr()).with_target(wanted.is_some());
    let subscriber = tracing_subscriber::registry().with(lines.with_filter(filter));
    #[cfg(debug_assertions)]
    let subscriber = subscriber.with(super::crash::layer());
    Ok(tracing::subscriber::set_global_default(subscriber)?)
}
