//! Messages and outboxes as rows of a table.

use chrono::TimeDelta;
use leptos::prelude::*;
use model::{
    text::clip,
    view::{Heartbeat, Message, MessageAction, MessageState, OutboxHealth},
};

use crate::{
    clock::{age, length, now},
    components::{Glyph, Icon, number},
    viewer::href_with,
    words::key,
};

pub fn message_href(message: &Message, action: &str) -> String {
    href_with(&format!("/outbox/{}/message", message.source), &[("id", &message.id), ("action", action)])
}

#[component]
pub fn MessagePill(state: MessageState) -> impl IntoView {
    let (tone, glyph) = match state {
        MessageState::Pending => ("busy", Glyph::Forward),
        MessageState::Failing => ("warn", Glyph::Clock),
        MessageState::Parked => ("bad", Glyph::Stop),
        MessageState::Delivered => ("good", Glyph::Check),
        MessageState::Discarded | MessageState::Cancelled => ("quiet", Glyph::Cross),
        MessageState::Unknown => ("quiet", Glyph::Question),
    };
    view! { <span class=format!("pill {tone}")><Icon glyph />{t!(key("message", state))}</span> }
}

/// The one thing to know about an outbox.
pub fn condition(health: &OutboxHealth) -> impl IntoView + use<> {
    let (tone, glyph, text) = match health {
        OutboxHealth { down: Some(_), .. } => ("bad", Glyph::Cross, t!("source-down")),
        OutboxHealth { measured_at: None, .. } => ("quiet", Glyph::Pending, t!("source-unmeasured")),
        OutboxHealth { unfit: Some(_), .. } => ("bad", Glyph::Warning, t!("source-unfit")),
        OutboxHealth { sink_error: Some(_), .. } => ("bad", Glyph::Warning, t!("outbox-sink-down")),
        OutboxHealth { failing: 1.., .. } => ("bad", Glyph::Warning, t!("outbox-failing", count = health.failing)),
        OutboxHealth { parked: 1.., .. } => ("warn", Glyph::Stop, t!("outbox-parked-count", count = health.parked)),
        OutboxHealth { relay: Some(Heartbeat { error: Some(_), .. }), .. } => {
            ("bad", Glyph::Warning, t!("outbox-relay-failing"))
        }
        OutboxHealth { relay: None, .. } => ("quiet", Glyph::Dot, t!("outbox-watched")),
        _ => ("good", Glyph::Check, t!("outbox-flowing")),
    };
    let refusal =
        health.refusal.as_deref().map(|error| view! { <span class="said quiet">" " {clip(error, 120)}</span> });
    view! { <span class=format!("pill {tone}")><Icon glyph />{text}</span>{refusal} }
}

/// A figure that the table may not give.
pub fn count(figure: Option<i64>) -> String {
    figure.map_or_else(|| t!("figure-unknown"), number)
}

pub fn oldest(health: &OutboxHealth) -> impl IntoView + use<> {
    let (at, is_empty) = (health.oldest_pending_at, health.pending == Some(0));
    move || match at {
        Some(at) => age(now() - at),
        None if is_empty => "—".to_owned(),
        None => t!("figure-unknown"),
    }
}

pub fn delay(health: &OutboxHealth) -> String {
    health.delay_ms.map_or("—".to_owned(), |ms| length(TimeDelta::milliseconds(ms.round() as i64)))
}

/// The parked messages, and the keys that wait behind them.
pub fn parked(messages: &[Message]) -> impl IntoView + use<> {
    let row = |message: &Message| {
        let parked_at = message.parked_at;
        let retry = message.actions.contains(&MessageAction::Retry).then(|| message_href(message, "retry"));
        view! {
            <tr>
                <td class="name"><a href=message_href(message, "")>{message.topic.clone()}</a></td>
                <td data-label=t!("column-source")>{message.source.clone()}</td>
                <td data-label=t!("column-key")>{message.key.clone()}</td>
                <td class="figure" data-label=t!("column-parked-for")>{move || parked_at.map(|at| age(now() - at))}</td>
                <td class="figure" data-label=t!("column-behind")>{number(message.waiting_behind)}</td>
                <td class="quiet clipped">{message.last_error.clone()}</td>
                <td class="end">{retry.map(|address| view! { <a class="button small" href=address>{t!("queue-retry")}</a> })}</td>
            </tr>
        }
    };
    (!messages.is_empty()).then(|| {
        view! {
            <section class="card parked">
                <header class="title"><h2>{t!("outbox-parked")}</h2><span class="pill quiet">{messages.len()}</span></header>
                <table class="rows">
                    <thead>
                        <tr>
                            <th>{t!("column-topic")}</th>
                            <th>{t!("column-source")}</th>
                            <th>{t!("column-key")}</th>
                            <th>{t!("column-parked-for")}</th>
                            <th>{t!("column-behind")}</th>
                            <th>{t!("exchange-error")}</th>
                            <th><span class="unseen">{t!("actions-label")}</span></th>
                        </tr>
                    </thead>
                    <tbody>{messages.iter().map(row).collect_view()}</tbody>
                </table>
            </section>
        }
    })
}
