//! The load. Each order is sent until it is acknowledged, as a checkout would send it, and some are then cancelled.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use rand::{RngExt, rngs::StdRng};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::Client;

const PLENTY: i64 = 1_000_000_000;
/// The last soon runs out.
pub const STOCK: [(&str, i64); 5] =
    [("MUG", PLENTY), ("KETTLE", PLENTY), ("NOTEBOOK", PLENTY), ("TOWEL", PLENTY), ("LAMP", 10)];
pub const POSTCODE: &str = "04524";
/// More lamps than there ever are. Nobody mends such an order, so its time to fix runs out.
pub const TOO_MANY: i64 = 11;
const AT_ONCE: usize = 64;

#[derive(Clone)]
pub struct Order {
    pub key: String,
    pub flow: &'static str,
    pub total: i64,
    quantity: i64,
    sku: &'static str,
    card: &'static str,
    postcode: &'static str,
    is_regretted: bool,
}

pub struct Customers {
    pub orders: Vec<Order>,
    /// The keys of those whose cancellation was acknowledged.
    pub cancelled: parking_lot::Mutex<Vec<String>>,
    sent: AtomicUsize,
    /// How many may have been sent before the next fault.
    pub allowed: tokio::sync::watch::Sender<usize>,
}

impl Order {
    fn new(number: usize, random: &mut StdRng) -> Self {
        let usual = Self {
            key: format!("ORD-{number}"),
            flow: match random.random_range(0..8) {
                0 => "preorder",
                1..4 => "basket",
                _ => "order",
            },
            total: random.random_range(1_000..100_000),
            quantity: random.random_range(1..=3),
            sku: STOCK[random.random_range(..4_usize)].0,
            card: "valid",
            postcode: POSTCODE,
            is_regretted: random.random_ratio(1, 20),
        };
        match random.random_range(0..1000) {
            0..30 => Self { card: "declined", ..usual },
            30..60 => Self { card: "stolen", ..usual },
            60..70 => Self { postcode: "00000", ..usual },
            70..80 => Self { sku: "LAMP", ..usual },
            80 => Self { card: "stolen-no-refunds", ..usual },
            81..91 => Self { sku: "LAMP", quantity: TOO_MANY, ..usual },
            _ => usual,
        }
    }

    /// Each SKU and its quantity. No two quantities are alike, so that each reservation shows which line it is for.
    pub fn lines(&self) -> Vec<(&'static str, i64)> {
        let others = [(STOCK[1].0, 20), (STOCK[2].0, 30)].into_iter().filter(|_| self.flow == "basket");
        others.chain([(self.sku, self.quantity)]).collect()
    }

    fn start(&self) -> Value {
        let lines: Vec<Value> =
            self.lines().iter().map(|(sku, quantity)| json!({ "sku": sku, "quantity": quantity })).collect();
        let payload = json!({
            "lines": lines,
            "order_id": self.key,
            "total": self.total,
            "customer": { "email": format!("{}@example.com", self.key), "phone": "010-0000-0000" },
            "item": { "sku": self.sku, "quantity": self.quantity },
            "card": self.card,
            "address": { "line": "1 Example Street", "postcode": self.postcode },
        });
        json!({ "flow": self.flow, "key": self.key, "payload": payload })
    }
}

impl Customers {
    pub fn new(orders: usize, random: &mut StdRng) -> Self {
        let orders = (0..orders).map(|number| Order::new(number, random)).collect();
        Self { orders, cancelled: Default::default(), sent: AtomicUsize::new(0), allowed: Default::default() }
    }

    pub fn sent(&self) -> usize {
        self.sent.load(Relaxed)
    }

    /// Returns once every order is acknowledged.
    pub async fn order(&self, client: &Client) -> Result<()> {
        let customer = async |_| loop {
            self.allowed.subscribe().wait_for(|allowed| self.sent() < *allowed).await?;
            let Some(order) = self.orders.get(self.sent.fetch_add(1, Relaxed)) else { return Ok(()) };
            let path = if order.is_regretted { "workflows" } else { "workflows?wait=2s" };
            let (status, answer) = client.until_answered(Method::POST, path, &order.start()).await?;
            ensure!(matches!(status, 200 | 201), "{} was refused: {answer}", order.key);
            if order.is_regretted {
                self.cancel(client, order).await?;
            }
        };
        try_join_all((0..AT_ONCE).map(customer)).await.map(drop)
    }

    async fn cancel(&self, client: &Client, order: &Order) -> Result<()> {
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..300))).await;
        let request = json!({ "flow": order.flow, "key": order.key, "reason": "The customer asked." });
        let (status, answer) = client.until_answered(Method::POST, "cancellations", &request).await?;
        if status == 202 {
            self.cancelled.lock().push(order.key.clone());
        }
        let is_too_late = answer["type"] == "urn:sagadesk:problem:too-late";
        ensure!(status == 202 || is_too_late, "the cancellation of {} was answered {answer}", order.key);
        Ok(())
    }
}
