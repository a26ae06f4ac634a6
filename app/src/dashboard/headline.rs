//! The figures at the top of the dashboard.

use chrono::TimeDelta;
use leptos::prelude::*;
use model::view::{CaseEvent, Dashboard, Spread};

use super::{case_list, late_list};
use crate::{
    clock::{age, length, now},
    components::{number, sums, uncounted},
    viewer::href_with,
};

/// How things stand now, whatever the period.
pub fn now_figures(board: &Dashboard) -> impl IntoView + use<> {
    let open: i64 = board.owners.iter().map(|held| held.cases).sum();
    let unowned = board.owners.iter().find(|held| held.name.is_none()).map_or(0, |held| held.cases);
    let highest = match board.teams.first().and_then(|held| Some((held.name.clone()?, held.clone()))) {
        Some((team, held)) => {
            let oldest = (move || t!("figure-oldest", length = age(now() - held.oldest))).into_any();
            let tone = if held.level > 1 { "bad" } else { "" };
            figure(
                t!("figure-with", team = team.as_str()),
                number(held.cases),
                tone,
                oldest,
                late_list(&[("team", &team)]),
            )
        }
        None => figure(t!("figure-with-teams"), number(0), "", t!("figure-none-handed").into_any(), late_list(&[])),
    };
    view! {
        <div class="headline">
            <a class="card" href=href_with("/queue", &[("snoozed", "any")])>
                <span>{t!("figure-at-stake")}</span>
                <b>{sums(&board.at_stake)}</b>
                <span>{uncounted(&board.at_stake).unwrap_or_else(|| at_stake_note(board))}</span>
            </a>
            {figure(t!("figure-open"), number(open), "", t!("figure-unowned", count = number(unowned)).into_any(), late_list(&[]))}
            {highest}
            {figure(t!("queue-to-approve"), number(board.to_approve), if board.to_approve > 0 { "warn" } else { "" }, t!("figure-to-approve").into_any(),
                href_with("/queue", &[("approval", "true"), ("snoozed", "any")]))}
        </div>
    }
}

fn at_stake_note(board: &Dashboard) -> String {
    match board.at_stake.without_amount {
        0 => t!("figure-in-queue"),
        _ => t!("figure-no-amounts"),
    }
}

/// How the period has gone.
pub fn period_figures(board: &Dashboard) -> impl IntoView + use<> {
    let opened: i64 = board.buckets.iter().map(|bucket| bucket.opened).sum();
    let cases = |event: CaseEvent| case_list(event, board.since, board.until, "");
    view! {
        <div class="headline">
            {figure(t!("cases-opened"), number(opened), "", t!("figure-before", count = number(board.opened_before)).into_any(), cases(CaseEvent::Opened))}
            {spread(t!("figure-take"), board.time_to_take.as_ref(), cases(CaseEvent::Taken))}
            {spread(t!("figure-resolve"), board.time_to_resolve.as_ref(), cases(CaseEvent::Closed))}
        </div>
    }
}

fn spread(label: String, spread: Option<&Spread>, list: String) -> AnyView {
    let words = |seconds: f64| length(TimeDelta::milliseconds((seconds * 1000.0) as i64));
    let (median, rest) = match spread {
        Some(spread) => (
            words(spread.median_seconds),
            t!("figure-p90", length = words(spread.p90_seconds), count = number(spread.cases)),
        ),
        None => ("—".to_owned(), t!("figure-none")),
    };
    figure(label, median, "", rest.into_any(), list)
}

fn figure(label: String, value: String, tone: &'static str, note: AnyView, list: String) -> AnyView {
    view! { <a class="card" href=list><span>{label}</span><b class=tone>{value}</b><span>{note}</span></a> }.into_any()
}
