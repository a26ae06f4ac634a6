//! A bank that was not written for sagadesk. It takes forms, declines in a 200, sends a passing fault as a 400, and
//! tells of a deposit by webhook some time later.

use std::{
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use anyhow::Context;
use axum::{
    Form, Json, Router,
    extract::{Path, State},
    http::StatusCode,
    routing::{get, post},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use participant::Error;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::Sha256;
use sqlx::PgPool;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{card::Card, text::Text};

const SCHEMA: &str = "
    create table if not exists bank_transfers (
        order_id text primary key,
        amount bigint not null,
        state text not null,
        asked_at timestamptz not null default now(),
        is_told boolean not null default false
    )";

/// Customers take this long to pay.
const DEPOSIT: &str =
    "update bank_transfers set state = 'PAID' where state = 'WAITING' and asked_at < now() - interval '40 seconds'";

type Answer = Result<(StatusCode, Json<Value>), Error>;

pub struct Bank {
    pub address: SocketAddr,
    /// What its webhooks are signed with. New at each start.
    pub secret: String,
    pool: PgPool,
}

#[derive(Deserialize)]
struct Transfer {
    order: Text,
    amount: i64,
    account: Card,
}

impl Bank {
    /// Keeps its books in this database.
    pub async fn start(pool: PgPool, stop: &CancellationToken) -> anyhow::Result<Self> {
        sqlx::raw_sql(SCHEMA).execute(&pool).await?;
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("the bank cannot listen on loopback")?;
        let bank =
            Self { address: listener.local_addr()?, secret: format!("bank{:032x}", rand::random::<u128>()), pool };
        let routes = Router::new()
            .route("/transfers", post(ask))
            .route("/transfers/{order}", get(look_up))
            .route("/transfers/{order}/return", post(give_back))
            .with_state(bank.pool.clone());
        tokio::spawn(
            axum::serve(listener, routes).with_graceful_shutdown(stop.clone().cancelled_owned()).into_future(),
        );
        Ok(bank)
    }

    /// Takes deposits as they fall due, and tells of each until that is accepted. Never returns.
    pub async fn run(&self, client: reqwest::Client, webhook_url: String) {
        loop {
            if let Err(error) = self.tell_of_deposits(&client, &webhook_url).await {
                tracing::debug!("the bank could not tell of a deposit: {error:#}");
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn tell_of_deposits(&self, client: &reqwest::Client, url: &str) -> anyhow::Result<()> {
        sqlx::query(DEPOSIT).execute(&self.pool).await?;
        let untold = sqlx::query_scalar("select order_id from bank_transfers where state = 'PAID' and not is_told");
        let untold: Vec<String> = untold.fetch_all(&self.pool).await?;
        for order in untold {
            let body = json!({ "order": order, "state": "PAID" }).to_string();
            let mac = Hmac::<Sha256>::new_from_slice(self.secret.as_bytes())?.chain_update(&body);
            let request = client.post(url).header("x-signature", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
            request.body(body).timeout(Duration::from_secs(10)).send().await?.error_for_status()?;
            let tell = sqlx::query("update bank_transfers set is_told = true where order_id = $1");
            tell.bind(order).execute(&self.pool).await?;
        }
        Ok(())
    }
}

/// An order has one transfer, however often it is asked for.
async fn ask(State(pool): State<PgPool>, Form(Transfer { order, amount, account }): Form<Transfer>) -> Answer {
    if rand::random_bool(0.3) {
        return Ok((StatusCode::BAD_REQUEST, Json(json!({ "code": "BANK_BUSY" }))));
    }
    let state = if account == Card::Declined { "DECLINED" } else { "WAITING" };
    let insert =
        sqlx::query("insert into bank_transfers (order_id, amount, state) values ($1, $2, $3) on conflict do nothing");
    insert.bind(&order).bind(amount).bind(state).execute(&pool).await?;
    look_up(State(pool), Path(order)).await
}

async fn look_up(State(pool): State<PgPool>, Path(order): Path<Text>) -> Answer {
    let find = sqlx::query_scalar("select state from bank_transfers where order_id = $1");
    let state: Option<String> = find.bind(&order).fetch_optional(&pool).await?;
    let status = if state.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    Ok((status, Json(json!({ "order": order.0, "state": state }))))
}

/// It also shuts out a request that has yet to arrive.
async fn give_back(State(pool): State<PgPool>, Path(order): Path<Text>) -> Answer {
    let close = sqlx::query(
        "insert into bank_transfers (order_id, amount, state) values ($1, 0, 'RETURNED')
         on conflict (order_id) do update set state = 'RETURNED'",
    );
    close.bind(&order).execute(&pool).await?;
    look_up(State(pool), Path(order)).await
}
