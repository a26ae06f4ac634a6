//! Webhooks and brokers' topics, and their messages that no workflow has taken.

use leptos::prelude::*;
use model::{
    access::Right,
    view::{InboundHealth, InboundMessage, Page},
};

use crate::{
    clock::{Moment, moment},
    components::{Disclosure, ReasonDialog, Table, number},
    viewer::{href, href_with, viewer},
};

pub fn sections(inbounds: Vec<InboundHealth>, kept: Page<InboundMessage>) -> AnyView {
    let health = (!inbounds.is_empty()).then(|| {
        view! {
            <section class="card stack">
                <h2>{t!("inbound-title")}</h2>
                <p class="quiet">{t!("inbound-about")}</p>
                <Table columns=&["name", "comes-from", "flow", "accepted", "rejected", "not-taken"]>{inbounds.into_iter().map(row).collect_view()}</Table>
            </section>
        }
    });
    let Page { items, next, .. } = kept;
    let messages = (!items.is_empty()).then(|| {
        view! {
            <section class="card stack">
                <h2>{t!("inbound-kept-title")}</h2>
                <Table columns=&["key", "comes-from", "when", "why-kept", "action"]>{items.into_iter().map(message_row).collect_view()}</Table>
                {next.map(|_| view! { <p class="quiet">{t!("inbound-kept-more")}</p> })}
            </section>
        }
    });
    view! { {health} {messages} }.into_any()
}

fn row(InboundHealth { name, flow, from, accepted, rejected, kept, down, .. }: InboundHealth) -> AnyView {
    view! {
        <tr>
            <td class="name"><b>{name}</b></td>
            <td><code>{from}</code>{down.map(|cause| view! { <p class="bad">{cause}</p> })}</td>
            <td data-label=t!("column-flow")>{flow}</td>
            <td class="figure" data-label=t!("column-accepted")>{number(accepted)}</td>
            <td class="figure" class:warn={rejected > 0} data-label=t!("column-rejected")>{number(rejected)}</td>
            <td class="figure" class:warn={kept > 0} data-label=t!("column-not-taken")>{number(kept)}</td>
        </tr>
    }
    .into_any()
}

fn message_row(message: InboundMessage) -> AnyView {
    let InboundMessage { id, inbound, flow, key, received_at, expires_at, is_verified, refusal, body } = message;
    let why = move || match &refusal {
        Some(refusal) => refusal.clone(),
        None if is_verified => t!("inbound-no-workflow", flow = flow.as_str(), time = moment(expires_at)),
        None => t!("inbound-unverified", flow = flow.as_str()),
    };
    let body = body.map(|body| {
        view! {
            <Disclosure name=format!("inbound {id}") class="more">
                <summary>{t!("inbound-body")}</summary>
                <pre tabindex="0">{body}</pre>
            </Disclosure>
        }
    });
    let address = viewer().may(Right::Act).then(|| href_with("/services", &[("discard", &id.to_string())]));
    view! {
        <tr>
            <td class="name"><b>{key.unwrap_or_else(|| t!("no-value"))}</b></td>
            <td data-label=t!("column-comes-from")>{inbound}</td>
            <td><Moment at=received_at /></td>
            <td><p>{why}</p>{body}</td>
            <td>{address.map(|address| view! { <a class="button small" href=address>{t!("message-action-discard")} "…"</a> })}</td>
        </tr>
    }
    .into_any()
}

pub fn discard_dialog(id: i64) -> impl IntoView {
    let confirm = t!("message-action-discard");
    let title = confirm.clone();
    view! {
        <ReasonDialog form="inbound_message" fields=vec![("id", id.to_string())] title close=href("/services") confirm is_grave=true>
            <p>{t!("inbound-will-discard")}</p>
        </ReasonDialog>
    }
}

#[cfg(feature = "ssr")]
pub async fn act(desk: &desk::Desk, caller: &model::access::Caller, fields: &crate::Fields) -> store::Result<String> {
    use model::view::{InboundAction, InboundRequest};
    let request = InboundRequest { action: InboundAction::Discard, reason: fields.text("reason").to_owned() };
    desk.inbound.act(caller, fields.parsed("id")?, request).await?;
    Ok("/services?done=discard".to_owned())
}
