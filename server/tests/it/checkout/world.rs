//! What the stand-ins share: their books, the keys that they remember, and the calls that they hold.
//!
//! An order's number says what befalls it, such as `card-declined` or `transfer-hold_after_pay`.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use axum::{Json, http::StatusCode};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::harness::{Api, until};

pub type Answer = (StatusCode, Json<Value>);

#[derive(Clone, Default)]
pub struct World {
    pub books: Arc<Mutex<Books>>,
    /// Until it is cancelled, calls are held where their orders say, and nothing that comes later comes.
    pub released: CancellationToken,
}

#[derive(Default)]
pub struct Books {
    /// Each effect that an order has had, in order.
    pub effects: HashMap<String, Vec<&'static str>>,
    /// The answer that each idempotency key replays.
    pub answers: HashMap<String, (u16, Value)>,
    /// The orders that are being held.
    pub held: HashSet<String>,
    times: HashMap<(String, &'static str), u32>,
    pub node_url: String,
}

pub fn answer((status, body): (u16, Value)) -> Answer {
    (StatusCode::from_u16(status).unwrap(), Json(body))
}

impl World {
    pub fn effects(&self, order: &str) -> Vec<&'static str> {
        self.books.lock().effects.get(order).cloned().unwrap_or_default()
    }

    pub fn apply(&self, order: &str, effect: &'static str) {
        self.books.lock().effects.entry(order.to_owned()).or_default().push(effect);
    }

    /// Whether this is the first time that this is asked for the order.
    pub fn is_first(&self, order: &str, what: &'static str) -> bool {
        let mut books = self.books.lock();
        let times = books.times.entry((order.to_owned(), what)).or_default();
        *times += 1;
        *times == 1
    }

    pub async fn hold(&self, order: &str, point: &str) {
        if order.ends_with(&format!("hold_{point}")) {
            self.books.lock().held.insert(order.to_owned());
            self.released.cancelled().await;
        }
    }

    /// Does the work once for a key, and replays its answer whatever that was. It goes on if the caller hangs up.
    pub async fn once(
        &self,
        (order, point, key): (&str, &'static str, &str),
        work: impl FnOnce(&World, &str) -> (u16, Value) + Send + 'static,
    ) -> Answer {
        let (world, order, key) = (self.clone(), order.to_owned(), key.to_owned());
        let task = tokio::spawn(async move {
            world.hold(&order, &format!("before_{point}")).await;
            static TURN: Mutex<()> = Mutex::new(());
            let given = {
                let _turn = TURN.lock();
                let known = world.books.lock().answers.get(&key).cloned();
                let given = known.unwrap_or_else(|| work(&world, &order));
                world.books.lock().answers.insert(key, given.clone());
                given
            };
            world.hold(&order, &format!("after_{point}")).await;
            given
        });
        answer(task.await.unwrap())
    }

    /// Does something once the held calls are released.
    pub fn later<F: Future<Output = ()> + Send>(
        &self,
        order: &str,
        work: impl FnOnce(World, String) -> F + Send + 'static,
    ) {
        let (world, order) = (self.clone(), order.to_owned());
        tokio::spawn(async move {
            world.released.cancelled().await;
            work(world, order).await;
        });
    }

    /// Sends a webhook until it is accepted, and then once more.
    pub async fn notify(&self, inbound: &str, header: (&str, String), body: String) {
        for _ in 0..2 {
            loop {
                let node = Api::new(&self.books.lock().node_url.clone(), "");
                let request = node.request(reqwest::Method::POST, &format!("/inbound/{inbound}"));
                match request.header(header.0, &header.1).body(body.clone()).send().await {
                    Ok(response) if response.status() == 200 => break,
                    _ => tokio::time::sleep(Duration::from_millis(200)).await,
                }
            }
        }
    }

    pub async fn until_holding(&self, orders: usize) {
        until("the calls to be held", async || self.books.lock().held.len() == orders).await;
    }
}
