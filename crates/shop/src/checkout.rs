//! Where an order gets its number and its payload.

use serde_json::{Value, json};
use sqlx::PgPool;

use crate::card::Card;

/// SKUs that the shop keeps in stock, with their prices in won.
pub const CATALOGUE: [(&str, i64); 4] = [("MUG", 12_000), ("KETTLE", 48_000), ("NOTEBOOK", 6_500), ("TOWEL", 15_000)];
const PRICE_OF_OTHERS: i64 = 25_000;

pub struct Basket {
    pub sku: String,
    pub quantity: i32,
    pub email: String,
    pub postcode: String,
    pub card: Card,
}

pub struct Order {
    pub id: String,
    pub payload: Value,
}

#[derive(sqlx::FromRow)]
pub struct Checkout {
    pub order_id: String,
    pub email: String,
    pub sku: String,
    pub quantity: i32,
}

pub async fn place(orders: &PgPool, Basket { sku, quantity, email, postcode, card }: Basket) -> sqlx::Result<Order> {
    let insert = "insert into checkouts (email, sku, quantity) values ($1, $2, $3) returning id, order_id";
    let (serial, id): (i64, String) =
        sqlx::query_as(insert).bind(&email).bind(&sku).bind(quantity).fetch_one(orders).await?;
    let price = CATALOGUE.iter().find(|(listed, _)| *listed == sku).map_or(PRICE_OF_OTHERS, |(_, price)| *price);
    let payload = json!({
        "order_id": id,
        "total": price * i64::from(quantity),
        "customer": { "email": email, "phone": format!("010-0000-{:04}", serial % 10_000) },
        "item": { "sku": sku, "quantity": quantity },
        "card": card,
        "address": { "line": format!("{} Example Street", serial % 200 + 1), "postcode": postcode },
    });
    Ok(Order { id, payload })
}

impl Order {
    /// Makes its item the last of three lines, as the flow `basket` takes them.
    pub fn add_lines(&mut self) {
        let others = &CATALOGUE[..2];
        let item = self.payload.as_object_mut().and_then(|fields| fields.remove("item"));
        let lines = others.iter().map(|(sku, _)| json!({ "sku": sku, "quantity": 1 })).chain(item);
        self.payload["lines"] = lines.collect();
        let total =
            self.payload["total"].as_i64().unwrap_or_default() + others.iter().map(|(_, price)| price).sum::<i64>();
        self.payload["total"] = total.into();
    }
}

pub async fn find(orders: &PgPool, order_id: &str) -> sqlx::Result<Option<Checkout>> {
    sqlx::query_as("select * from checkouts where order_id = $1").bind(order_id).fetch_optional(orders).await
}

pub async fn latest(orders: &PgPool) -> sqlx::Result<Vec<Checkout>> {
    sqlx::query_as("select * from checkouts order by id desc limit 12").fetch_all(orders).await
}
