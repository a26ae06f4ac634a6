//! A workflow's name, its calls and its stops, the same on every page.

use leptos::prelude::*;

use crate::{
    viewer::{href, viewer},
    words::{key, own},
};
use model::{
    machine::Stop,
    text::clip,
    view::{Asked, CallView, Handling, Note, WorkflowSummary},
};

/// Such as "Order 1042".
pub fn name_of(workflow: &WorkflowSummary) -> String {
    format!("{} {}", own(&workflow.title), workflow.key)
}

pub fn link_to(workflow: &WorkflowSummary) -> AnyView {
    view! { <a href=href(&format!("/workflows/{}", workflow.id))>{name_of(workflow)}</a> }.into_any()
}

pub fn call_title(call: &CallView) -> String {
    viewer().language.op_title(call.kind, call.op, &call.step_title, call.title.as_ref())
}

/// Why it is stuck at this call.
pub fn stop_title(stop: &Stop, call: Option<&CallView>) -> String {
    let (step, call) = call.map(|call| (own(&call.step_title), call_title(call))).unwrap_or_default();
    viewer().language.stop_title(stop, &step, &call)
}

/// Who paused a workflow and why, who has asked for what, and the note that raised its case.
pub fn handling(Handling { pause, note, request }: &Handling) -> AnyView {
    let line = |key: &'static str, tone: &'static str, Note { author, text, .. }: &Note| {
        view! { <p class=format!("said {tone}")>{t!(key, actor = author.as_str(), text = clip(text, 300))}</p> }
    };
    let (pause, note) = (pause.as_ref().map(|it| line("said-pause", "warn", it)), note.as_ref());
    let request = request.as_ref().map(|Asked { actor, action }| {
        view! { <p class="said">{t!("request-ask-approval", actor = actor.as_str(), action = t!(key("dialog", *action)))}</p> }
    });
    view! { {pause} {request} {note.map(|it| line("said-note", "quiet", it))} }.into_any()
}
