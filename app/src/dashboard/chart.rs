//! Cases opened and closed over time. Each bar is a link to its cases.

use leptos::prelude::*;
use model::view::{Bucket, CaseEvent, Dashboard, Period};

use super::case_list;
use crate::{
    clock::{date, hour_and_minute},
    components::number,
    words::key,
};

const LINES: i64 = 4;

/// The least of 1, 2, 5, 10, 20 and so on that reaches `most` in [`LINES`] steps.
fn grid_step(most: i64) -> i64 {
    let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    steps.find(|step| step * LINES >= most).unwrap_or(most)
}

pub fn chart(board: &Dashboard) -> impl IntoView + use<> {
    let step = grid_step(board.buckets.iter().map(|bucket| bucket.opened.max(bucket.closed)).max().unwrap_or(0));
    let (is_daily, labelled) = (matches!(board.period, Period::Week | Period::Month), board.buckets.len().div_ceil(7));
    let column = |(place, bucket): (usize, &Bucket)| {
        let name = if is_daily { date(bucket.since) } else { hour_and_minute(bucket.since) };
        let span = if is_daily { name.clone() } else { format!("{name}–{}", hour_and_minute(bucket.until)) };
        let bar = |event: CaseEvent, tone: &'static str, count: i64| {
            let height = format!("height:{:.1}%", 100.0 * count as f64 / (step * LINES) as f64);
            let (label, list) = (
                format!("{span}: {}", t!(key("chart", event), count = number(count))),
                case_list(event, bucket.since, bucket.until, ""),
            );
            match count {
                0 => view! { <span></span> }.into_any(),
                _ => view! { <a class=tone href=list style=height aria-label=label></a> }.into_any(),
            }
        };
        view! {
            <li class:leftward={place * 2 >= board.buckets.len()}>
                {bar(CaseEvent::Opened, "warn", bucket.opened)}
                {bar(CaseEvent::Closed, "busy", bucket.closed)}
                <p class="tip card" aria-hidden="true">
                    <b>{span.clone()}</b>
                    <span>{t!("chart-opened", count = number(bucket.opened))}</span>
                    <span>{t!("chart-closed", count = number(bucket.closed))}</span>
                </p>
                {(place % labelled == 0).then(|| view! { <small>{name.clone()}</small> })}
            </li>
        }
    };
    let scale = (0..=LINES).rev().map(|line| view! { <span>{number(line * step)}</span> }).collect_view();
    view! {
        <section class="card stack">
            <header class="spread">
                <h2>{t!(key("chart-title", board.period))}</h2>
                <p class="legend">
                    <span class="warn">{t!("cases-opened")}</span>
                    <span class="busy">{t!("cases-closed")}</span>
                    {board.zone.clone()}
                </p>
            </header>
            <div class="chart">
                <div class="scale" aria-hidden="true">{scale}</div>
                <ol>{board.buckets.iter().enumerate().map(column).collect_view()}</ol>
            </div>
        </section>
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_axis_has_round_steps_and_reaches_the_tallest_bar() {
        assert_eq!([0, 4, 5, 26, 40, 41, 4999].map(super::grid_step), [1, 1, 2, 10, 10, 20, 2000]);
    }
}
