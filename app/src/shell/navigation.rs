//! The list of pages.

use leptos::prelude::*;
use leptos_router::hooks::use_location;
use model::{access::Right, view::AlertSubject};

use crate::{
    live::live,
    viewer::{href, viewer},
};

#[component]
pub fn Navigation() -> impl IntoView {
    let pulse = live().pulse;
    let alerts = |about: AlertSubject| {
        Signal::derive(move || pulse.read().alerts.iter().filter(|alert| alert.kind.subject() == about).count() as i64)
    };
    view! {
        <nav class="pages" aria-label=t!("nav-label")>
            <a class="brand" href=href("/") rel="external">"sagadesk"</a>
            <Link path="/workflows" label=t!("nav-workflows") />
            <Link path="/queue" label=t!("nav-queue") count=Signal::derive(move || pulse.read().open_cases) />
            <Link path="/causes" label=t!("nav-causes") />
            <Link path="/dashboard" label=t!("nav-dashboard") />
            <Link path="/services" label=t!("nav-services") count=Signal::derive(move || pulse.read().pauses.len() as i64) />
            <Link path="/outbox" label=t!("nav-outbox") count=alerts(AlertSubject::Outbox) />
            <Link path="/idempotency" label=t!("nav-idempotency") count=alerts(AlertSubject::Idempotency) />
            <Link path="/flows" label=t!("nav-flows") />
            {viewer().may(Right::ReadAudit).then(|| view! { <Link path="/audit" label=t!("nav-audit") /> })}
            {viewer().may(Right::Administer).then(|| view! { <Link path="/settings" label=t!("nav-settings") /> })}
            {viewer().is_demo.then(|| view! { <a class="aside" href=href("/shop") rel="external">{t!("nav-shop")}</a> })}
        </nav>
    }
}

#[component]
fn Link(path: &'static str, label: String, #[prop(optional)] count: Option<Signal<i64>>) -> impl IntoView {
    let (address, shown) = (href(path), use_location().pathname);
    let current = address.clone();
    let badge = move || {
        count
            .map(|count| count.get())
            .filter(|count| *count > 0)
            .map(|count| view! { <span class="badge">{count}</span> })
    };
    view! {
        <a href=address aria-current=move || shown.read().starts_with(&current).then_some("page")>
            {label}
            {badge}
        </a>
    }
}
