//! Numbers as people read them.

use leptos::prelude::*;
use model::view::Heartbeat;

use super::{Glyph, Icon};
use crate::clock::{age, now};

/// Such as `24,310`.
pub fn number(value: i64) -> String {
    model::text::with_thousands(&value.to_string()).replace('-', "−")
}

pub fn size(bytes: i64) -> String {
    format!("{}{}", if bytes < 0 { "−" } else { "" }, bytesize::ByteSize(bytes.unsigned_abs()))
}

/// When a job last ran. One that is not ours to run has no heartbeat.
#[component]
pub fn Beat(heartbeat: Option<Heartbeat>) -> impl IntoView {
    match heartbeat {
        None => view! { <span class="quiet">{t!("beat-not-ours")}</span> }.into_any(),
        Some(Heartbeat { at, error, .. }) => {
            let (tone, glyph) = if error.is_some() { ("bad", Glyph::Warning) } else { ("", Glyph::Check) };
            let text = move || at.map_or_else(|| t!("beat-never"), |at| t!("ago", length = age(now() - at)));
            view! { <span class=tone><Icon glyph /> " " {text} {error.map(|error| format!(" · {error}"))}</span> }
                .into_any()
        }
    }
}

/// One large figure under its name.
#[component]
pub fn Stat(label: String, #[prop(optional)] tone: &'static str, children: Children) -> impl IntoView {
    view! { <div class="stat"><dt>{label}</dt><dd class=tone>{children()}</dd></div> }
}

/// A bar that is filled by a share. The figure itself stands beside it.
#[component]
pub fn Meter(tone: &'static str, part: i64, whole: i64) -> impl IntoView {
    let width = format!("--width:{:.1}%", 100.0 * part as f64 / whole.max(1) as f64);
    view! { <span class=format!("meter thick {tone}") style=width></span> }
}
