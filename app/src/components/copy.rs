//! Copies text to the clipboard.

use leptos::prelude::*;

use crate::live::live;

/// Hidden without scripts. A browser may refuse, and over plain HTTP has no clipboard to offer: the text is then shown
/// for the viewer to copy.
#[component]
pub fn CopyButton(label: String, text: String) -> impl IntoView {
    let (is_copied, is_hydrated, text) = (RwSignal::new(None::<bool>), live().is_hydrated, StoredValue::new(text));
    let copy = move |_| {
        let writing =
            window().is_secure_context().then(|| window().navigator().clipboard().write_text(&text.read_value()));
        leptos::task::spawn_local(async move {
            let is_written = match writing {
                Some(writing) => wasm_bindgen_futures::JsFuture::from(writing).await.is_ok(),
                None => false,
            };
            is_copied.try_set(Some(is_written));
            if is_written {
                set_timeout(move || _ = is_copied.try_set(None), std::time::Duration::from_secs(2));
            }
        });
    };
    let by_hand = move || {
        view! { <span class="by-hand" role="alert"><span class="warn">{t!("not-copied")}</span><samp>{text.get_value()}</samp></span> }
    };
    view! {
        <button type="button" class="link" hidden=move || !is_hydrated.get() on:click=copy>
            {move || if is_copied.get() == Some(true) { t!("copied") } else { label.clone() }}
        </button>
        {move || (is_copied.get() == Some(false)).then(by_hand)}
    }
}
