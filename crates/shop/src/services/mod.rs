//! The four services. No table is unique by order, so an effect that happened twice would show as two rows.

pub mod inventory;
mod orders;
pub mod payments;
pub mod shipping;

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Context;
use axum::{Router, middleware::from_fn_with_state};
use sqlx::{PgPool, postgres::PgConnectOptions};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;

use crate::{
    calls, database,
    health::{self, Health},
};

pub struct Services {
    pub orders: Service,
    pub payments: Service,
    pub inventory: Service,
    pub shipping: Service,
}

impl Services {
    pub async fn start(shop: &str, server: &PgConnectOptions, stop: &CancellationToken) -> anyhow::Result<Self> {
        let start = |blueprint| Service::start(blueprint, shop, server, stop);
        Ok(Self {
            orders: start(orders::BLUEPRINT).await?,
            payments: start(payments::BLUEPRINT).await?,
            inventory: start(inventory::BLUEPRINT).await?,
            shipping: start(shipping::BLUEPRINT).await?,
        })
    }

    /// Frees the holds that nobody came back for.
    pub async fn sweep_holds(&self) {
        loop {
            let sweep = async {
                let (mut stock, mut cards) =
                    (self.inventory.pool.acquire().await?, self.payments.pool.acquire().await?);
                participant::sweep(&mut stock, inventory::HOLD, async |db, key| inventory::put_back(db, &key).await)
                    .await?;
                participant::sweep(&mut cards, payments::HOLD, async |db, key| payments::lift_hold(db, &key).await)
                    .await
            };
            if let Err(error) = sweep.await {
                tracing::warn!(%error, "the shop could not sweep its holds");
            }
            tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        }
    }

    pub fn all(&self) -> [&Service; 4] {
        [&self.orders, &self.payments, &self.inventory, &self.shipping]
    }
}

struct Blueprint {
    name: &'static str,
    schema: &'static str,
    routes: fn() -> Router<PgPool>,
    /// Selects the [`Record`]s of the order `$1`.
    records: &'static str,
}

pub struct Service {
    pub name: &'static str,
    pub address: SocketAddr,
    pub pool: PgPool,
    pub health: watch::Sender<Health>,
    records: &'static str,
}

/// One row that a service holds for an order.
#[derive(sqlx::FromRow)]
pub struct Record {
    pub id: String,
    pub state: String,
    pub detail: String,
}

impl Service {
    async fn start(
        Blueprint { name, schema, routes, records }: Blueprint,
        shop: &str,
        server: &PgConnectOptions,
        stop: &CancellationToken,
    ) -> anyhow::Result<Self> {
        let database = format!("{shop}_{name}");
        let pool = database::open(server, &database, schema).await;
        let pool = pool.with_context(|| format!("cannot open the shop's database {database}"))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.with_context(|| format!("the shop's {name} service cannot listen on loopback"))?;
        let service =
            Self { name, address: listener.local_addr()?, pool, health: watch::Sender::new(Health::Up), records };

        let routes = routes()
            .route_layer(from_fn_with_state((service.health.subscribe(), service.pool.clone()), health::apply))
            .route_layer(from_fn_with_state(service.pool.clone(), calls::record))
            .with_state(service.pool.clone());
        tokio::spawn(
            axum::serve(listener, routes).with_graceful_shutdown(stop.clone().cancelled_owned()).into_future(),
        );
        Ok(service)
    }

    pub async fn records(&self, order_id: &str) -> sqlx::Result<Vec<Record>> {
        sqlx::query_as(self.records).bind(order_id).fetch_all(&self.pool).await
    }
}
