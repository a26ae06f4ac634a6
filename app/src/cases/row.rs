//! One row of the queue.

use leptos::prelude::*;
use model::{
    access::Right,
    flow::OnDeadline,
    machine::Pause,
    view::{MessageState, ParkedMessage, PreparedTransaction, QueueRow, WorkflowSummary},
};

use super::{Escalation, case_controls, owner_of, queue::Selection};
use crate::{
    clock::{Moment, age, now, timer},
    components::StatusPill,
    outbox::MessagePill,
    viewer::{href, href_with, viewer},
    workflows::wording::{handling, name_of},
};

pub fn row(row: &QueueRow, selection: Selection) -> impl IntoView + use<> {
    let QueueRow { workflow, message, case, late_at, fix_by, on_deadline, paused_service, .. } = row.clone();
    let (opened_at, behind) =
        (case.as_ref().map(|case| case.opened_at), message.as_ref().map(|message| message.waiting_behind));
    let started_at = workflow.as_ref().map(|workflow| workflow.started_at).or(opened_at).unwrap_or_default();
    let time_left = move || match (fix_by, on_deadline, behind) {
        _ if paused_service.as_deref() == Some(Pause::EVERYTHING) => t!("left-all-paused"),
        _ if paused_service.is_some() => t!("left-paused", service = paused_service.clone().unwrap_or_default()),
        (Some(at), OnDeadline::Undo, _) => t!("left-then-undo", time = timer(at - now())),
        (Some(at), OnDeadline::Stuck, _) => t!("left-then-stuck", time = timer(at - now())),
        (None, _, Some(behind @ 1..)) => t!("queue-behind", count = behind),
        _ => "—".to_owned(),
    };
    let (subject, retry) = match (&workflow, &message) {
        (Some(workflow), _) => workflow_cells(workflow, row, selection),
        (_, Some(message)) => message_cells(message),
        _ => (row.transaction.as_ref().map(transaction_cells).into_any(), None),
    };
    let retry = retry.filter(|_| viewer().may(Right::Act));
    let (owner, controls) = (case.as_ref().and_then(owner_of), case.as_ref().map(case_controls));
    let snoozed_until = case.as_ref().and_then(|case| case.snoozed_until);
    view! {
        <tr>
            {subject}
            <td class="figure" data-label=t!("column-open-for")>{move || opened_at.map_or("—".to_owned(), |at| age(now() - at))}</td>
            <td>
                <Escalation case late_at started_at />
                {snoozed_until.map(|at| view! { <p class="said quiet">{t!("case-snoozed-until")} " " <Moment at /></p> })}
            </td>
            <td class="figure" data-label=t!("time-left-to-fix")>{time_left}</td>
            <td>
                <div class="actions">
                    <span class="owner">{owner}</span>
                    {controls}
                    {retry.map(|address| view! { <a class="button small" href=address>{t!("queue-retry")}</a> })}
                </div>
            </td>
        </tr>
    }
}

/// The first two cells, and the address of the dialog that retries it.
type Cells = (AnyView, Option<String>);

fn workflow_cells(workflow: &WorkflowSummary, row: &QueueRow, selection: Selection) -> Cells {
    let QueueRow { awaits_approval, only_watched, .. } = *row;
    let (id, name, path) = (workflow.id, name_of(workflow), format!("/workflows/{}", workflow.id));
    let tick = move |event| {
        let is_ticked = event_target_checked(&event);
        selection.update(|ids| _ = if is_ticked { ids.insert(id) } else { ids.remove(&id) });
    };
    let tick_box = (viewer().may(Right::Act) && !workflow.status.has_ended() && !only_watched).then(|| {
        view! {
            <input type="checkbox" form="selection" name="id" value=id.to_string() aria-label=t!("queue-tick", name = name.as_str())
                prop:checked=move || selection.read().contains(&id) on:change=tick />
        }
    });
    let cells = view! {
        <td class="name">{tick_box}<a href=href(&path)>{name}</a>{handling(&row.handling)}</td>
        <td><StatusPill status=workflow.status /> " " {awaits_approval.then(|| view! { <span class="pill busy">{t!("queue-to-approve")}</span> })}</td>
    };
    let can_retry = !only_watched && workflow.cause.as_ref().is_some_and(|cause| cause.stop.is_none());
    (cells.into_any(), can_retry.then(|| href_with(&path, &[("action", "retry")])))
}

fn message_cells(message: &ParkedMessage) -> Cells {
    let address = |action: &str| {
        href_with(&format!("/outbox/{}/message", message.source), &[("id", &message.id), ("action", action)])
    };
    let cells = view! {
        <td class="name"><a href=address("")>{format!("{} {}", message.topic, message.key)}</a></td>
        <td><MessagePill state=MessageState::Parked /></td>
    };
    (cells.into_any(), Some(address("retry")))
}

fn transaction_cells(transaction: &PreparedTransaction) -> impl IntoView + use<> {
    let (prepared_at, workflow) =
        (transaction.prepared_at, transaction.workflow().map(|id| href(&format!("/workflows/{id}"))));
    view! {
        <td class="name">
            <code>{transaction.gid.clone()}</code> " "
            {workflow.map(|address| view! { <a href=address>{t!("column-workflow")}</a> })}
        </td>
        <td>{move || t!("prepared-for", length = age(now() - prepared_at))}</td>
    }
}
