//! The HTML document, which only the server renders.

use std::sync::Arc;

use http::{HeaderValue, header::CONTENT_SECURITY_POLICY};
use leptos::{nonce::use_nonce, prelude::*};
use leptos_axum::ResponseOptions;
use leptos_meta::MetaTags;

use super::App;
use crate::Viewer;

/// `assets` is the folder that holds this build's files. With no `scripts` the console works by links and forms.
pub fn document(viewer: Arc<Viewer>, assets: &str, scripts: bool) -> impl IntoView + use<> {
    let nonce = use_nonce().map(|nonce| nonce.to_string()).unwrap_or_default();
    // Style attributes place the bars of timelines and charts.
    let policy = format!(
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval' 'nonce-{nonce}'; style-src 'self'; \
         style-src-attr 'unsafe-inline'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; \
         frame-ancestors 'none'"
    );
    if let Some((response, policy)) = use_context::<ResponseOptions>().zip(HeaderValue::try_from(policy).ok()) {
        response.insert_header(CONTENT_SECURITY_POLICY, policy);
    }
    let asset = |file: &str| format!("{}{assets}/{file}", viewer.prefix);
    let (icon, styles, boot) = (asset("icon.svg"), asset("console.css"), scripts.then(|| asset("boot.js")));
    let (language, theme) = (viewer.language.code(), <&str>::from(viewer.theme));
    let handed = serde_json::to_string(&viewer).unwrap_or_default();
    view! {
        <!DOCTYPE html>
        <html lang=language data-theme=theme>
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <link rel="icon" href=icon />
                <link rel="stylesheet" href=styles />
                {boot.map(|boot| view! { <script type="module" src=boot></script> })}
                <MetaTags />
            </head>
            <body data-viewer=handed>
                <App viewer />
            </body>
        </html>
    }
}
