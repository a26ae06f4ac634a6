//! Details that stay as the viewer left them, however the page around them is updated.

use leptos::prelude::*;

use crate::live::live;

/// `name` tells it from all others in the console, and stays the same when its row moves. The first child is its `summary`.
#[component]
pub fn Disclosure(
    name: String,
    #[prop(into)] class: String,
    /// How it is until the viewer has touched it.
    #[prop(optional)]
    is_open: bool,
    children: Children,
) -> impl IntoView {
    let disclosed = live().disclosed;
    let is_open = disclosed.read_value().get(&name).copied().unwrap_or(is_open);
    let remember = move |event: leptos::ev::Event| {
        let details: web_sys::HtmlDetailsElement = event_target(&event);
        disclosed.write_value().insert(name.clone(), details.open());
    };
    view! { <details class=class open=is_open prop:open=move || is_open on:toggle=remember>{children()}</details> }
}
