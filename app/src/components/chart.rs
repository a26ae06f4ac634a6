//! Two counts over time, as bars. Each bar is a link to what it counts.

use leptos::prelude::*;
use model::time::Time;

use super::number;
use crate::clock::{date, hour_and_minute};

/// One of the two things that a chart counts.
pub struct Series {
    pub name: String,
    pub tone: &'static str,
    /// The key of the words for a count of it.
    pub counted: &'static str,
}

/// One slice of the period, with a bar for each series.
pub struct Column {
    pub since: Time,
    pub until: Time,
    pub bars: [Bar; 2],
}

/// A count, and the address of its list.
pub struct Bar {
    pub count: i64,
    pub list: String,
}

const LINES: i64 = 4;

/// The least of 1, 2, 5, 10, 20 and so on that reaches `most` in [`LINES`] steps.
fn grid_step(most: i64) -> i64 {
    let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    steps.find(|step| step * LINES >= most).unwrap_or(most)
}

/// `about` names what is counted. Where every count is zero, a sentence says so in place of the bars.
pub fn chart(about: String, zone: &str, series: [Series; 2], columns: Vec<Column>) -> AnyView {
    let most = columns.iter().flat_map(|column| &column.bars).map(|bar| bar.count).max().unwrap_or(0);
    let (step, labelled) = (grid_step(most), columns.len().div_ceil(6));
    let minutes = columns.first().map_or(0, |first| (first.until - first.since).num_minutes());
    let is_daily = minutes > 120;
    let title = match minutes {
        _ if is_daily => t!("chart-per-day", about = about),
        ..=5 => t!("chart-per-5-minutes", about = about),
        _ => t!("chart-per-hour", about = about),
    };
    let column = |(place, Column { since, until, bars }): (usize, &Column)| {
        let name = if is_daily { date(*since) } else { hour_and_minute(*since) };
        let span = if is_daily { name.clone() } else { format!("{name}–{}", hour_and_minute(*until)) };
        let words = |(series, bar): (&Series, &Bar)| t!(series.counted, count = number(bar.count));
        let bar = |(series, bar): (&Series, &Bar)| {
            let height = format!("height:{:.1}%", 100.0 * bar.count as f64 / (step * LINES) as f64);
            let label = format!("{span}: {}", words((series, bar)));
            match bar.count {
                0 => view! { <span></span> }.into_any(),
                _ => view! { <a class=series.tone href=bar.list.clone() style=height aria-label=label></a> }.into_any(),
            }
        };
        view! {
            <li class:leftward={place * 2 >= columns.len()}>
                {series.iter().zip(bars).map(bar).collect_view()}
                <p class="tip card" aria-hidden="true">
                    <b>{span.clone()}</b>
                    {series.iter().zip(bars).map(|it| view! { <span>{words(it)}</span> }).collect_view()}
                </p>
                {(place % labelled == 0).then(|| view! { <small>{name.clone()}</small> })}
            </li>
        }
    };
    let scale = (0..=LINES).rev().map(|line| view! { <span>{number(line * step)}</span> }).collect_view();
    let bars = match most {
        0 => view! { <p class="quiet">{t!("figure-none")}</p> }.into_any(),
        _ => view! {
            <div class="chart">
                <div class="scale" aria-hidden="true">{scale}</div>
                <ol>{columns.iter().enumerate().map(column).collect_view()}</ol>
            </div>
        }
        .into_any(),
    };
    let legend =
        series.iter().map(|series| view! { <span class=series.tone>{series.name.clone()}</span> }).collect_view();
    view! {
        <section class="card stack">
            <header class="spread"><h2>{title}</h2><p class="legend">{legend}{zone.to_owned()}</p></header>
            {bars}
        </section>
    }
    .into_any()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_axis_has_round_steps_and_reaches_the_tallest_bar() {
        assert_eq!([0, 4, 5, 26, 40, 41, 4999].map(super::grid_step), [1, 1, 2, 10, 10, 20, 2000]);
    }
}
