//! The same things called the same on every page.

use leptos::prelude::*;
use model::{
    machine::{Failure, Fault, Op, Stop},
    text::Text,
    view::{CallView, Cause, WorkflowSummary},
};

use crate::{
    viewer::href,
    words::{key, own},
};

/// Such as "Order 1042".
pub fn name_of(workflow: &WorkflowSummary) -> String {
    format!("{} {}", own(&workflow.title), workflow.key)
}

pub fn link_to(workflow: &WorkflowSummary) -> AnyView {
    view! { <a href=href(&format!("/workflows/{}", workflow.id))>{name_of(workflow)}</a> }.into_any()
}

pub fn undo_title(step: &Text, title: Option<&Text>) -> String {
    title.map_or_else(|| t!("undo-of", step = own(step)), own)
}

pub fn call_title(call: &CallView) -> String {
    match call.op {
        Op::Run => own(&call.step_title),
        Op::Undo => undo_title(&call.step_title, call.title.as_ref()),
    }
}

/// Such as "StockShortage", "502" or "timed out".
pub fn failure_name(failure: &Failure) -> String {
    match (failure.fault, failure.status) {
        (Some(fault), _) => t!(key("fault", fault)),
        (_, Some(status)) if failure.summary.is_empty() => status.to_string(),
        _ => failure.summary.clone(),
    }
}

/// What is wrong, such as "“Reserve stock” refused".
pub fn cause_title(cause: &Cause, step: Option<&Text>) -> String {
    let step = step.map_or_else(|| cause.step.clone(), own);
    match (&cause.stop, cause.op, cause.refused) {
        (Some(stop), ..) => stop_title(stop, step),
        (None, Op::Run, true) => t!("cause-refused", step = step),
        (None, Op::Run, false) => t!("cause-failing", step = step),
        (None, Op::Undo, true) => t!("cause-undo-refused", step = step),
        (None, Op::Undo, false) => t!("cause-undo-failing", step = step),
    }
}

pub fn stop_title(stop: &Stop, step: String) -> String {
    let values = match stop {
        Stop::ReplyLacks(paths) | Stop::Needs(paths) => {
            paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        }
        Stop::Missing(event) => event.clone(),
        _ => String::new(),
    };
    t!(key("stop", stop), step = step, values = values)
}

/// The error behind a cause, such as "502 from payments".
pub fn cause_detail(cause: &Cause) -> String {
    let from = |fault: Option<Fault>| match (fault, cause.status) {
        (Some(fault), _) => format!("{} · {}", cause.service, t!(key("fault", fault))),
        (_, Some(status)) if !cause.refused || cause.error.is_empty() => {
            t!("status-from", status = status, service = cause.service.as_str())
        }
        _ => String::new(),
    };
    [from(cause.fault), cause.error.clone()].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}
