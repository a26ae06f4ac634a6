use axum::{extract::State, response::Html};
use maud::{Markup, html};
use strum::IntoEnumIterator;

use super::{
    Office,
    failure::Failure,
    forms::{MAX_QUANTITY, MAX_STOCK},
    layout, order,
    sinks::{desk_section, switch_section},
};
use crate::{
    card::Card,
    checkout::{self, CATALOGUE, Checkout},
    health::Health,
    services::{Services, inventory},
};

pub async fn page(State(Office { services, sinks, .. }): State<Office>) -> Result<Html<String>, Failure> {
    let stock = inventory::stock(&services.inventory.pool).await?;
    let latest = checkout::latest(&services.orders.pool).await?;
    let content = html! {
        datalist #skus { @for (sku, _) in &stock { option value=(sku) {} } }
        (order_form())
        div.columns { (stock_section(&stock)) (health_section(&services)) }
        (switch_section(&sinks))
        (desk_section(&sinks))
        (latest_section(&latest))
    };
    Ok(layout::page("Back office", content))
}

fn order_form() -> Markup {
    html! {
        section #order {
            h2 { "Place an order" }
            p { "To see it go wrong, order more than there is, use the postcode 00000, or choose another card." }
            form method="post" action="/shop/orders" {
                label { "SKU" input name="sku" list="skus" value=(CATALOGUE[0].0) required; }
                label { "Quantity" input name="quantity" type="number" min="1" max=(MAX_QUANTITY) value="1" required; }
                label.wide { "E-mail" input name="email" type="email" value="customer@example.com" required; }
                label { "Postcode" input name="postcode" value="04524" required; }
                label.wide {
                    "Card"
                    select name="card" { @for card in Card::iter() { option value=(card.name()) { (card.description()) } } }
                }
                label.check { input type="checkbox" name="refuse_events"; "The sink refuses its events" }
                label.check { input type="checkbox" name="holds"; "Hold first, then confirm" }
                button.main { "Place order" }
            }
        }
    }
}

fn stock_section(stock: &[(String, i64)]) -> Markup {
    let rows = html! { @for (sku, available) in stock { tr { td { (sku) } td { (available) } } } };
    html! {
        section #stock {
            h2 { "Stock" }
            p { "Name a new SKU to start selling it. The shop keeps its own lines topped up, except for lamps." }
            form method="post" action="/shop/stock" {
                label { "SKU" input name="sku" list="skus" required; }
                label { "Quantity" input name="quantity" type="number" min="0" max=(MAX_STOCK) value="10" required; }
                button.main name="mode" value="add" { "Add stock" }
                button name="mode" value="set" { "Set stock" }
            }
            (layout::table(&["SKU", "Available"], rows))
        }
    }
}

fn health_section(services: &Services) -> Markup {
    let rows = html! {
        @for service in services.all() {
            @let current = *service.health.borrow();
            tr {
                td { (service.name) }
                td {
                    form method="post" action="/shop/services" aria-label=(service.name) {
                        input type="hidden" name="service" value=(service.name);
                        @for health in Health::iter() {
                            @let name: &str = health.into();
                            button name="health" value=(name) aria-pressed=(health == current) { (name) }
                        }
                    }
                }
            }
        }
    };
    html! {
        section #services {
            h2 { "Services" }
            p { "A slow service does the work, but answers after the desk has stopped waiting. One that is down answers 503." }
            p { "The other four break a rule of idempotency each, for sagadesk rehearse to find." }
            (layout::table(&["Service", "Health"], rows))
        }
    }
}

fn latest_section(latest: &[Checkout]) -> Markup {
    let rows = html! {
        @for checkout in latest {
            tr {
                td { a href=(order::path(&checkout.order_id)) { (checkout.order_id) } }
                td { (checkout.email) }
                td { (checkout.quantity) " × " (checkout.sku) }
            }
        }
    };
    html! { section #latest { h2 { "Latest orders" } (layout::table(&["Order", "Customer", "Item"], rows)) } }
}
