//! The last cell of a row of the queue: its main action, and a menu of the rest.

use leptos::prelude::*;

use crate::components::{Disclosure, Glyph, Icon};

/// A link in a menu.
pub fn item(label: String, address: String) -> AnyView {
    view! { <a class="item" href=address>{label}</a> }.into_any()
}

/// `id` stays the same when the row moves, and `about` is what the row is called.
pub fn actions_cell(id: &str, about: &str, main: Option<(String, String)>, items: Vec<AnyView>) -> AnyView {
    let (name, label) = (format!("queue menu {id}"), t!("queue-menu", name = about));
    let menu = (!items.is_empty()).then(|| {
        view! {
            <Disclosure name class="menu row-menu">
                <summary class="button small" aria-label=label><Icon glyph=Glyph::More /></summary>
                <div class="card">{items}</div>
            </Disclosure>
        }
    });
    let main =
        main.map(|(label, address)| view! { <a class="button small main" href=address data-noscroll>{label}</a> });
    view! { <td class="row-actions"><div class="actions">{main}{menu}</div></td> }.into_any()
}
