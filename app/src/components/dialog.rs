//! A dialog that an address opens, so that it needs no script. With one it becomes modal.

use leptos::{ev, html, prelude::*};
use leptos_router::{NavigateOptions, hooks::use_navigate};

use super::{Glyph, Icon};

/// `close` is the address of the page without the dialog.
#[component]
pub fn Dialog(title: String, close: String, children: Children) -> impl IntoView {
    let dialog = NodeRef::<html::Dialog>::new();
    Effect::new(move || {
        if let Some(dialog) = dialog.get() {
            dialog.remove_attribute("open").and_then(|()| dialog.show_modal()).ok();
        }
    });
    let (navigate, address) = (use_navigate(), close.clone());
    let on_escape = move |event: ev::Event| {
        event.prevent_default();
        navigate(&address, NavigateOptions { resolve: false, scroll: false, ..Default::default() });
    };
    view! {
        <div class="veil">
            <dialog open node_ref=dialog aria-labelledby="dialog-title" on:cancel=on_escape>
                <header>
                    <h2 id="dialog-title">{title}</h2>
                    <a href=close aria-label=t!("close")><Icon glyph=Glyph::Cross /></a>
                </header>
                {children()}
            </dialog>
        </div>
    }
}
