//! The demo shop: orders, payments, inventory and shipping, each an HTTP service with a database of its own, and a
//! back office for making trouble. It knows sagadesk only through the HTTP API and webhooks, as any team's services would.

mod bank;
mod calls;
mod card;
mod checkout;
mod config;
mod database;
mod desk;
mod health;
mod office;
mod services;
mod sinks;
mod subscriptions;
mod text;
mod trickle;

use std::sync::Arc;

use sqlx::postgres::PgConnectOptions;
use tokio_util::sync::CancellationToken;

use crate::{bank::Bank, desk::Desk, services::Services, sinks::Sinks};

/// The shop's flows, as (file name, YAML).
pub const FLOWS: &[(&str, &str)] = &[
    ("order.yaml", include_str!("../flows/order.yaml")),
    ("basket.yaml", include_str!("../flows/basket.yaml")),
    ("preorder.yaml", include_str!("../flows/preorder.yaml")),
    ("goodwill.yaml", include_str!("../flows/goodwill.yaml")),
    ("transfer.yaml", include_str!("../flows/transfer.yaml")),
];

pub struct Shop {
    services: Arc<Services>,
    sinks: Arc<Sinks>,
    bank: Bank,
    client: reqwest::Client,
    stop: CancellationToken,
}

impl Shop {
    /// Creates the databases `shop_orders`, `shop_payments`, `shop_inventory` and `shop_shipping` on `server` if they
    /// are missing, and starts the services on free loopback ports. Everything runs until `stop` is cancelled.
    pub async fn open(server: PgConnectOptions, stop: CancellationToken) -> anyhow::Result<Shop> {
        Self::open_as("shop", server, stop).await
    }

    /// As [`Shop::open`], with `name` in place of `shop` in the databases' names, so that shops can share a server.
    pub async fn open_as(name: &str, server: PgConnectOptions, stop: CancellationToken) -> anyhow::Result<Shop> {
        // This fails only when a provider is installed already.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, and this client speaks plain HTTP")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().build()?;
        let services = Arc::new(Services::start(name, &server, &stop).await?);
        sqlx::raw_sql(subscriptions::SCHEMA).execute(&services.payments.pool).await?;
        let sinks = Sinks::start(services.clone(), &stop).await?;
        let bank = Bank::start(services.payments.pool.clone(), &stop).await?;
        Ok(Shop { services, sinks, bank, client, stop })
    }

    /// The text of a `sagadesk.yaml` for this shop. It expects [`FLOWS`] in a folder `flows` beside it.
    pub fn config(&self) -> String {
        config::write(&self.services, &self.sinks, &self.bank)
    }

    /// Starts sending orders to the desk at `desk_url`, and returns the back office, to be mounted at `/shop` there.
    pub fn trade(self, desk_url: String, token: String) -> axum::Router {
        let desk = Desk::new(self.client.clone(), &desk_url, token);
        let deposits = async move { self.bank.run(self.client, format!("{desk_url}/inbound/deposits")).await };
        let orders = trickle::run(self.services.clone(), self.sinks.clone(), desk.clone());
        let others =
            (sinks::returns::trickle(self.services.clone()), subscriptions::run(self.services.payments.pool.clone()));
        let services = self.services.clone();
        tokio::spawn(self.stop.run_until_cancelled_owned(async move {
            tokio::join!(orders, others.0, others.1, deposits, services.sweep_holds())
        }));
        office::routes(self.services, self.sinks, desk)
    }
}
