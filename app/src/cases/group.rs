//! One cause in the queue: its line, and under that what is known of it and its rows.

use leptos::prelude::*;
use model::{
    access::Right,
    flow::{OnDeadline, Op},
    machine::{Cause, Stop},
    status::Status,
    text::clip,
    view::{CauseGroup, MessageState, QueueRow},
};

use super::{
    Escalation,
    menu::{actions_cell, item},
    queue::Selection,
    row::{id_of, row},
};
use crate::{
    clock::{age, now, timer},
    components::{Disclosure, StatusPill, number, sums, uncounted},
    filters::Filters,
    outbox::MessagePill,
    viewer::{href, href_with, viewer},
    wording::{cause_href, last_time, name_of, novelty_pill, runbook_link},
};

/// The fold is made once, so that no update opens or closes it. The style sheet hides the rows while it is closed.
pub fn group(
    id: String,
    group: Memo<Option<CauseGroup>>,
    filters: Filters,
    is_open: bool,
    selection: Selection,
) -> AnyView {
    let filters = StoredValue::new(filters);
    let part = move |draw: fn(&CauseGroup, &Filters) -> AnyView| {
        move || group.read().as_ref().map(|it| draw(it, &filters.read_value()))
    };
    let ids = move || group.read().iter().flat_map(|group| &group.rows).map(id_of).collect::<Vec<_>>();
    let each = move |id: String| {
        let found = Memo::new(move |_| group.read().as_ref()?.rows.iter().find(|row| id_of(row) == id).cloned());
        view! { <tr class="inner row">{move || found.read().as_ref().map(|it| row(it, selection))}</tr> }
    };
    view! {
        <tbody class="group">
            <tr class="line">
                <th scope="rowgroup" class="name">
                    <Disclosure name=format!("queue {id}") class="fold" is_open>
                        <summary class="stop">{part(title)}</summary>
                    </Disclosure>
                </th>
                {part(figures)}
            </tr>
            {part(advice)}
            <For each=ids key=String::clone children=each />
            {part(rest)}
        </tbody>
    }
    .into_any()
}

fn words(group: &CauseGroup) -> (String, String) {
    viewer().language.group_words(&group.id, group.cause.as_ref(), group.step_title.as_ref())
}

fn title(group: &CauseGroup, _: &Filters) -> AnyView {
    let (title, mut detail) = words(group);
    if let [QueueRow { workflow: Some(workflow), handling, .. }] = &group.rows[..]
        && detail.is_empty()
    {
        let note = handling.note.as_ref().map(|note| format!(" · “{}”", clip(&note.text, 80)));
        detail = name_of(workflow) + &note.unwrap_or_default();
    }
    let undone_at =
        group.rows.iter().filter(|row| row.on_deadline == OnDeadline::Undo).filter_map(|row| row.fix_by).min();
    let count = group.count;
    let deadline =
        undone_at.map(|at| view! { " · " {move || t!("queue-undone-in", count = count, time = timer(at - now()))} });
    view! { <b>{title}</b> " " {novelty_pill(group.novelty)} <small class="quiet">{detail}{deadline}</small> }
        .into_any()
}

fn figures(group: &CauseGroup, filters: &Filters) -> AnyView {
    let due_at = |row: &&QueueRow| row.case.as_ref().map(|case| case.opened_at).or(row.late_at);
    let timer = group.rows.iter().min_by_key(due_at).map(|row| {
        let started_at = row.workflow.as_ref().map(|workflow| workflow.started_at).unwrap_or_default();
        view! { <Escalation case=row.case.clone() late_at=row.late_at started_at /> }
    });
    let owners = match &group.owners[..] {
        [first, _, _, ..] => Some(t!("queue-owners", name = first.as_str(), count = group.owners.len() - 1)),
        [] => None,
        few => Some(few.join(", ")),
    };
    let oldest = group.oldest;
    view! {
        <td><div class="statuses">{statuses(group)}</div></td>
        <td class="figure end" data-label=t!("column-count")>{number(group.count)}</td>
        <td class="figure end amount">{sums(&group.at_stake)}{uncounted(&group.at_stake).map(|text| view! { <small class="quiet">{text}</small> })}</td>
        <td class="figure" class:none=oldest.is_none() data-label=t!("column-oldest-case")>{move || oldest.map_or("—".to_owned(), |at| age(now() - at))}</td>
        <td class="timer">{timer}</td>
        <td class:none=owners.is_none() data-label=t!("case-owner")>{owners.clone().unwrap_or("—".to_owned())}</td>
        {actions(group, filters)}
    }
    .into_any()
}

/// Those of its most urgent rows.
fn statuses(group: &CauseGroup) -> AnyView {
    if group.rows.iter().any(|row| row.message.is_some()) {
        return view! { <MessagePill state=MessageState::Parked /> }.into_any();
    }
    let statuses: std::collections::BTreeSet<Status> =
        group.rows.iter().flat_map(|row| &row.workflow).map(|it| it.status).collect();
    statuses.into_iter().map(|status| view! { <StatusPill status /> }).collect_view().into_any()
}

/// Whether retrying or compensating all that have this cause can do anything.
fn takes_bulk_actions(cause: &Cause) -> bool {
    !matches!(cause.stop, Some(Stop::Missing(_) | Stop::UnusedSignal(_) | Stop::NoService(_) | Stop::ServicePaused(_)))
}

/// What the viewer can do to the whole group, each with its address. The main one is first.
fn offers(group: &CauseGroup, filters: &Filters) -> Vec<(String, String)> {
    if !viewer().may(Right::Act) {
        return Vec::new();
    }
    // A bulk action leaves these alone.
    let held_back = group.rows.iter().filter(|row| row.awaits_approval || row.handling.pause.is_some()).count();
    let count = group.count - held_back as i64;
    let label = |action: &str| t!(format!("queue-{action}-all"), count = number(count));
    // These keep the filters, so that they lead to the very rows that the group counts.
    let bulk = |action: &str| (label(action), filters.link(&[("all", action), ("of", &group.id)]));
    match (&group.cause, group.id.strip_prefix("parked-")) {
        (_, Some(source)) => vec![(t!("queue-retry"), href_with(&format!("/outbox/{source}"), &[("all", "retry")]))],
        (Some(Cause { stop: Some(Stop::ServicePaused(service)), .. }), _) => {
            vec![(
                format!("{}…", t!("service-action-resume")),
                href_with("/services", &[("service", service), ("do", "resume")]),
            )]
        }
        (Some(cause), _) if takes_bulk_actions(cause) && count > 0 && !is_only_watched(group) => match cause.op {
            Op::Check | Op::Run => vec![bulk("retry"), bulk("compensate")],
            _ => vec![bulk("retry")],
        },
        _ => Vec::new(),
    }
}

fn is_only_watched(group: &CauseGroup) -> bool {
    group.rows.iter().all(|row| row.only_watched)
}

fn actions(group: &CauseGroup, filters: &Filters) -> AnyView {
    let mut offers = offers(group, filters).into_iter();
    let alone = filters.get("cause").is_empty().then(|| filters.link(&[("cause", &group.id)]));
    let open = match &group.rows[..] {
        [QueueRow { workflow: Some(only), .. }] => Some(href(&format!("/workflows/{}", only.id))),
        _ => alone.clone(),
    };
    let main = offers.next().or(open.map(|address| (t!("open"), address)));
    let alone = alone.map(|address| (t!("queue-only-this"), address));
    let others = offers.chain(alone).chain([(t!("cause-history"), cause_href(&group.id))]);
    actions_cell(&group.id, &words(group).0, main, others.map(|(label, address)| item(label, address)).collect())
}

/// What may help: whether its service answers again, what ended it last time, and its runbook.
fn advice(group: &CauseGroup, _: &Filters) -> AnyView {
    let recovery = group.recovery.clone().zip(group.cause.as_ref()).map(|(recovery, cause)| {
        let service = cause.service.clone();
        move || {
            t!(
                "queue-recovery",
                service = service.as_str(),
                count = recovery.calls,
                shown = number(recovery.calls),
                length = age(now() - recovery.since)
            )
        }
    });
    let only_watched = (viewer().may(Right::Act) && is_only_watched(group)).then(|| t!("why-not-only-watched"));
    view! {
        <tr class="inner advice">
            <td colspan="8">
                <p>
                    {recovery.map(|text| view! { <span>{text}</span> })}
                    {group.last_time.as_ref().map(|episode| view! { <span>{last_time(episode, group.oldest)}</span> })}
                    {only_watched.map(|text| view! { <span>{text}</span> })}
                    {runbook_link(group.runbook.as_deref())}
                    <a href=cause_href(&group.id)>{t!("cause-history")}</a>
                </p>
            </td>
        </tr>
    }
    .into_any()
}

fn rest(group: &CauseGroup, filters: &Filters) -> AnyView {
    let more = Some(group.count - group.rows.len() as i64).filter(|more| *more > 0).map(|more| {
        let text = t!("queue-more", count = number(more));
        let link = match filters.get("cause") {
            "" => view! { <a class="stop" href=filters.link(&[("cause", &group.id)])>{text}</a> }.into_any(),
            _ => view! { <span class="quiet">{text}</span> }.into_any(),
        };
        view! { <tr class="inner advice"><td colspan="8">{link}</td></tr> }
    });
    more.into_any()
}
