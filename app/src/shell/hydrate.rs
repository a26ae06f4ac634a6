//! Where the browser's half begins.

use std::sync::Arc;

use leptos::prelude::*;
use wasm_bindgen::prelude::wasm_bindgen;

use super::App;
use crate::Viewer;

#[wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    let handed = document().body().and_then(|body| body.get_attribute("data-viewer"));
    let Some(viewer) = handed.and_then(|json| serde_json::from_str::<Viewer>(&json).ok()) else { return };
    leptos::server_fn::client::set_server_url(viewer.prefix.clone().leak());
    leptos::mount::hydrate_body(move || view! { <App viewer=Arc::new(viewer) /> });
}
