use std::sync::{Arc, Mutex};

use axum::{
    Router,
    extract::{Path, State},
    http::HeaderMap,
    routing::post,
};
use participant::{Call, Error, Reply, StatusCode};
use serde_json::Value;
use sqlx::{Connection, PgConnection, PgPool, postgres::PgPoolOptions};
use tokio::{net::TcpListener, sync::watch};

use super::{PATIENCE, database::TestDatabase};

pub const STEPS: [&str; 4] = ["order", "payment", "reserve", "ship"];

pub const FLOW: &str = "name: order
search: [email]
steps:
  - { name: order, run: POST shop/order, undo: POST shop/undo-order, timeout: 5m }
  - { name: payment, run: POST shop/payment, undo: POST shop/undo-payment, timeout: 5m }
  - { name: reserve, run: POST shop/reserve, undo: POST shop/undo-reserve, timeout: 5m }
  - { name: ship, run: POST shop/ship, timeout: 5m, on_refusal: fix, retry: { first: 1h, max: 1h } }
";

/// The calls of [`FLOW`], written on `participant`. The payload steers them, by naming a call under:
///
/// - `refuse`: it is refused with 422.
/// - `hold_before`, `hold_after`: it waits for [`Services::release`], before or after its effect is committed.
pub struct Services {
    pub url: String,
    shared: Arc<Shared>,
    database: TestDatabase,
}

struct Shared {
    pool: PgPool,
    received: Mutex<Vec<Received>>,
    held: watch::Sender<usize>,
    is_released: watch::Sender<bool>,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub name: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Services {
    pub async fn start() -> Self {
        // Nothing is unique, so an effect that happened twice shows as two rows.
        Self::on_tables("create table effects (id serial, workflow text, name text)").await
    }

    /// On a database that these statements have set up. They must make the table `effects`.
    pub async fn on_tables(statements: &'static str) -> Self {
        let database = TestDatabase::create().await;
        sqlx::raw_sql(statements).execute(&mut PgConnection::connect(&database.url).await.unwrap()).await.unwrap();
        let pool = PgPoolOptions::new().max_connections(4).acquire_timeout(PATIENCE);
        let pool = pool.connect(&database.url).await.unwrap();
        participant::install(&pool).await.unwrap();
        let (held, is_released) = (watch::Sender::new(0), watch::Sender::new(false));
        let shared = Arc::new(Shared { pool, received: Mutex::default(), held, is_released });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new().route("/{name}", post(receive)).with_state(shared.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { url, shared, database }
    }

    pub fn database_url(&self) -> &str {
        &self.database.url
    }

    pub fn received(&self) -> Vec<Received> {
        self.shared.received.lock().unwrap().clone()
    }

    /// The names of the calls received, repeats included.
    pub fn calls(&self) -> Vec<String> {
        self.received().into_iter().map(|call| call.name).collect()
    }

    /// The names of the calls that had an effect for this workflow, in order.
    pub async fn effects(&self, workflow: &Value) -> Vec<String> {
        let query = sqlx::query_scalar("select name from effects where workflow = $1 order by id");
        query.bind(workflow["id"].as_str()).fetch_all(&self.shared.pool).await.unwrap()
    }

    pub async fn until_holding(&self, calls: usize) {
        let mut held = self.shared.held.subscribe();
        tokio::time::timeout(PATIENCE, held.wait_for(|held| *held >= calls)).await.expect("calls arrive").unwrap();
    }

    /// Lets the held calls go on, and holds no more.
    pub fn release(&self) {
        self.shared.is_released.send_replace(true);
    }
}

impl Shared {
    async fn hold_if(&self, is_held: bool) {
        if is_held {
            self.held.send_modify(|held| *held += 1);
            self.is_released.subscribe().wait_for(|is_released| *is_released).await.unwrap();
        }
    }
}

async fn receive(
    State(shared): State<Arc<Shared>>,
    Path(name): Path<String>,
    headers: HeaderMap,
    call: Call,
) -> Result<Reply, Error> {
    let payload: Value = call.json()?;
    let workflow = headers["sagadesk-workflow"].to_str().unwrap().to_owned();
    let body = String::from_utf8(call.body().to_vec()).unwrap();
    shared.received.lock().unwrap().push(Received { name: name.clone(), headers, body });

    shared.hold_if(payload["hold_before"] == name).await;
    let effect = async |db: &mut PgConnection| {
        let insert = sqlx::query("insert into effects (workflow, name) values ($1, $2)");
        insert.bind(&workflow).bind(&name).execute(db).await?;
        Ok(Reply::empty(if payload["refuse"] == name { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK }))
    };
    let mut db = shared.pool.acquire().await?;
    let reply =
        if name.starts_with("undo-") { call.undo(&mut db, effect).await } else { call.once(&mut db, effect).await };
    drop(db);
    shared.hold_if(payload["hold_after"] == name).await;
    reply
}
