//! The pages that the flows' steps name as their runbooks.

use axum::{extract::Path, http::StatusCode, response::Html};
use maud::html;

use super::layout;

/// Each with its name in the address, its title and its steps.
const RUNBOOKS: [(&str, &str, &[&str]); 3] = [
    (
        "payments",
        "When a charge or a refund fails",
        &[
            "A declined card needs nothing: the order is cancelled, and the customer is not charged.",
            "If payments is down, set it healthy in the back office, and retry the whole cause from the queue.",
            "If one refund keeps failing, refund it on the order's page in the back office, and mark the step done.",
        ],
    ),
    (
        "stock",
        "When stock is short",
        &[
            "Restock the item in the back office.",
            "Retry the whole cause from the queue. An order that is still short stays there.",
            "If the item will not come back, compensate the orders, which refunds them.",
        ],
    ),
    (
        "shipping",
        "When the carrier refuses a parcel",
        &[
            "Ask the customer for the right postcode.",
            "Open the order, choose Fix and retry, and correct address.postcode.",
        ],
    ),
];

pub async fn page(Path(name): Path<String>) -> Result<Html<String>, StatusCode> {
    let (_, title, steps) = RUNBOOKS.iter().find(|(known, ..)| *known == name).ok_or(StatusCode::NOT_FOUND)?;
    Ok(layout::page(title, html! { ol { @for step in *steps { li { (step) } } } }))
}
