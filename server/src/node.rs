//! Serving HTTP for an engine, from binding the port to a graceful stop.

use std::{net::SocketAddr, time::Duration};

use anyhow::anyhow;
use axum::Router;
use engine::Engine;
use tokio::net::TcpListener;

use crate::{connections, signals::Signals};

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

    /// Serves in the background, until the engine stops.
    pub fn serve_beside(self, router: Router, engine: Engine) {
        tokio::spawn(connections::serve(self.listener, router, engine));
    }

    /// Serves until a signal, then stops the engine. A second signal ends the wait for requests and calls.
    pub async fn serve(self, router: Router, engine: Engine, mut signals: Signals) {
        let server = tokio::spawn(connections::serve(self.listener, router, engine.clone()));

        signals.next().await;
        tracing::info!("stopping once the calls in flight are answered");
        engine.begin_shutdown();
        let graceful = async {
            if tokio::time::timeout(DRAIN, server).await.is_err() {
                tracing::warn!("stopping with requests unanswered");
            }
            engine.shutdown().await;
        };
        if signals.unless_stopped(graceful).await.is_none() {
            tracing::warn!("stopping at once; calls in flight will be sent again under their keys");
        }
    }
}
