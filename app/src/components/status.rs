//! A workflow's status, by word, picture and colour.

use leptos::prelude::*;
use model::status::Status;

use super::{Glyph, Icon};
use crate::words::key;

/// The class that sets the colour, and the picture.
pub fn look_of(status: Status) -> (&'static str, Glyph) {
    match status {
        Status::Running => ("busy", Glyph::Forward),
        Status::Blocked => ("warn", Glyph::Clock),
        Status::Compensating => ("back", Glyph::Undo),
        Status::Stuck => ("bad", Glyph::Stop),
        Status::Completed => ("good", Glyph::Check),
        Status::Compensated => ("quiet", Glyph::Undo),
        Status::Resolved => ("quiet", Glyph::Hand),
        Status::Unknown => ("quiet", Glyph::Question),
    }
}

#[component]
pub fn StatusPill(status: Status) -> impl IntoView {
    let (tone, glyph) = look_of(status);
    view! { <span class=format!("pill {tone}")><Icon glyph />{t!(key("status", status))}</span> }
}
