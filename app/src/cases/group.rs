//! The rows of the queue that share a cause.

use leptos::prelude::*;
use model::{
    access::Right,
    machine::{Op, Stop},
    view::{Cause, CauseGroup},
};

use super::{queue::Selection, row::row};
use crate::{components::number, filters::Filters, viewer::viewer};

pub fn group(group: &CauseGroup, filters: &Filters, selection: Selection) -> impl IntoView + use<> {
    let (title, detail) = viewer().language.group_words(&group.id, group.cause.as_ref(), group.step_title.as_ref());
    // Links from the group keep the filters, so that they lead to the very rows that it counts.
    let more = Some(group.count - group.rows.len() as i64).filter(|more| *more > 0).map(|more| {
        let text = t!("queue-more", count = number(more));
        match filters.get("cause") {
            "" => view! { <a href=filters.link(&[("cause", &group.id)])>{text}</a> }.into_any(),
            _ => view! { <span class="quiet">{text}</span> }.into_any(),
        }
    });
    let has_no_action = |cause: &Cause| {
        matches!(
            cause.stop,
            Some(Stop::Missing(_) | Stop::UnusedSignal(_) | Stop::NoService(_) | Stop::ServicePaused(_))
        )
    };
    let on_all =
        group.cause.as_ref().filter(|cause| viewer().may(Right::Act) && !has_no_action(cause)).map(|cause| {
            if group.rows.iter().all(|row| row.only_watched) {
                return view! { <span class="quiet">{t!("why-not-only-watched")}</span> }.into_any();
            }
            let button = |action: &str| {
                let (address, label) =
                    (filters.link(&[("all", action), ("of", &group.id)]), format!("queue-{action}-all"));
                view! { <a class="button" href=address data-noscroll>{t!(label, count = number(group.count))}</a> }
            };
            view! { <div class="actions">{button("retry")}{matches!(cause.op, Op::Check | Op::Run).then(|| button("compensate"))}</div> }.into_any()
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
