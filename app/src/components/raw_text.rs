//! Text for the two elements whose content Leptos does not escape on the server.

/// For a `title` or a `textarea`. In the browser their content is set as text, so it must not be escaped there.
pub fn inert(text: String) -> String {
    if cfg!(feature = "ssr") { html_escape::encode_text(&text).into_owned() } else { text }
}
