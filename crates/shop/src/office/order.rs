//! One order as the services know it, whatever the desk believes.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
    response::Html,
};
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Office, failure::Failure, layout};
use crate::{
    calls::{self, Received},
    checkout,
    services::Record,
    sinks::confirmations,
    text::Text,
};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

pub fn path(number: &str) -> String {
    format!("/shop/orders/{}", utf8_percent_encode(number, ESCAPED))
}

pub async fn calls(
    State(office): State<Office>,
    Path(Text(number)): Path<Text>,
) -> Result<Json<Vec<Received>>, Failure> {
    Ok(Json(calls::of_order(office.services.all().map(|it| (it.name, &it.pool)), &number).await?))
}

pub async fn page(State(office): State<Office>, Path(Text(number)): Path<Text>) -> Result<Html<String>, Failure> {
    let checkout = checkout::find(&office.services.orders.pool, &number).await?;
    // An order started straight through the desk's API has calls but no checkout.
    let calls = calls::of_order(office.services.all().map(|it| (it.name, &it.pool)), &number).await?;
    if checkout.is_none() && calls.is_empty() {
        return Err(Failure::new(StatusCode::NOT_FOUND, format!("The shop has no order {number}.")));
    }
    let mut records = Vec::new();
    for service in office.services.all() {
        records.push((service.name, service.records(&number).await?));
    }
    let confirmations = confirmations::of_order(&office.services.orders.pool, &number).await?;

    let content = html! {
        p {
            @if let Some(checkout) = checkout { (checkout.quantity) " × " (checkout.sku) " for " (checkout.email) " · " }
            a href={ "/workflows?q=" (utf8_percent_encode(&number, ESCAPED)) } { "Find it on the desk" }
            " · "
            a href=(path(&number)) { "Refresh" }
        }
        (records_section(&records))
        (confirmations_section(&confirmations))
        (calls_section(&calls))
    };
    Ok(layout::page(&format!("Order {number}"), content))
}

fn records_section(records: &[(&str, Vec<Record>)]) -> Markup {
    let rows = html! {
        @for (service, records) in records {
            @if records.is_empty() { tr { td { (service) } td colspan="3" { "nothing" } } }
            @for record in records {
                tr {
                    td { (service) }
                    td { (record.state) }
                    td { code { (record.id) } }
                    td { (record.detail) @if record.state == "charged" { (refund_form(&record.id)) } }
                }
            }
        }
    };
    html! {
        section #records {
            h2 { "What the databases hold" }
            (layout::table(&["Service", "State", "Id", "Detail"], rows))
        }
    }
}

fn confirmations_section(confirmations: &[String]) -> Markup {
    html! {
        section #confirmations {
            h2 { "Confirmations sent" }
            @if confirmations.is_empty() {
                p { "None yet. One is sent when the shipping service's event reaches the sink." }
            } @else {
                ul { @for text in confirmations { li { (text) } } }
            }
        }
    }
}

fn refund_form(payment_id: &str) -> Markup {
    html! { form method="post" action="/shop/refunds" { button name="payment" value=(payment_id) { "Refund by hand" } } }
}

fn calls_section(calls: &[Received]) -> Markup {
    let rows = html! {
        @for call in calls {
            tr {
                td { time datetime=(call.at) { (call.at.get(11..23).unwrap_or(&call.at)) } }
                td { (call.service) }
                td { (call.action) }
                @match call.status {
                    Some(status) => td.bad[status >= 400] { (status) },
                    None => td.bad { "no reply" },
                }
                td { code { (call.key.as_deref().unwrap_or_default()) } }
            }
        }
    };
    html! {
        section #calls {
            h2 { "Calls received" }
            (layout::table(&["Time (UTC)", "Service", "Call", "Status", "Idempotency key"], rows))
        }
    }
}

/// For `sagadesk rehearse --verify`: 409 with whatever of the order still stands.
pub async fn leftovers(
    State(office): State<Office>,
    Path(number): Path<Text>,
) -> Result<(StatusCode, String), Failure> {
    let mut standing = Vec::new();
    for service in office.services.all() {
        let records = service.records(&number.0).await?.into_iter();
        let left = records.filter(|record| !["cancelled", "refunded", "voided", "released"].contains(&&*record.state));
        standing.extend(left.map(|record| format!("{} {} is {}", service.name, record.id, record.state)));
    }
    Ok((if standing.is_empty() { StatusCode::OK } else { StatusCode::CONFLICT }, standing.join(", ")))
}
