//! The queue: what needs a person, most urgent first, grouped by cause.

use leptos::{prelude::*, server_fn::codec::Json};
use leptos_meta::Title;
use model::{
    access::Right,
    flow::OnDeadline,
    view::{CauseGroup, Message, Queue, QueueRow},
};

use super::Escalation;
use crate::{
    clock::{age, now, timer},
    components::{Glyph, Icon, StatusPill},
    door::Failed,
    live::{Steady, live_page},
    viewer::{href, href_with, parameter, viewer},
    workflows::wording::{cause_detail, cause_title, name_of},
};

#[server(prefix = "/console", endpoint = "queue", input = Json)]
async fn read_queue(cause: String) -> Result<(Queue, Vec<Message>), Failed> {
    crate::door::through(|engine, caller| async move {
        let parked = if cause.is_empty() { engine.parked_messages(&caller).await? } else { Vec::new() };
        Ok((engine.queue(&caller, Some(&*cause).filter(|id| !id.is_empty())).await?, parked))
    })
    .await
}

#[component]
pub fn QueuePage() -> impl IntoView {
    live_page(parameter("cause"), read_queue, |queue| {
        let is_one_cause = !parameter("cause").read_untracked().is_empty();
        let totals = move || t!("queue-totals", open = queue.read().0.open_cases, early = queue.read().0.not_yet_late);
        let groups = move || match queue.read().0.groups.as_slice() {
            [] if queue.read().1.is_empty() => view! {
                <section class="card empty">
                    <h2 class="good"><Icon glyph=Glyph::Check /> " " {t!("queue-empty")}</h2>
                    <p>{t!("queue-empty-advice")}</p>
                    <a href=href("/workflows")>{t!("list-show-all")}</a>
                </section>
            }
            .into_any(),
            groups => groups.iter().map(|each| group(each, is_one_cause)).collect_view().into_any(),
        };
        view! {
            <Title text=t!("nav-queue") />
            <header class="heading">
                <div class="title"><h1>{t!("nav-queue")}</h1><span class="quiet">{totals}</span></div>
                {is_one_cause.then(|| view! { <a href=href("/queue")>{t!("queue-all-causes")}</a> })}
            </header>
            <Steady>{groups}{move || crate::outbox::parked(&queue.read().1)}</Steady>
        }
        .into_any()
    })
}

fn group(group: &CauseGroup, is_only: bool) -> impl IntoView + use<> {
    let title =
        group.cause.as_ref().map_or_else(|| t!("cause-slow"), |cause| cause_title(cause, group.step_title.as_ref()));
    let more = Some(group.count - group.rows.len() as i64).filter(|more| *more > 0).map(|more| match is_only {
        true => view! { <span class="quiet">{t!("queue-more", count = more)}</span> }.into_any(),
        false => view! { <a href=href_with("/queue", &[("cause", &group.id)])>{t!("queue-more", count = more)}</a> }
            .into_any(),
    });
    view! {
        <section class="card group">
            <header class="title">
                <h2>{title}</h2>
                <span class="pill quiet">{group.count}</span>
                <span class="quiet">{group.cause.as_ref().map(cause_detail)}</span>
            </header>
            <table class="rows">
                <thead>
                    <tr>
                        <th>{t!("column-workflow")}</th>
                        <th>{t!("column-status")}</th>
                        <th>{t!("column-open-for")}</th>
                        <th>{t!("column-escalation")}</th>
                        <th>{t!("time-left-to-fix")}</th>
                        <th><span class="unseen">{t!("actions-label")}</span></th>
                    </tr>
                </thead>
                <tbody>{group.rows.iter().map(row).collect_view()}</tbody>
            </table>
            <p class="paging">{more}</p>
        </section>
    }
}

fn row(row: &QueueRow) -> impl IntoView + use<> {
    let QueueRow { workflow, case, late_at, fix_by, on_deadline } = row.clone();
    let (path, opened_at) = (format!("/workflows/{}", workflow.id), case.as_ref().map(|case| case.opened_at));
    let time_left = move || match (fix_by, on_deadline) {
        (None, _) => "—".to_owned(),
        (Some(at), OnDeadline::Undo) => t!("left-then-undo", time = timer(at - now())),
        (Some(at), OnDeadline::Stuck) => t!("left-then-stuck", time = timer(at - now())),
    };
    let can_retry = viewer().may(Right::Act) && workflow.cause.as_ref().is_some_and(|cause| cause.stop.is_none());
    view! {
        <tr>
            <td class="name"><a href=href(&path)>{name_of(&workflow)}</a></td>
            <td><StatusPill status=workflow.status /></td>
            <td class="figure" data-label=t!("column-open-for")>{move || opened_at.map_or("—".to_owned(), |at| age(now() - at))}</td>
            <td><Escalation case late_at started_at=workflow.started_at /></td>
            <td class="figure" data-label=t!("time-left-to-fix")>{time_left}</td>
            <td class="end">
                {can_retry.then(|| view! { <a class="button small" href=href_with(&path, &[("action", "retry")])>{t!("queue-retry")}</a> })}
            </td>
        </tr>
    }
}
