//! The consumer that tells a customer that the order is on its way. A row stands for the e-mail.

use participant::{Delivery, Error};
use serde::Deserialize;
use sqlx::PgPool;

use super::Message;
use crate::{services::shipping, text::Text};

#[derive(Deserialize)]
struct Booked {
    order_id: Text,
    shipment_id: Text,
}

pub(super) async fn consume(orders: &PgPool, message: &Message) -> Result<(), Error> {
    if message.topic != shipping::BOOKED {
        return Ok(());
    }
    let Booked { order_id, shipment_id } = serde_json::from_str(&message.payload)
        .map_err(|error| Error::BadRequest(format!("The payload is not that of a booked shipment: {error}.")))?;
    let delivery = Delivery::new("confirmations", &message.id).with_key(&order_id.0);
    let send = sqlx::query("insert into confirmations (order_id, text) values ($1, $2)")
        .bind(&order_id)
        .bind(format!("Your order {} is on its way. Track it as {}.", order_id.0, shipment_id.0));
    delivery.once(&mut *orders.acquire().await?, async |db| Ok(send.execute(db).await?)).await?;
    Ok(())
}

pub async fn of_order(orders: &PgPool, order_id: &str) -> sqlx::Result<Vec<String>> {
    let select = "select text from confirmations where order_id = $1 order by id";
    sqlx::query_scalar(select).bind(order_id).fetch_all(orders).await
}
