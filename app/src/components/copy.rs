//! Copies text to the clipboard.

use leptos::prelude::*;

/// Hidden without scripts, and where the browser has no clipboard to offer, as on plain HTTP.
#[component]
pub fn CopyButton(label: String, text: String) -> impl IntoView {
    let (is_copied, has_clipboard) = (RwSignal::new(false), RwSignal::new(false));
    Effect::new(move || has_clipboard.set(window().is_secure_context()));
    let copy = move |_| {
        let _ = window().navigator().clipboard().write_text(&text);
        is_copied.set(true);
        set_timeout(move || _ = is_copied.try_set(false), std::time::Duration::from_secs(2));
    };
    view! {
        <button type="button" class="link" hidden=move || !has_clipboard.get() on:click=copy>
            {move || if is_copied.get() { t!("copied") } else { label.clone() }}
        </button>
    }
}
