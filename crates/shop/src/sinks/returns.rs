//! Returns, which have no coordinator: each service reacts to the event before its own.

use std::{sync::Arc, time::Duration};

use participant::{Delivery, Error, enqueue};
use serde_json::{Value, json};

use super::Message;
use crate::services::Services;

const EVERY: Duration = Duration::from_secs(20);

/// Of every six, the second is lost in the post and the third arrives damaged.
pub async fn trickle(services: Arc<Services>) {
    let first = rand::random_range(1000..9000) * 100;
    for n in 0.. {
        let parcel = ["fine", "lost", "damaged"].get(n % 6).unwrap_or(&"fine");
        let key = format!("RET-{}", first + n);
        let request = async {
            enqueue(&mut *services.orders.pool.acquire().await?, "return.requested", &key, json!({ "parcel": parcel }))
                .await
        };
        if let Err(error) = request.await {
            tracing::warn!(%error, "a return was not requested");
        }
        tokio::time::sleep(if n < 2 { Duration::ZERO } else { EVERY }).await;
    }
}

pub async fn react(services: &Services, message: &Message) -> Result<(), Error> {
    let payload: Value = serde_json::from_str(&message.payload).unwrap_or_default();
    let (service, topic) = match (message.topic.as_str(), payload["parcel"].as_str()) {
        ("return.requested", Some("fine")) => (&services.inventory, "return.received"),
        ("return.requested", Some("damaged")) => (&services.inventory, "return.rejected"),
        ("return.received", _) => (&services.payments, "return.refunded"),
        ("return.rejected", _) => (&services.orders, "return.closed"),
        _ => return Ok(()),
    };
    let answer = async |db: &mut sqlx::PgConnection| enqueue(db, topic, &message.key, &payload).await;
    Delivery::new("returns", &message.id).once(&mut *service.pool.acquire().await?, answer).await?;
    Ok(())
}
