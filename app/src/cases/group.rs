//! The rows of the queue that share a cause.

use leptos::prelude::*;
use model::{
    access::Right,
    machine::Op,
    view::{CaseFilter, CauseGroup},
};

use super::{queue::Selection, row::row};
use crate::{
    components::number,
    viewer::{href_with, viewer},
    workflows::wording::{cause_detail, cause_title},
};

pub fn group(group: &CauseGroup, filter: &CaseFilter, selection: Selection) -> impl IntoView + use<> {
    let (title, detail) = match (&group.cause, group.id.strip_prefix("parked-")) {
        (Some(cause), _) => (cause_title(cause, group.step_title.as_ref()), cause_detail(cause)),
        (_, Some(source)) => (t!("outbox-parked"), t!("outbox-of", source = source)),
        _ if group.id == "escalated" => (t!("cause-escalated"), String::new()),
        _ => (t!("cause-slow"), String::new()),
    };
    // Links from the group keep the filter, so that they lead to the very rows that it counts.
    let link = |path: &str, action: &str| {
        let [owner, team, flow] =
            [&filter.owner, &filter.team, &filter.flow].map(|text| text.as_deref().unwrap_or_default());
        let (late, snoozed) =
            (filter.late.map(|late| late.to_string()), filter.snoozed.map(|snoozed| snoozed.to_string()));
        let flags = [("late", late.as_deref().unwrap_or_default()), ("snoozed", snoozed.as_deref().unwrap_or("any"))];
        href_with(
            path,
            &[
                [("action", action), ("cause", &group.id), ("owner", owner), ("team", team), ("flow", flow)].as_slice(),
                &flags,
            ]
            .concat(),
        )
    };
    let more = Some(group.count - group.rows.len() as i64).filter(|more| *more > 0).map(|more| match filter.cause {
        Some(_) => view! { <span class="quiet">{t!("queue-more", count = number(more))}</span> }.into_any(),
        None => view! { <a href=link("/queue", "")>{t!("queue-more", count = number(more))}</a> }.into_any(),
    });
    let on_all = group.cause.as_ref().filter(|_| viewer().may(Right::Act)).map(|cause| {
        let compensate = view! { <a class="button" href=link("/bulk/new", "compensate")>{t!("queue-compensate-all", count = number(group.count))}</a> };
        view! {
            <div class="actions">
                <a class="button" href=link("/bulk/new", "retry")>{t!("queue-retry-all", count = number(group.count))}</a>
                {(cause.op == Op::Run).then_some(compensate)}
            </div>
        }
    });
    view! {
        <section class="card group">
            <header class="heading">
                <div class="title"><h2>{title}</h2><span class="pill quiet">{number(group.count)}</span><span class="quiet">{detail}</span></div>
                {on_all}
            </header>
            <table class="rows">
                <thead>
                    <tr>
                        <th>{if group.id.starts_with("parked-") { t!("column-topic") } else { t!("column-workflow") }}</th>
                        <th>{t!("column-status")}</th>
                        <th>{t!("column-open-for")}</th>
                        <th>{t!("column-escalation")}</th>
                        <th>{t!("time-left-to-fix")}</th>
                        <th>{t!("case-owner")}</th>
                    </tr>
                </thead>
                <tbody>{group.rows.iter().map(|each| row(each, selection)).collect_view()}</tbody>
            </table>
            <p class="paging">{more}</p>
        </section>
    }
}
