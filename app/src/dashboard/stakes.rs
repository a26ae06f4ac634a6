//! What waits for a manager's approval, and why workflows were compensated.

use leptos::prelude::*;
use model::view::{Dashboard, Loss, WaitingApproval};

use super::compensated_list;
use crate::{
    clock::{age, now},
    components::{Meter, Table, money, number, uncounted},
    viewer::{href_with, viewer},
    wording::link_to,
    words::key,
};

/// The oldest requests, if there are any.
pub fn approvals(board: &Dashboard) -> Option<AnyView> {
    let row = |WaitingApproval { workflow, action, asked_by, asked_at }: WaitingApproval| {
        view! {
            <tr>
                <td class="name">{link_to(&workflow)}</td>
                <td>{t!(key("dialog", action))}</td>
                <td class="figure" class:none=workflow.amount.is_none()>{money(workflow.amount.as_ref())}</td>
                <td data-label=t!("column-asked-by")>{asked_by}</td>
                <td class="figure" data-label=t!("column-waiting-for")>{move || age(now() - asked_at)}</td>
            </tr>
        }
    };
    let rows = board.approvals.iter().cloned().map(row).collect_view();
    let more = Some(board.to_approve - board.approvals.len() as i64).filter(|more| *more > 0).map(|more| {
        view! { <a href=href_with("/queue", &[("approval", "true"), ("snoozed", "any")])>{t!("queue-more", count = number(more))}</a> }
    });
    let table = view! { <Table columns=&["workflow", "action", "amount", "asked-by", "waiting-for"]>{rows}</Table> };
    (!board.approvals.is_empty()).then(|| {
        view! { <section class="card stack approvals"><h2>{t!("dashboard-approvals")}</h2>{table}{more}</section> }
            .into_any()
    })
}

pub fn losses(board: &Dashboard) -> impl IntoView + use<> {
    let language = viewer().language;
    let line = |it: &Loss| {
        let (title, detail) = language.group_words(&it.id, it.cause.as_ref(), it.step_title.as_ref());
        view! {
            <a class="cause" href=compensated_list(board.since, board.until, &it.id)>
                <span>{title}<small class="quiet">{detail}</small></span>
                <span class="count"><b class="figure">{number(it.workflows)}</b><small class="quiet">{language.totals(&it.amounts)}</small></span>
                <Meter tone="back" part=it.workflows whole=board.compensated />
            </a>
        }
    };
    let all = (board.compensated > 0).then(|| t!("dashboard-lost", count = number(board.compensated)));
    let total: Vec<String> =
        [all, language.totals(&board.lost), uncounted(&board.lost)].into_iter().flatten().collect();
    view! {
        <section class="card stack losses">
            <h2>{t!("dashboard-losses")}</h2>
            <p class="quiet">{if total.is_empty() { t!("figure-none") } else { total.join(" · ") }}</p>
            {board.losses.iter().map(line).collect_view()}
        </section>
    }
}
