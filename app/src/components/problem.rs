//! Why something was not done, in the viewer's language.

use leptos::prelude::*;
use leptos_meta::Title;
use model::problem::Problem;

use super::{Glyph, Icon};
use crate::viewer::{href, viewer};

#[component]
pub fn ProblemNote(problem: Problem) -> impl IntoView {
    let text = viewer().language.problem(&problem);
    // A refusal at the top of a long form would otherwise be out of sight of its button.
    let note = NodeRef::<leptos::html::P>::new();
    note.on_load(|note| note.scroll_into_view_with_bool(false));
    view! { <p class="note bad" role="alert" node_ref=note><Icon glyph=Glyph::Warning />{text}</p> }
}

#[component]
pub fn ProblemPage(problem: Problem) -> impl IntoView {
    view! {
        <Title text=t!("not-shown") />
        <section class="card empty">
            <h1>{t!("not-shown")}</h1>
            <ProblemNote problem />
            <a href=href("/") rel="external">{t!("go-home")}</a>
        </section>
    }
}
