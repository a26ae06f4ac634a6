//! The same things called the same on every page.

use leptos::prelude::*;
use model::{
    flow::Kind,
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

/// A call's own title, or else what it does to its step, such as "Cancel: payment".
pub fn op_title(kind: Kind, op: Op, step: &Text, title: Option<&Text>) -> String {
    match (op, title) {
        (Op::Run, _) => own(step),
        (_, Some(title)) => own(title),
        (_, None) => t!(format!("{}-of", kind.key(op)), step = own(step)),
    }
}

pub fn call_title(call: &CallView) -> String {
    op_title(call.kind, call.op, &call.step_title, call.title.as_ref())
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
    let step = step.cloned().unwrap_or_else(|| cause.step.as_str().into());
    let (call, step) = (op_title(cause.kind, cause.op, &step, None), own(&step));
    match (&cause.stop, cause.op, cause.refused) {
        (Some(stop), ..) => stop_title(stop, step),

        (None, Op::Undo, true) => t!("cause-undo-refused", step = step),
        (None, Op::Undo, false) => t!("cause-undo-failing", step = step),
        (None, _, true) => t!("cause-refused", step = call),
        (None, _, false) => t!("cause-failing", step = call),
    }
}

pub fn stop_title(stop: &Stop, step: String) -> String {
    let values = match stop {
        Stop::ReplyLacks(paths) | Stop::Needs(paths) | Stop::UndoNeeds(paths) | Stop::PayloadFull(paths) => {
            paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        }
        Stop::Missing(name)
        | Stop::NoSignal(name)
        | Stop::Abandoned(name)
        | Stop::NoService(name)
        | Stop::UnusedSignal(name) => name.clone(),
        Stop::Condition(path) => path.to_string(),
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
