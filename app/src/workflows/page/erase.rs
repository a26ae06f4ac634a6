//! Erasing an ended workflow's personal data.

use leptos::prelude::*;
use model::access::Right;

use super::Story;
use crate::{
    clock::moment,
    components::ReasonDialog,
    viewer::{href, href_with, parameter, viewer},
};

/// When it was erased, and for an admin the way to erase it.
pub fn erasure(story: &Story) -> impl IntoView + use<> {
    let address = href_with(&story.path(), &[("do", "erase")]);
    let is_offered = story.workflow.status.has_ended() && viewer().may(Right::Administer);
    view! {
        {story.situation.erased_at.map(|at| view! { <p class="quiet">{t!("erased-line", time = moment(at))}</p> })}
        {is_offered.then(|| view! { <p><a class="button small" href=address data-noscroll>{t!("erase")} "…"</a></p> })}
    }
}

#[component]
pub fn EraseDialog(story: Signal<Story>) -> impl IntoView {
    let asked = parameter("do");
    move || {
        (asked.read() == "erase".to_owned()).then(|| {
            let (id, path) = story.with_untracked(|story| (story.workflow.id.to_string(), story.path()));
            untrack(|| view! {
                <ReasonDialog form="erase" fields=vec![("id", id)] title=t!("erase") close=href(&path) confirm=t!("erase-confirm") is_grave=true>
                    <p>{t!("erase-will")}</p>
                    <p>{t!("erase-keeps")}</p>
                </ReasonDialog>
            })
        })
    }
}

#[cfg(feature = "ssr")]
pub async fn erase(desk: &desk::Desk, caller: &model::access::Caller, fields: &crate::Fields) -> store::Result<String> {
    let id = fields.parsed("id")?;
    desk.actions.erase(caller, id, fields.text("reason")).await?;
    Ok(format!("/workflows/{id}?done=erase"))
}
