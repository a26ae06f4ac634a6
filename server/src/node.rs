//! Serving HTTP for an engine, from binding the port through reloads to a graceful stop.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::anyhow;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    connections,
    generation::{self, Generation, Routes},
    signals::{Asked, Signals},
};

pub const USUAL_ADDRESS: &str = "127.0.0.1:8080";

/// How long a shutdown waits for the requests being answered.
const DRAIN: Duration = Duration::from_secs(5);

/// `option` is the one that gave the address.
pub async fn resolve(option: &str, address: &str) -> anyhow::Result<Vec<SocketAddr>> {
    let wrong = |error| anyhow!("{option} {address}: {error}.\nWrite a host and a port, such as {USUAL_ADDRESS}.");
    Ok(tokio::net::lookup_host(address).await.map_err(wrong)?.collect())
}

pub struct Port {
    listener: TcpListener,
    pub address: SocketAddr,
}

impl Port {
    /// Binds the first of these addresses that is free.
    pub async fn bind(option: &str, addresses: &[SocketAddr]) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(addresses).await.map_err(|error| {
            let addresses: Vec<String> = addresses.iter().map(ToString::to_string).collect();
            anyhow!("Cannot listen on {}: {error}.\nChoose another address with {option}.", addresses.join(" or "))
        })?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    /// An address that a browser on this machine can open.
    pub fn url(&self) -> String {
        match self.address {
            address if address.ip().is_unspecified() => format!("http://localhost:{}", address.port()),
            address => format!("http://{address}"),
        }
    }
}

/// The ports of a node.
pub struct Ports {
    pub console: Port,
    pub metrics: Option<Port>,
}

impl Ports {
    /// Serves until a signal, then stops the engine. A second signal ends the wait for requests and calls. `reload`
    /// gives the generation to go on with after a SIGHUP.
    pub async fn serve(
        self,
        first: Arc<Generation>,
        mut signals: Signals,
        reload: impl AsyncFn() -> anyhow::Result<Arc<Generation>>,
    ) -> anyhow::Result<()> {
        let (current, stopping, retiring) = (watch::Sender::new(first), CancellationToken::new(), TaskTracker::new());
        let serve = |port: Port, routes: Routes| {
            let router = generation::router(current.subscribe(), routes);
            tokio::spawn(connections::serve(port.listener, router, stopping.clone()))
        };
        let (server, _metrics) =
            (serve(self.console, Routes::Console), self.metrics.map(|it| serve(it, Routes::Metrics)));

        let engine = loop {
            let engine = current.borrow().engine.clone();
            tokio::select! {
                error = engine.until_outdated() => return Err(error.into()),
                asked = signals.next() => if let Asked::Stop = asked { break engine },
            }
            match signals.unless_stopped(reload()).await {
                Some(Ok(next)) => {
                    retiring.spawn(current.send_replace(next).retire(stopping.clone()));
                    note_reload(Ok(()));
                }
                Some(Err(error)) => note_reload(Err(error)),
                None => break engine,
            }
        };
        tracing::info!("stopping once the calls in flight are answered");
        stopping.cancel();
        engine.begin_shutdown();
        retiring.close();
        let graceful = async {
            if tokio::time::timeout(DRAIN, server).await.is_err() {
                tracing::warn!("stopping with requests unanswered");
            }
            tokio::join!(engine.shutdown(), retiring.wait());
        };
        if signals.unless_stopped(graceful).await.is_none() {
            tracing::warn!("stopping at once; calls in flight will be sent again under their keys");
        }
        Ok(())
    }
}

/// Says how a reload went, in the log and in a gauge.
pub fn note_reload(result: anyhow::Result<()>) {
    metrics::gauge!("sagadesk_reload_failed").set(u8::from(result.is_err()));
    match result {
        Ok(()) => tracing::info!("reloaded the configuration and the flows"),
        Err(error) => {
            let error = format!("{error:#}").replace('\n', " ");
            tracing::error!(error, "the reload was refused, and nothing has changed");
        }
    }
}
