//! The signal that a step is waiting for, which an operator can send by hand.

use leptos::prelude::*;
use model::access::Right;

use super::Story;
use crate::{
    components::{ReasonDialog, inert, typed},
    viewer::{href, href_with, parameter, viewer},
};

/// Names the signal, for those who may send it.
pub fn awaited(story: &Story) -> Option<AnyView> {
    let name = story.situation.context.awaited_signal.as_deref().filter(|_| viewer().may(Right::Act))?;
    let address = href_with(&story.path(), &[("signal", name)]);
    Some(view! { <p><a href=address data-noscroll>{t!("signal-send-named", name = name)} "…"</a></p> }.into_any())
}

#[component]
pub fn SignalDialog(story: Signal<Story>) -> impl IntoView {
    let asked = parameter("signal");
    move || {
        let (asked, story) = (asked.get(), story.get_untracked());
        let name =
            story.situation.context.awaited_signal.clone().filter(|name| *name == asked && viewer().may(Right::Act))?;
        let title = format!("{} · {}", t!("signal-send-named", name = name.as_str()), story.name());
        let (fields, close) = (vec![("id", story.workflow.id.to_string()), ("name", name)], href(&story.path()));
        let paths = story.situation.context.signal_paths.join(", ");
        let needs = (!paths.is_empty()).then(|| t!("signal-needs", paths = paths));
        Some(untrack(|| {
            view! {
                <ReasonDialog form="signal" fields title close confirm=t!("signal-send")>
                    <p>{t!("signal-will")} " " {needs}</p>
                    <label>
                        {t!("signal-body")}
                        <textarea name="body" rows="3" spellcheck="false">{inert(typed("body").unwrap_or("{}".to_owned()))}</textarea>
                    </label>
                </ReasonDialog>
            }
        }))
    }
}

#[cfg(feature = "ssr")]
pub async fn send_signal(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    use model::{json::Json, problem::Problem};

    let id = fields.parsed("id")?;
    let body = Json::parse(Some(fields.text("body").trim()).filter(|body| !body.is_empty()).unwrap_or("{}"));
    let body =
        body.map_err(|error| Problem::invalid(format!("The signal's values cannot be read as JSON: {error}.")))?;
    let is_new = desk.actions.signal(caller, id, fields.text("name"), body, Some(fields.text("reason"))).await?;
    Ok(format!("/workflows/{id}?done={}", if is_new { "signal" } else { "signal_repeated" }))
}
