//! The workflow's case, or how long until it has one.

use leptos::prelude::*;

use super::Story;
use crate::{
    cases::Escalation,
    clock::{Moment, age, now},
};

pub fn case(story: &Story) -> impl IntoView + use<> {
    let (case, late_at) = (story.situation.case.clone(), story.situation.late_at);
    let times = case.as_ref().map(|case| {
        let (opened_at, closed_at) = (case.opened_at, case.closed_at);
        view! {
            <dl class="pairs">
                <dt>{t!("case-opened")}</dt>
                <dd><Moment at=opened_at /></dd>
                <dt>{t!("column-open-for")}</dt>
                <dd>{move || age(closed_at.unwrap_or_else(now) - opened_at)}</dd>
                {closed_at.map(|at| view! { <dt>{t!("case-closed")}</dt><dd><Moment at /></dd> })}
            </dl>
        }
    });
    let open_case = case.clone().filter(|case| case.closed_at.is_none());
    let escalation = open_case.is_some() || late_at.is_some();
    (case.is_some() || late_at.is_some()).then(|| {
        view! {
            <section class="card stack">
                <h2>{t!("case")}</h2>
                {times}
                {escalation.then(|| view! { <Escalation case=open_case late_at started_at=story.workflow.started_at /> })}
            </section>
        }
    })
}
