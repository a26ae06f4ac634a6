//! A live timer to whatever comes next for a case: being late, or reaching the next team.

use leptos::prelude::*;
use model::{time::Time, view::Case};

use crate::clock::{now, timer};

#[component]
pub fn Escalation(case: Option<Case>, late_at: Option<Time>, started_at: Time) -> impl IntoView {
    let state = Memo::new(move |_| {
        let now = now();
        let share = |from: Time, to: Time| {
            ((now - from).as_seconds_f64() / (to - from).as_seconds_f64().max(0.001)).clamp(0.0, 1.0)
        };
        let Some(case) = &case else {
            let late_at = late_at.unwrap_or(now);
            return ("quiet", t!("escalation-late-in", time = timer(late_at - now)), share(started_at, late_at));
        };
        let (passed, ahead) =
            case.escalation.split_at(case.escalation.partition_point(|level| level.at <= now.max(case.opened_at)));
        match (passed.last(), ahead.first()) {
            (reached, Some(next)) => {
                let share = share(reached.map_or(case.opened_at, |level| level.at), next.at);
                let tone = if share > 0.85 {
                    "bad"
                } else if share > 0.5 {
                    "warn"
                } else {
                    "quiet"
                };
                (tone, t!("escalation-next", team = next.team.as_str(), time = timer(next.at - now)), share)
            }
            (Some(last), None) => {
                ("bad", t!("escalation-with", team = last.team.as_str(), time = timer(now - last.at)), 1.0)
            }
            (None, None) => ("bad", t!("escalation-late-for", time = timer(now - case.opened_at)), 1.0),
        }
    });
    view! {
        <div class=move || format!("escalation {}", state.read().0) role="timer">
            <span>{move || state.get().1}</span>
            <span class="meter" style=move || format!("--width:{:.1}%", 100.0 * state.read().2)></span>
        </div>
    }
}
