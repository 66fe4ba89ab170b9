//! Systems with no sandbox, where every command is refused. On Linux, `linux/mod.rs` takes this file's place.

use std::{
    env::consts::{ARCH, OS},
    time::Duration,
};

use crate::{Error, Finished, Sandbox};

pub fn become_launcher_if_asked() {}

pub async fn run(_: &Sandbox, _: &str, _: Duration) -> Result<Finished, Error> {
    Err(Error::Unavailable(format!("Muster has none for {OS} on {ARCH}")))
}
