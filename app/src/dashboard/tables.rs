//! The dashboard's breakdowns: by cause, by flow, and by who has the cases.

use leptos::prelude::*;
use model::view::{CaseEvent, CaseFilter, CauseCount, Dashboard, Durations, FlowFigures, Held};

use super::{case_list, late_list, stamp};
use crate::{
    clock::{age, now},
    components::{Meter, Table, number},
    viewer::{href_with, viewer},
};

pub fn causes(board: &Dashboard) -> impl IntoView + use<> {
    let most = board.causes.first().map_or(0, |top| top.cases);
    let line = |it: &CauseCount| {
        let (title, detail) = viewer().language.group_words(&it.id, it.cause.as_ref(), it.step_title.as_ref());
        view! {
            <a class="cause" href=case_list(CaseEvent::Opened, board.since, board.until, &it.id)>
                <span>{title}<small class="quiet">{detail}</small></span>
                <b class="figure">{number(it.cases)}</b>
                <Meter tone="busy" part=it.cases whole=most />
            </a>
        }
    };
    view! {
        <section class="card stack">
            <h2>{t!("dashboard-causes")}</h2>
            {board.causes.iter().map(line).collect_view()}
            {board.causes.is_empty().then(|| view! { <p class="quiet">{t!("figure-none")}</p> })}
        </section>
    }
}

pub fn flows(board: &Dashboard) -> impl IntoView + use<> {
    let (since, until) = (stamp(board.since), stamp(board.until));
    let row = |it: &FlowFigures| {
        let flow = [("flow", &*it.flow), ("source", &it.source)];
        let list = |status: &str| {
            href_with("/workflows", &[&flow[..], &[("since", &since), ("until", &until), ("status", status)]].concat())
        };
        let ended = |status: &str, count: i64| {
            view! { <td class="figure" data-label=t!(format!("status-{status}"))><a href=list(status)>{number(count)}</a></td> }
        };
        // Rounded down, so that 100% means all of them.
        let share = (it.started > 0).then(|| format!("({}%)", 100 * it.completed / it.started));
        view! {
            <tr>
                <td class="name"><b>{it.flow.clone()}</b> " " <small class="quiet">{it.source.clone()}</small></td>
                <td class="figure" data-label=t!("column-started")><a href=list("")>{number(it.started)}</a></td>
                <td data-label=t!("status-completed")>
                    <a class="share" href=list("completed")>
                        <Meter tone="good" part=it.completed whole=it.started />
                        <span class="figure">{number(it.completed)} " " <span class="quiet">{share}</span></span>
                    </a>
                </td>
                {ended("compensated", it.compensated)}
                {ended("resolved", it.resolved)}
                <td class="figure" class:none=it.took.is_none() data-label=t!("column-takes")>{durations(it.took.as_ref())}</td>
                <td class="figure" data-label=t!("column-late")><a href=late_list(&flow)>{number(it.late)}</a></td>
            </tr>
        }
    };
    let rows = board.flows.iter().map(row).collect_view();
    let table = match board.flows.is_empty() {
        true => view! { <p class="quiet">{t!("dashboard-no-flows")}</p> }.into_any(),
        false => {
            view! { <Table columns=&["flow", "started", "completed", "compensated", "resolved", "takes", "late"]>{rows}</Table> }
                .into_any()
        }
    };
    view! { <section class="card stack"><h2>{t!("dashboard-flows")}</h2>{table}</section> }
}

/// Such as "half within 2 s", over "9 in 10 within 30 s".
fn durations(took: Option<&Durations>) -> AnyView {
    let words = |ms: i64| match ms {
        ..1000 => t!("length-ms", ms = ms),
        1000..3_600_000 => age(chrono::TimeDelta::milliseconds(ms)),
        _ => t!("length-h", h = number(ms / 3_600_000)),
    };
    let Some(took) = took else { return "—".into_any() };
    view! {
        {t!("took-half", length = words(took.half_within_ms))} " "
        <small class="quiet">{t!("took-most", length = words(took.nine_tenths_within_ms))}</small>
    }
    .into_any()
}

pub fn holders(board: &Dashboard) -> impl IntoView + use<> {
    let row = |by: &'static str, held: &Held| {
        let (oldest, list) = (held.oldest, late_list(&[(by, held.name.as_deref().unwrap_or(CaseFilter::NOBODY))]));
        let level = (by == "team" && held.name.is_some()).then(|| t!("dashboard-level", level = held.level));
        view! {
            <tr>
                <td class="name"><a href=list>{held.name.clone().unwrap_or_else(|| t!("case-nobody"))}</a> " " <span class="quiet">{level}</span></td>
                <td class="figure" data-label=t!("column-open")>{number(held.cases)}</td>
                <td class="figure" data-label=t!("column-oldest-case")>{move || age(now() - oldest)}</td>
            </tr>
        }
    };
    let [teams, owners] = [("team", &board.teams), ("owner", &board.owners)]
        .map(|(by, all)| all.iter().map(|held| row(by, held)).collect_view());
    let tables = match board.owners.is_empty() {
        true => view! { <p class="quiet">{t!("dashboard-nothing-late")}</p> }.into_any(),
        false => view! {
            <div class="halves">
                <Table columns=&["team", "open", "oldest-case"]>{teams}</Table>
                <Table columns=&["owner", "open", "oldest-case"]>{owners}</Table>
            </div>
        }
        .into_any(),
    };
    view! { <section class="card stack holders"><h2>{t!("dashboard-holders")}</h2>{tables}</section> }
}
