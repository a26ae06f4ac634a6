use std::time::Duration;

use axum::{Form, extract::State, http::StatusCode, response::Redirect};

use super::{
    Office,
    failure::Failure,
    fields::{Fields, one_of},
    order,
};
use crate::{
    checkout::{self, Basket},
    services::{
        inventory::{self, Restock},
        payments,
    },
};

pub const MAX_QUANTITY: i32 = 1_000;
pub const MAX_STOCK: u32 = 100_000;
const WAIT_FOR_DESK: Duration = Duration::from_secs(15);

pub async fn place_order(State(office): State<Office>, Form(fields): Form<Fields>) -> Result<Redirect, Failure> {
    let basket = Basket {
        sku: fields.text("sku")?,
        quantity: fields.number("quantity", 1..=MAX_QUANTITY)?,
        email: fields.text("email")?,
        // Any postcode is taken here: refusing it is the shipping service's part.
        postcode: fields.text("postcode")?,
        card: fields.choice("card")?,
    };
    if basket.email.strip_suffix("@example.com").is_none_or(|name| name.is_empty() || name.contains(['@', ' '])) {
        return Err(Failure::bad_input("The email must be an address at example.com, such as customer@example.com."));
    }

    let order = checkout::place(&office.services.orders.pool, basket).await?;
    if fields.has("refuse_events") {
        office.sinks.switch.lock().refuse(&order.id, None);
    }
    match tokio::time::timeout(
        WAIT_FOR_DESK,
        office.desk.start(if fields.has("holds") { "preorder" } else { "order" }, &order),
    )
    .await
    {
        Ok(Ok(())) => Ok(Redirect::to(&order::path(&order.id))),
        Ok(Err(error)) => Err(Failure::new(StatusCode::BAD_GATEWAY, format!("The order was not started: {error}"))),
        Err(_) => {
            let message = format!("The desk did not answer. Look for {} there before ordering again.", order.id);
            Err(Failure::new(StatusCode::GATEWAY_TIMEOUT, message))
        }
    }
}

pub async fn restock(State(office): State<Office>, Form(fields): Form<Fields>) -> Result<Redirect, Failure> {
    let (sku, quantity) = (fields.text("sku")?, fields.number("quantity", 0..=MAX_STOCK)?);
    let change = match fields.text("mode").as_deref() {
        Ok("set") => Restock::Set(quantity),
        Ok("add") => Restock::Add(quantity),
        _ => return Err(one_of("mode", ["set", "add"])),
    };
    inventory::restock(&office.services.inventory.pool, &sku, change).await?;
    Ok(Redirect::to("/shop"))
}

pub async fn set_health(State(office): State<Office>, Form(fields): Form<Fields>) -> Result<Redirect, Failure> {
    let (name, services) = (fields.text("service")?, office.services.all());
    let service = services.iter().find(|service| service.name == name);
    let service = service.ok_or_else(|| one_of("service", services.map(|service| service.name)))?;
    service.health.send_replace(fields.choice("health")?);
    Ok(Redirect::to("/shop"))
}

/// What an operator does in the payment provider's own back office before marking a refund done.
pub async fn refund(State(office): State<Office>, Form(fields): Form<Fields>) -> Result<Redirect, Failure> {
    let payment = fields.text("payment")?;
    let mut tx = office.services.payments.pool.begin().await?;
    let order_id = payments::pay_back(&mut tx, &payment).await?;
    tx.commit().await?;
    match order_id {
        Some(order_id) => Ok(Redirect::to(&order::path(&order_id))),
        None => Err(Failure::new(StatusCode::NOT_FOUND, format!("There is no payment {payment}."))),
    }
}
