//! Search, whether the page is live, and the viewer's own settings.

use leptos::prelude::*;

use crate::{
    Theme,
    clock::{time_of_day, zone},
    components::{Glyph, Icon, LanguageSwitch, PlainForm},
    live::live,
    viewer::{href, parameter, viewer},
    words::key,
};

#[component]
pub fn TopBar() -> impl IntoView {
    let typed = parameter("q");
    view! {
        <header class="top">
            <form role="search" action=href("/workflows")>
                <Icon glyph=Glyph::Search />
                <input id="search" type="search" name="q" value=move || typed.get() autocomplete="off"
                    placeholder=t!("search-hint") aria-label=t!("search-label") />
                <kbd aria-hidden="true">"/"</kbd>
            </form>
            <Liveness />
            <LanguageSwitch />
            <UserMenu />
        </header>
    }
}

#[component]
fn Liveness() -> impl IntoView {
    let live = live();
    let state = Memo::new(move |_| match live.stale_since.get() {
        Some(since) => ("bad", Glyph::Warning, t!("live-stale", time = time_of_day(since))),
        None if !live.is_hydrated.get() => {
            ("quiet", Glyph::Pending, t!("live-still", time = time_of_day(live.pulse.read().now)))
        }
        None if live.is_held() => ("quiet", Glyph::Pause, t!("live-held")),
        None => ("good", Glyph::Dot, t!("live-on")),
    });
    view! {
        <span class=move || format!("liveness {}", state.read().0)>
            {move || view! { <Icon glyph=state.read().1 /> }}
            {move || state.get().2}
        </span>
    }
}

#[component]
fn UserMenu() -> impl IntoView {
    let theme = |theme: Theme, label: String| {
        let is_chosen = (viewer().theme == theme).to_string();
        view! { <button name="theme" value={<&str>::from(theme)} aria-pressed=is_chosen>{label}</button> }
    };
    viewer().user.clone().map(|user| {
        view! {
            <details class="menu">
                <summary>{user.name}</summary>
                <div class="card stack">
                    <p class="quiet">{t!(key("role", user.role))} " · " {move || t!("times-in", zone = zone())}</p>
                    <PlainForm name="theme" class="segments">
                        {theme(Theme::System, t!("theme-system"))}
                        {theme(Theme::Light, t!("theme-light"))}
                        {theme(Theme::Dark, t!("theme-dark"))}
                    </PlainForm>
                    {(!viewer().is_demo).then(|| view! { <a href=href("/password") rel="external">{t!("password-change")}</a> })}
                    <PlainForm name="sign_out"><button class="button">{t!("sign-out")}</button></PlainForm>
                </div>
            </details>
        }
    })
}
