//! A key as a source holds it, and releasing one that has hung.

use leptos::prelude::*;
use model::view::{Key, KeyState};

use crate::{
    clock::Moment,
    components::{Glyph, Icon, ReasonDialog},
    viewer::href_with,
    words::key,
};

#[component]
pub fn KeyPill(state: KeyState) -> impl IntoView {
    let (tone, glyph) = match state {
        KeyState::Running => ("busy", Glyph::Forward),
        KeyState::Hung => ("bad", Glyph::Stop),
        KeyState::Stored => ("quiet", Glyph::Check),
    };
    view! { <span class=format!("pill {tone}")><Icon glyph />{t!(key("key", state))}</span> }
}

pub fn unanswered(sources: &[String]) -> impl IntoView + use<> {
    (!sources.is_empty()).then(|| view! { <p class="note warn"><Icon glyph=Glyph::Warning />{t!("sources-unanswered", sources = sources.join(", "))}</p> })
}

pub fn card(held: &Key) -> impl IntoView + use<> {
    let release = held.can_release.then(|| href_with("/idempotency", &[("key", &held.key), ("release", &held.source)]));
    view! {
        <section class="card stack key">
            <header class="heading">
                <div class="title"><h2>{held.key.clone()}</h2><KeyPill state=held.state /><span class="quiet">{held.source.clone()}</span></div>
                {release.map(|address| view! { <a class="button" href=address>{t!("key-release")} "…"</a> })}
            </header>
            <dl class="exchange">
                {held.step.clone().map(|step| view! { <dt>{t!("column-step")}</dt><dd>{step}</dd> })}
                {held.since.map(|at| view! { <dt>{t!("key-since")}</dt><dd><Moment at /></dd> })}
                {held.expires_at.map(|at| view! { <dt>{t!("key-expires")}</dt><dd><Moment at /></dd> })}
                {(held.state == KeyState::Stored).then(|| view! {
                    <dt>{t!("key-reply")}</dt>
                    <dd><code>{held.status}</code><pre tabindex="0">{held.reply.clone()}</pre></dd>
                })}
            </dl>
        </section>
    }
}

pub fn release_dialog(source: String, key: String) -> impl IntoView {
    let (title, close) = (format!("{} · {key}", t!("key-release")), href_with("/idempotency", &[("key", &key)]));
    view! {
        <ReasonDialog form="release_key" fields=vec![("source", source), ("key", key)] title close confirm=t!("key-release")
            asks=t!("key-release-reference") is_grave=true>
            <p class="note warn">{t!("key-release-will")}</p>
        </ReasonDialog>
    }
}

#[cfg(feature = "ssr")]
pub async fn release(
    desk: &desk::Desk,
    caller: &model::access::Caller,
    fields: &crate::Fields,
) -> store::Result<String> {
    desk.keys.release(caller, fields.text("source"), fields.text("key"), fields.text("reason")).await?;
    Ok(crate::viewer::path_with("/idempotency", &[("key", fields.text("key")), ("done", "release")]))
}
