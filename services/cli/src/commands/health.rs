use std::time::Duration;

use anyhow::{Result, bail};
use muster_api::Client;
use muster_config::{Config, Home};
use muster_trust::local_address;
use serde_json::json;

use crate::{
    exit::{Exit, wrong_call},
    terminal::Output,
};

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// An http:// URL of `muster up`, or of `muster worker --health` [default: the configuration's `listen`]
    url: Option<String>,
}

pub async fn execute(Args { url }: Args, output: Output) -> Result<Exit> {
    let url = match url {
        Some(url) if url.starts_with("http://") => url,
        Some(_) => return Err(wrong_call("give a URL such as http://127.0.0.1:7411: /healthz needs no TLS")),
        None => {
            let config = Home::locate().and_then(|home| Config::load(&home)).map_err(wrong_call)?;
            format!("http://{}", local_address(config.server.listen))
        }
    };
    let client = Client::new(&url, "".into(), None).map_err(wrong_call)?;
    if !matches!(tokio::time::timeout(PATIENCE, client.health()).await, Ok(Ok(()))) {
        bail!("nothing healthy answers at {url}");
    }
    output.show(&json!({ "status": "ok" }), |_| "ok".into())?;
    Ok(Exit::Success)
}
