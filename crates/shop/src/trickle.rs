//! The shop's steady trade. It only chooses what is ordered; the services decide what becomes of it.

use std::{sync::Arc, time::Duration};

use crate::{
    card::Card,
    checkout::{self, Basket, CATALOGUE},
    desk::Desk,
    services::{
        Services,
        inventory::{self, Restock},
        shipping,
    },
    sinks::Sinks,
};

const BETWEEN_ORDERS: Duration = Duration::from_secs(4);
const PLAIN_ORDERS_PER_TROUBLE: usize = 14;
/// Once, in the second round, this many cards in a row are declined, as if an issuer had a fault.
const DECLINED_IN_A_ROW: usize = 16;
/// The shop never restocks this beyond a few, so its orders wait for a person to.
const SCARCE_SKU: &str = "LAMP";

#[derive(Clone, Copy)]
enum Kind {
    Plain,
    PaidWith(Card),
    ShortOfStock,
    BadPostcode,
    /// The sink refuses the event that its confirmation waits for, until a person mends the sink.
    Unconfirmed,
    /// It goes well, and then the customer is promised more credit than payments will give.
    OverCredited,
    /// An order with holds, which are confirmed.
    Held,
    /// One that cannot be shipped, so that its holds are cancelled.
    HeldInVain,
    /// One that waits for a deposit at the bank, which declines the same cards.
    ByTransfer(Card),
    /// One of several lines.
    Basket,
    /// The same, and its last line is short of stock.
    BasketShortOfStock,
}

/// The failing refund is first, since it takes the longest to become stuck.
const TROUBLES: [Kind; 5] = [
    Kind::PaidWith(Card::StolenNoRefunds),
    Kind::ShortOfStock,
    Kind::BadPostcode,
    Kind::PaidWith(Card::Declined),
    Kind::PaidWith(Card::Stolen),
];

pub async fn run(services: Arc<Services>, sinks: Arc<Sinks>, desk: Desk) {
    for kind in TROUBLES.into_iter().chain([
        Kind::Unconfirmed,
        Kind::OverCredited,
        Kind::Held,
        Kind::HeldInVain,
        Kind::ByTransfer(Card::Valid),
        Kind::ByTransfer(Card::Declined),
        Kind::Basket,
        Kind::BasketShortOfStock,
    ]) {
        order(&services, &sinks, &desk, kind).await;
    }
    for (round, trouble) in TROUBLES.into_iter().cycle().enumerate() {
        for _ in 0..if round == 1 { DECLINED_IN_A_ROW } else { 0 } {
            order(&services, &sinks, &desk, Kind::PaidWith(Card::Declined)).await;
        }
        for kind in [Kind::Plain; PLAIN_ORDERS_PER_TROUBLE].into_iter().chain([
            Kind::Held,
            Kind::ByTransfer(Card::Valid),
            Kind::Basket,
            trouble,
        ]) {
            order(&services, &sinks, &desk, kind).await;
            tokio::time::sleep(BETWEEN_ORDERS).await;
        }
    }
}

async fn order(services: &Services, sinks: &Sinks, desk: &Desk, kind: Kind) {
    let placed = async {
        let mut order = checkout::place(&services.orders.pool, fill(services, kind).await?).await?;
        if let Kind::Unconfirmed = kind {
            sinks.switch.lock().refuse(&order.id, Some(shipping::BOOKED));
        }
        if let Kind::OverCredited = kind {
            let customer = serde_json::json!({ "email": order.payload["customer"]["email"] });
            let payload =
                serde_json::json!({ "order_id": format!("GW-{}", order.id), "amount": 200_000, "customer": customer });
            desk.start("goodwill", &checkout::Order { id: format!("GW-{}", order.id), payload }).await?;
        }
        let flow = match kind {
            Kind::Held | Kind::HeldInVain => "preorder",
            Kind::ByTransfer(_) => "transfer",
            Kind::Basket | Kind::BasketShortOfStock => {
                order.add_lines();
                "basket"
            }
            _ => "order",
        };
        desk.start(flow, &order).await
    };
    if let Err(error) = placed.await {
        tracing::warn!("the shop could not place an order: {error:#}");
    }
}

async fn fill(services: &Services, kind: Kind) -> anyhow::Result<Basket> {
    let stock = &services.inventory.pool;
    let (sku, _) = CATALOGUE[rand::random_range(..CATALOGUE.len())];
    for (sku, _) in CATALOGUE {
        inventory::restock(stock, sku, Restock::AtLeast(50)).await?;
    }
    let plain = Basket {
        sku: sku.into(),
        quantity: rand::random_range(1..=3),
        email: format!("customer{}@example.com", rand::random_range(100..130)),
        postcode: format!("{:05}", rand::random_range(1_000..64_000)),
        card: Card::Valid,
    };
    Ok(match kind {
        Kind::Plain | Kind::Unconfirmed | Kind::OverCredited | Kind::Held | Kind::Basket => plain,
        Kind::PaidWith(card) | Kind::ByTransfer(card) => Basket { card, ..plain },
        Kind::BadPostcode | Kind::HeldInVain => Basket { postcode: "00000".into(), ..plain },
        Kind::ShortOfStock | Kind::BasketShortOfStock => {
            let available = inventory::restock(stock, SCARCE_SKU, Restock::AtLeast(3)).await?;
            Basket { sku: SCARCE_SKU.into(), quantity: (available + 2).try_into()?, ..plain }
        }
    })
}
