//! Support cancels a workflow for a customer where its flow allows that, and otherwise asks an operator to.

use leptos::prelude::*;
use model::view::CancelOffer;

use super::Story;
use crate::{
    components::ReasonDialog,
    viewer::{href, href_with, parameter},
    words::key,
};

#[component]
pub fn CancelButton(story: Signal<Story>) -> impl IntoView {
    let offer = Memo::new(move |_| story.read().situation.context.cancel);
    let path = story.read_untracked().path();
    move || {
        let offer = offer.get()?;
        let address = href_with(&path, &[("support", offer.into())]);
        Some(view! { <a class="button" href=address data-noscroll>{t!(key("support", offer))} "…"</a> })
    }
}

/// It keeps the offer that it opened on, so that asking never turns into cancelling.
#[component]
pub fn CancelDialog(story: Signal<Story>) -> impl IntoView {
    let asked = parameter("support");
    move || {
        let (asked, story) = (asked.get(), story.get_untracked());
        let offer = story.situation.context.cancel.filter(|_| !asked.is_empty())?;
        let fields = vec![
            ("id", story.workflow.id.to_string()),
            ("offer", <&str>::from(offer).to_owned()),
            ("request", t!("support-request")),
        ];
        let (confirm, close) = (t!(key("support", offer)), href(&story.path()));
        let title = format!("{confirm} · {}", story.name());
        Some(untrack(|| {
            view! {
                <ReasonDialog form="cancel" fields title close confirm is_grave={offer == CancelOffer::Cancel}>
                    <p>{t!(key("support-will", offer))}</p>
                </ReasonDialog>
            }
        }))
    }
}

#[cfg(feature = "ssr")]
pub async fn cancel(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    let (id, reason) = (fields.parsed("id")?, model::action::checked_reason(fields.text("reason"))?);
    if fields.text("offer") == <&str>::from(CancelOffer::Cancel) {
        let revision = desk.actions.cancel(caller, id, &reason).await?.revision;
        return Ok(format!("/workflows/{id}?done=cancel&revision={revision}"));
    }
    desk.cases.add_note(caller, id, &format!("{} {reason}", fields.text("request")), true).await?;
    Ok(format!("/workflows/{id}?done=ask_to_cancel"))
}
