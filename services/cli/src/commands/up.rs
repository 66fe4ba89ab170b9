use std::{
    io::{self, ErrorKind, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
};

use anyhow::{Result, anyhow};
use muster_config::{Config, Home};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use crate::{
    exit::{self, Exit, wrong_call},
    fleet::{
        Services,
        lock::{Holder, Lock},
        logging,
    },
    terminal::Output,
};

#[derive(clap::Args)]
pub struct Args {
    /// Last only while clients are connected. This is how the other commands start a fleet.
    #[arg(long, hide = true)]
    on_demand: bool,
}

pub async fn execute(Args { on_demand }: Args, output: Output) -> Result<Exit> {
    if on_demand {
        // Neither Ctrl-C nor the end of the first client's terminal may stop a fleet that others use.
        let _ = rustix::process::setsid();
    }
    serve(on_demand, output).await.map(|()| Exit::Success).inspect_err(|error| {
        if on_demand {
            let _ = writeln!(io::stdout(), "{}", exit::explain(error));
        }
    })
}

async fn serve(on_demand: bool, output: Output) -> Result<()> {
    logging::start()?;
    let home = Home::locate().map_err(wrong_call)?;
    let config = Config::load(&home).map_err(wrong_call)?;
    let lock = Lock::take(home.path()).await?;
    let mut holder = Holder { pid: std::process::id(), on_demand, url: None, team: None };
    lock.announce(&holder)?;
    let listener = bind(config.server.listen, &home).await?;
    let url = url_of(listener.local_addr()?);
    let (config, team) = config.with_default_team().await.map_err(wrong_call)?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut told_to_stop = async || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    let services = tokio::select! {
        services = Services::start(&home, config, listener, on_demand) => services?,
        () = told_to_stop() => return Ok(()),
    };

    if on_demand {
        let expected = services.api.expect_client();
        std::thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            drop(expected);
        });
    }
    holder = Holder { url: Some(url.clone()), team, ..holder };
    lock.announce(&holder)?;
    lock.keep_until_exit();
    tracing::info!("the fleet is up at {url} (pid {}); its home is {}", holder.pid, home.path().display());
    if let Err(error) = output.show(&holder, |_| String::new()) {
        tracing::warn!("{error}");
    }

    tokio::select! {
        () = told_to_stop() => {}
        () = services.api.deserted() => {}
        () = async {
            introduce(&services, &holder).await;
            std::future::pending().await
        } => {}
    }
    tracing::info!("stopping; unfinished work carries on from its last step next time");
    tokio::select! {
        () = services.stop() => {}
        () = told_to_stop() => tracing::warn!("stopped without waiting"),
    }
    Ok(())
}

async fn introduce(services: &Services, holder: &Holder) {
    match (&holder.team, services.team().await) {
        (Some(chosen), _) => tracing::info!("{chosen}"),
        (None, Ok(names)) if names.is_empty() => tracing::warn!("{}", muster_config::NO_TEAM),
        (None, Ok(names)) => tracing::info!("the team is {}", names.join(", ")),
        (None, Err(fault)) => tracing::warn!("{fault}"),
    }
    // An on-demand fleet has nobody to tell; `muster run` looks for itself.
    if !holder.on_demand
        && let Err(error) = muster_guard::probe().await
    {
        tracing::warn!("{error}");
    }
}

async fn bind(address: SocketAddr, home: &Home) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| {
        let setting = format!("set `listen` under [server] in {}", home.config_file().display());
        match error.kind() {
            ErrorKind::AddrInUse => {
                anyhow!(
                    "{address} is already in use: stop the program that listens there, or {setting} to another port"
                )
            }
            _ => anyhow!("could not listen on {address} ({error}): {setting} to an address such as \"127.0.0.1:7411\""),
        }
    })
}

/// Where a client on this machine reaches a listener.
fn url_of(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("http://{address}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_listener_on_every_interface_is_reached_on_loopback() {
        let urls = ["0.0.0.0:7411", "[::]:7411", "192.0.2.1:80"].map(|address| super::url_of(address.parse().unwrap()));
        assert_eq!(urls, ["http://127.0.0.1:7411", "http://[::1]:7411", "http://192.0.2.1:80"]);
    }
}
