//! The fleet's process: running it, finding it, and starting it on demand.

#[cfg(debug_assertions)]
mod crash;
pub mod lock;
pub mod logging;
mod services;
mod session;
mod starter;

pub use services::Services;
pub use session::Session;
pub use starter::Launch;
