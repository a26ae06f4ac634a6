//! Retrying or discarding all of an outbox's parked messages.

use leptos::prelude::*;
use model::{
    access::Right,
    view::{MessageAction, OutboxHealth},
};

use crate::{
    components::{ReasonDialog, number},
    viewer::{href, href_with, viewer},
    words::key,
};

#[cfg(feature = "ssr")]
pub async fn act_on_parked(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    let (source, action, reason) = (fields.text("source"), fields.parsed("action")?, fields.text("reason").to_owned());
    let request = model::view::ParkedRequest { action, reason, parked_by: fields.parsed("parked_by")?, topic: None };
    let done = match desk.messages.act_on_parked(caller, source, request).await?.messages {
        0 => "parked-none".to_owned(),
        _ => format!("parked-{action}"),
    };
    Ok(crate::viewer::path_with(&format!("/outbox/{source}"), &[("done", &done)]))
}

pub fn buttons(health: &OutboxHealth) -> impl IntoView + use<> {
    let button = |action: MessageAction| {
        let address = href_with(&format!("/outbox/{}", health.source), &[("all", action.into())]);
        view! { <a class="button" href=address>{t!(key("parked-all", action), count = number(health.parked))} "…"</a> }
    };
    (health.parked > 0 && viewer().may(Right::Act))
        .then(|| view! { <div class="actions">{button(MessageAction::Retry)}{button(MessageAction::Discard)}</div> })
}

/// It acts on the messages that it counts, and on none that is parked while it is open.
pub fn dialog(health: &OutboxHealth, action: MessageAction) -> Option<impl IntoView + use<>> {
    let parked_by = health.last_parked_at.filter(|_| action != MessageAction::Replay)?;
    let (title, confirm) =
        (t!(key("parked-all", action), count = number(health.parked)), t!(key("message-action", action)));
    let close = href(&format!("/outbox/{}", health.source));
    let fields =
        vec![("source", health.source.clone()), ("action", action.to_string()), ("parked_by", parked_by.to_rfc3339())];
    Some(view! {
        <ReasonDialog form="parked_messages" fields title close confirm is_grave={action == MessageAction::Discard}>
            <p>{t!(key("parked-will", action))}</p>
        </ReasonDialog>
    })
}
