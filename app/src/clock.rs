//! Times as the viewer reads them. "Now" is the server's, so a wrong clock on the desk does not move a deadline.

use chrono::{Datelike, NaiveDateTime, TimeDelta, Timelike};
use leptos::prelude::*;
use model::time::Time;

use crate::{live::live, viewer::viewer};

/// Changes every second.
pub fn now() -> Time {
    live().now.get()
}

/// The server knows only the viewer's present offset. A browser knows the offset on any date, and takes over once it
/// has hydrated.
pub fn local(at: Time) -> NaiveDateTime {
    #[cfg(feature = "hydrate")]
    if live().is_hydrated.get() {
        return at.with_timezone(&chrono::Local).naive_local();
    }
    at.naive_utc() + TimeDelta::minutes(viewer().offset_minutes.into())
}

/// Such as `UTC+09:00`.
pub fn zone() -> String {
    let at = live().now.get_untracked();
    match (local(at) - at.naive_utc()).num_minutes() {
        0 => "UTC".to_owned(),
        minutes => {
            format!("UTC{}{:02}:{:02}", if minutes < 0 { '−' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60)
        }
    }
}

pub fn hour_and_minute(at: Time) -> String {
    let at = local(at);
    format!("{:02}:{:02}", at.hour(), at.minute())
}

pub fn time_of_day(at: Time) -> String {
    format!("{}:{:02}", hour_and_minute(at), at.second())
}

pub fn date(at: Time) -> String {
    let (at, today) = (local(at), local(live().now.get_untracked()));
    let (year, month, day) = (at.year().to_string(), at.month(), at.day());
    match at.year() == today.year() {
        true => t!("date", month = month, day = day),
        false => t!("date-with-year", year = year, month = month, day = day),
    }
}

/// The time of day, with the date unless it is today.
pub fn moment(at: Time) -> String {
    match local(at).date() == local(live().now.get_untracked()).date() {
        true => time_of_day(at),
        false => format!("{} {}", date(at), time_of_day(at)),
    }
}

/// Such as `41 ms` or `7 min 14 s`.
pub fn length(span: TimeDelta) -> String {
    match span.num_seconds() {
        ..1 => t!("length-ms", ms = span.num_milliseconds().max(0)),
        seconds @ 1..60 => t!("length-s", s = seconds),
        seconds @ 60..3600 => t!("length-min-s", min = seconds / 60, s = seconds % 60),
        seconds @ 3600..86_400 => t!("length-h-min", h = seconds / 3600, min = seconds / 60 % 60),
        seconds => t!("length-d-h", d = seconds / 86_400, h = seconds / 3600 % 24),
    }
}

/// Such as `7 min`.
pub fn age(span: TimeDelta) -> String {
    match span.num_seconds() {
        seconds @ ..60 => t!("length-s", s = seconds.max(0)),
        seconds @ 60..3600 => t!("length-min", min = seconds / 60),
        _ => length(span),
    }
}

/// Such as `22:46`, `1:02:46` or, from a day up, `2 d 3 h`.
pub fn timer(span: TimeDelta) -> String {
    match span.num_seconds().max(0) {
        seconds @ ..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
        _ => length(span),
    }
}

#[component]
pub fn Moment(at: Time) -> impl IntoView {
    let exact = at.to_rfc3339_opts(chrono::SecondsFormat::Millis, true);
    view! { <time datetime=exact.clone() title=exact>{move || moment(at)}</time> }
}
