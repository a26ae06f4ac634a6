//! The alerts that are firing. They arrive with the pulse.

use chrono::TimeDelta;
use leptos::prelude::*;
use model::view::{Alert, AlertSubject, Unit};

use crate::{
    clock::age,
    components::{Glyph, Icon, number, size},
    live::live,
    viewer::href,
    words::key,
};

/// Those about one subject and one source, or all.
#[component]
pub fn Alerts(
    #[prop(optional)] about: Option<AlertSubject>,
    #[prop(optional)] source: Option<String>,
) -> impl IntoView {
    let pulse = live().pulse;
    move || {
        let is_wanted = |alert: &&Alert| {
            about.is_none_or(|about| alert.kind.subject() == about)
                && source.as_ref().is_none_or(|source| alert.source == *source)
        };
        pulse.read().alerts.iter().filter(is_wanted).map(banner).collect_view()
    }
}

fn banner(alert: &Alert) -> impl IntoView + use<> {
    let value = match alert.kind.unit() {
        Unit::Seconds => age(TimeDelta::seconds(alert.value)),
        Unit::Bytes => size(alert.value),
        Unit::Count => number(alert.value),
    };
    view! {
        <p class="note warn alert">
            <Icon glyph=Glyph::Warning />
            <span><b>{t!(key("alert", alert.kind), source = alert.source.as_str(), value = value)}</b> " " {alert.cause.clone()}</span>
            {match alert.blocker.clone() {
                Some(blocker) => view! { <code>{blocker}</code> }.into_any(),
                None => view! { <a href=href(&alert.path())>{t!("open")}</a> }.into_any(),
            }}
        </p>
    }
}
