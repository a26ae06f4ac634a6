//! Says what the viewer's last action did.

use leptos::prelude::*;

use super::{Glyph, Icon};
use crate::viewer::{parameter, viewer};

/// An action leads to an address whose `done` names it.
#[component]
pub fn Outcome() -> impl IntoView {
    let done = parameter("done");
    move || {
        let key = Some(format!("done-{}", done.read().replace('_', "-"))).filter(|key| viewer().language.has(key))?;
        Some(view! { <p class="note good" role="status"><Icon glyph=Glyph::Check />{t!(key)}</p> })
    }
}
