//! An action that waits for a second person: what was asked, and deciding it.

use leptos::prelude::*;
use model::view::{Approval, ApprovalAction, ApprovalEvent, ApprovalRecord};

use crate::{
    clock::moment,
    components::{Glyph, Icon, ReasonDialog},
    viewer::{href, href_with, parameter},
    words::key,
    workflows::page::{Story, change, request_title},
};

#[component]
pub fn ApprovalCard(story: Signal<Story>) -> impl IntoView {
    let (approval, asked) = (Memo::new(move |_| story.read().situation.approval.clone()), parameter("decide"));
    // The dialog keeps the request that it opened on, so that a newer one cannot be approved unseen.
    let open_dialog = move || Some(dialog(asked.read().parse().ok()?, approval.get_untracked()?));
    let ending = Memo::new(move |_| last_ending(&story.read()));
    view! { {move || approval.get().map(card)} {move || ending.get().map(ending_note)} {open_dialog} }
}

/// How the last request came to nothing, until something else happens to the workflow.
fn last_ending(story: &Story) -> Option<ApprovalRecord> {
    let last = story.situation.requests.last()?;
    let is_latest = story.workflow.timeline.iter().all(|entry| entry.at < last.at);
    let came_to_nothing = !matches!(last.event, ApprovalEvent::AskApproval | ApprovalEvent::Approve);
    (is_latest && came_to_nothing).then(|| last.clone())
}

fn ending_note(record: ApprovalRecord) -> impl IntoView {
    view! {
        <section class="note stack warn" aria-label=t!("approval-label")>
            <p><Icon glyph=Glyph::Hand /> " " {request_title(&record)}</p>
            {record.reason.map(|reason| view! { <blockquote>{reason}</blockquote> })}
        </section>
    }
}

fn card(approval: Approval) -> impl IntoView {
    let path = format!("/workflows/{}", approval.workflow);
    let button = |&action: &ApprovalAction| {
        let address = href_with(&path, &[("decide", action.into())]);
        view! { <a class="button" class:primary={action == ApprovalAction::Approve} href=address data-noscroll>{t!(key("approval", action))} "…"</a> }
    };
    let (tone, title) =
        if approval.has_lapsed { ("quiet", t!("approval-lapsed")) } else { ("busy", t!("approval-awaited")) };
    view! {
        <section class=format!("note stack {tone}") aria-label=t!("approval-label")>
            <h2><Icon glyph=Glyph::Hand /> " " {title}</h2>
            {request(&approval)}
            <div class="actions">{approval.actions.iter().map(button).collect_view()}</div>
        </section>
    }
}

fn request(approval: &Approval) -> impl IntoView + use<> {
    let what = t!(key("dialog", approval.action));
    view! {
        <div>
            <p>{t!("approval-asked", actor = approval.asked_by.as_str(), time = moment(approval.asked_at), action = what)}</p>
            {approval.asker_is_disabled.then(|| view! { <p class="bad">{t!("approval-asker-disabled")}</p> })}
            <blockquote>{approval.reason.clone()}</blockquote>
            {approval.not_applied.then(|| view! { <p>{t!("entry-not-applied")}</p> })}
            {approval.changes.iter().cloned().map(change).collect_view()}
        </div>
    }
}

fn dialog(action: ApprovalAction, approval: Approval) -> impl IntoView {
    let (title, close) = (t!(key("approval", action)), href(&format!("/workflows/{}", approval.workflow)));
    let fields = vec![("id", approval.id.to_string()), ("action", action.to_string())];
    let request = untrack(|| request(&approval));
    view! {
        <ReasonDialog form="approval" fields title=title.clone() close confirm=title>
            {request}
            <p>{t!(key("approval-will", action))}</p>
        </ReasonDialog>
    }
}

#[cfg(feature = "ssr")]
pub async fn decide(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    let (action, reason) = (fields.parsed("action")?, fields.text("reason").to_owned());
    let workflow = desk
        .actions
        .act_on_approval(caller, fields.parsed("id")?, model::view::ApprovalRequest { action, reason })
        .await?;
    Ok(format!("/workflows/{}?done={action}&revision={}", workflow.id, workflow.revision))
}
