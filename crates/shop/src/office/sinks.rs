//! The switch of the sink `hook`, and what the sink `desk` has been told.

use axum::{Form, extract::State, response::Redirect};
use maud::{Markup, html};
use strum::IntoEnumIterator;

use super::{Office, failure::Failure, fields::Fields, layout, order};
use crate::sinks::{Sinks, switch::SinkHealth};

pub async fn set_health(State(office): State<Office>, Form(fields): Form<Fields>) -> Result<Redirect, Failure> {
    let health = fields.choice("health")?;
    match (health, fields.has("order")) {
        (SinkHealth::Refusing, true) => office.sinks.switch.lock().refuse(&fields.text("order")?, None),
        (SinkHealth::Down, true) => {
            return Err(Failure::bad_input("A sink is down for all orders. Leave out the order, or choose refusing."));
        }
        _ => office.sinks.switch.lock().set(health),
    }
    Ok(Redirect::to("/shop"))
}

pub fn switch_section(sinks: &Sinks) -> Markup {
    let switch = sinks.switch.lock().clone();
    let rows = html! {
        @for refused in &switch.refused {
            tr {
                td { a href=(order::path(&refused.order)) { (refused.order) } }
                td { (refused.only_topic.unwrap_or("all")) }
            }
        }
    };
    html! {
        section #sink {
            h2 { "Sink" }
            p {
                "The services' events go to the sink " code { "hook" } ". Down, it answers 503 and messages wait. "
                "Refusing, it answers 413 and they are parked. Up also ends the refusal of single orders."
            }
            form method="post" action="/shop/sink" aria-label="sink" {
                @for health in SinkHealth::iter() {
                    @let name: &str = health.into();
                    button name="health" value=(name) aria-pressed=(health == switch.health) { (name) }
                }
            }
            form method="post" action="/shop/sink" {
                label { "Order number" input name="order" pattern=r".*\S.*" required; }
                button name="health" value="refusing" { "Refuse only this order" }
            }
            @if !switch.refused.is_empty() { (layout::table(&["Refused order", "Messages"], rows)) }
        }
    }
}

pub fn desk_section(sinks: &Sinks) -> Markup {
    let latest = sinks.from_desk.lock().clone();
    let rows = html! {
        @for message in &latest {
            tr {
                td { time datetime=(message.time) { (message.time.get(11..19).unwrap_or_default()) } }
                td { (message.topic) }
                td { details { summary { (message.key) } code { (message.payload) } } }
            }
        }
    };
    html! {
        section #desk {
            h2 { "Messages from the desk" }
            p { "Alerts and escalations go to the sink " code { "desk" } ", which never breaks." }
            @if latest.is_empty() {
                p { "None yet. Set the sink to down, and come back in a quarter of a minute." }
            } @else {
                (layout::table(&["Time (UTC)", "Topic", "About"], rows))
            }
        }
    }
}
