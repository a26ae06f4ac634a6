//! The cells of one workflow, message or transaction in the queue.

use leptos::prelude::*;
use model::{
    access::Right,
    flow::OnDeadline,
    machine::Pause,
    view::{CaseAction, MessageState, ParkedMessage, PreparedTransaction, QueueRow, WorkflowSummary},
};

use super::{
    Escalation,
    controls::case_control,
    menu::{actions_cell, item},
    owner_of,
    queue::Selection,
};
use crate::{
    clock::{Moment, age, now, timer},
    components::{StatusPill, money},
    outbox::MessagePill,
    viewer::{href, href_with, viewer},
    wording::{handling, name_of},
};

/// What tells a row from all others, wherever it moves.
pub fn id_of(row: &QueueRow) -> String {
    let of_case = || row.case.as_ref().map(|case| case.id.to_string()).unwrap_or_default();
    row.workflow.as_ref().map_or_else(of_case, |workflow| workflow.id.to_string())
}

/// What a row is called, such as "Order 1042".
pub fn name_of_row(row: &QueueRow) -> Option<String> {
    let message = || row.message.as_ref().map(|message| format!("{} {}", message.topic, message.key));
    row.workflow.as_ref().map(name_of).or_else(message).or_else(|| Some(row.transaction.as_ref()?.gid.clone()))
}

pub fn row(row: &QueueRow, selection: Selection) -> AnyView {
    let QueueRow { workflow, message, case, late_at, .. } = row.clone();
    let opened_at = case.as_ref().map(|case| case.opened_at);
    let started_at = workflow.as_ref().map(|workflow| workflow.started_at).or(opened_at).unwrap_or_default();
    let subject = match (&workflow, &message) {
        (Some(workflow), _) => workflow_cells(workflow, row, selection),
        (_, Some(message)) => message_cells(message),
        _ => row.transaction.as_ref().map(transaction_cells).into_any(),
    };
    let amount = workflow.as_ref().and_then(|workflow| workflow.amount.as_ref());
    let owner = case.as_ref().and_then(owner_of);
    let take = case.as_ref().filter(|case| case.actions.contains(&CaseAction::Take));
    let take = take.map(|case| case_control(case.id, CaseAction::Take, "button small"));
    let snoozed_until = case.as_ref().and_then(|case| case.snoozed_until);
    view! {
        {subject}
        <td class="figure end" class:none=amount.is_none()>{money(amount)}</td>
        <td class="figure" class:none=opened_at.is_none() data-label=t!("column-open-for")>{move || opened_at.map_or("—".to_owned(), |at| age(now() - at))}</td>
        <td class="timer">
            <Escalation case late_at started_at />
            {snoozed_until.map(|at| view! { <p class="said quiet">{t!("case-snoozed-until")} " " <Moment at /></p> })}
        </td>
        <td class="owner">{owner}{take}</td>
        {actions(row)}
    }
    .into_any()
}

fn actions(row: &QueueRow) -> AnyView {
    let dialog = |action: &str| match (&row.workflow, &row.message) {
        _ if !viewer().may(Right::Act) || row.only_watched => None,
        (Some(workflow), _) if workflow.cause.as_ref().is_some_and(|cause| cause.stop.is_none()) => {
            Some(href_with(&format!("/workflows/{}", workflow.id), &[("action", action)]))
        }
        (_, Some(message)) => Some(message_href(message, action)),
        _ => None,
    };
    let retry = dialog("retry").map(|address| (t!("queue-retry"), address));
    let discard = row.message.as_ref().and_then(|_| dialog("discard"));
    let discard = discard.map(|address| item(format!("{}…", t!("message-action-discard")), address));
    let of_case = row.case.iter().flat_map(|case| case.actions.iter().map(|&action| (case.id, action)));
    let of_case =
        of_case.filter(|(_, action)| *action != CaseAction::Take).map(|(id, action)| case_control(id, action, "item"));
    actions_cell(
        &id_of(row),
        &name_of_row(row).unwrap_or_default(),
        retry,
        discard.into_iter().chain(of_case).collect(),
    )
}

/// How long is left to fix it, and what happens then.
fn deadline(row: &QueueRow) -> Option<AnyView> {
    let text = match (row.paused_service.as_deref(), row.fix_by, row.on_deadline) {
        (Some(Pause::EVERYTHING), ..) => t!("left-all-paused").into_any(),
        (Some(service), ..) => t!("left-paused", service = service).into_any(),
        (_, Some(at), OnDeadline::Undo) => (move || t!("left-then-undo", time = timer(at - now()))).into_any(),
        (_, Some(at), OnDeadline::Stuck) => (move || t!("left-then-stuck", time = timer(at - now()))).into_any(),
        _ => return None,
    };
    Some(view! { <small class="quiet deadline">{text}</small> }.into_any())
}

fn workflow_cells(workflow: &WorkflowSummary, row: &QueueRow, selection: Selection) -> AnyView {
    let (id, name) = (workflow.id, name_of(workflow));
    let tick = move |event| {
        let is_ticked = event_target_checked(&event);
        selection.update(|ids| _ = if is_ticked { ids.insert(id) } else { ids.remove(&id) });
    };
    let tick_box = (viewer().may(Right::Act) && !workflow.status.has_ended() && !row.only_watched).then(|| {
        view! {
            <input type="checkbox" form="selection" name="id" value=id.to_string() aria-label=t!("queue-tick", name = name.as_str())
                prop:checked=move || selection.read().contains(&id) on:change=tick />
        }
    });
    let approval = row.awaits_approval.then(|| view! { <span class="pill busy">{t!("queue-to-approve")}</span> });
    view! {
        <td class="name">{tick_box}<a class="stop" href=href(&format!("/workflows/{id}"))>{name}</a> " " {deadline(row)}{handling(&row.handling)}</td>
        <td colspan="2"><div class="statuses"><StatusPill status=workflow.status />{approval}</div></td>
    }
    .into_any()
}

fn message_href(message: &ParkedMessage, action: &str) -> String {
    href_with(&format!("/outbox/{}/message", message.source), &[("id", &message.id), ("action", action)])
}

fn message_cells(message: &ParkedMessage) -> AnyView {
    let behind = (message.waiting_behind > 0).then(|| t!("queue-behind", count = message.waiting_behind));
    view! {
        <td class="name">
            <a class="stop" href=message_href(message, "")>{format!("{} {}", message.topic, message.key)}</a> " "
            <small class="quiet deadline">{behind}</small>
        </td>
        <td colspan="2"><MessagePill state=MessageState::Parked /></td>
    }
    .into_any()
}

fn transaction_cells(transaction: &PreparedTransaction) -> impl IntoView + use<> {
    let (prepared_at, workflow) =
        (transaction.prepared_at, transaction.workflow().map(|id| href(&format!("/workflows/{id}"))));
    view! {
        <td class="name">
            <code class="stop" tabindex="-1">{transaction.gid.clone()}</code> " "
            {workflow.map(|address| view! { <a href=address>{t!("column-workflow")}</a> })}
        </td>
        <td colspan="2">{move || t!("prepared-for", length = age(now() - prepared_at))}</td>
    }
}
