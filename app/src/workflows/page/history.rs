//! What happened, in words: who changed what, and why.

use leptos::prelude::*;
use model::{
    flow::Kind,
    json::Change,
    machine::Op,
    timeline::{Entry, EntryKind},
};

use super::Story;
use crate::{
    clock::Moment,
    words::{key, own},
    workflows::wording::{call_title, failure_name, stop_title},
};

pub fn history(story: &Story) -> impl IntoView + use<> {
    view! {
        <section class="card">
            <h2>{t!("history")}</h2>
            <ol class="history">{story.workflow.timeline.iter().map(|entry| item(story, entry)).collect_view()}</ol>
        </section>
    }
}

pub fn entry_title(story: &Story, entry: &Entry) -> String {
    let is_about =
        |call: &&model::view::CallView| Some(&call.step) == entry.step.as_ref() && Some(call.op) == entry.detail.op;
    let call = story.situation.calls.iter().find(is_about);
    let (step, step_title) = match call {
        Some(call) => (call_title(call), own(&call.step_title)),
        None => (entry.step.clone().unwrap_or_default(), entry.step.clone().unwrap_or_default()),
    };
    let what = match (entry.kind, call.map(|call| (call.op, call.kind))) {
        (EntryKind::Done, Some((Op::Check, _))) => "entry-passed".to_owned(),
        (EntryKind::Done, Some((Op::Run, Kind::Hold))) => "entry-held".to_owned(),
        (EntryKind::Done, Some((Op::Run, Kind::TwoPhase))) => "entry-prepared".to_owned(),
        (kind, _) => key("entry", kind),
    };
    t!(
        what,
        step = step,
        actor = entry.actor.clone().unwrap_or_default(),
        error = entry.detail.failure.as_ref().map(failure_name).unwrap_or_default(),
        stop = entry.detail.stop.as_ref().map(|stop| stop_title(stop, step_title)).unwrap_or_default(),
        changes = entry.detail.changes.len(),
        version = entry.detail.version.unwrap_or_default(),
    )
}

fn item(story: &Story, entry: &Entry) -> impl IntoView + use<> {
    let detail = &entry.detail;
    view! {
        <li class:by-person=detail.reason.is_some()>
            <Moment at=entry.at />
            <div>
                <p>{entry_title(story, entry)}</p>
                {detail.reason.clone().map(|reason| view! { <blockquote>{reason}</blockquote> })}
                {detail.approved_by.as_deref().map(|actor| view! { <p class="quiet">{t!("entry-approved", actor = actor)}</p> })}
                {detail.not_applied.then(|| view! { <p class="quiet">{t!("entry-not-applied")}</p> })}
                {detail.past_keys.then(|| view! { <p class="quiet">{t!("entry-past-keys")}</p> })}
                {detail.reply.clone().filter(|_| entry.kind == EntryKind::UnusedSignal).map(|body| view! { <pre tabindex="0">{body}</pre> })}
                {detail.changes.iter().cloned().map(change).collect_view()}
            </div>
        </li>
    }
}

pub fn change(Change { path, before, after }: Change) -> impl IntoView {
    view! {
        <p class="change">
            <code>{path.to_string()}</code> " "
            <del>{before.unwrap_or_else(|| t!("no-value"))}</del> " → "
            <ins>{after.unwrap_or_else(|| t!("no-value"))}</ins>
        </p>
    }
}
