//! The console's cookies.

use axum::http::HeaderMap;
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use config::Config;

pub const SESSION: &str = "sagadesk_session";
/// Kept while the browser is away at the OpenID Connect provider.
pub const SIGN_IN: &str = "sagadesk_sign_in";
/// Marks a browser that has signed in before.
pub const BROWSER: &str = "sagadesk_browser";
pub const LANGUAGE: &str = "sagadesk_language";
pub const THEME: &str = "sagadesk_theme";
/// Set by the browser's script.
pub const OFFSET: &str = "sagadesk_offset";
pub const ZONE: &str = "sagadesk_zone";

pub fn read(headers: &HeaderMap, name: &str) -> Option<String> {
    CookieJar::from_headers(headers).get(name).map(|cookie| cookie.value().to_owned())
}

pub fn parsed<T: std::str::FromStr>(headers: &HeaderMap, name: &str) -> Option<T> {
    read(headers, name)?.parse().ok()
}

/// `Lax` rather than `Strict`, so that a link in a chat message opens the case and not the sign-in page.
pub fn make(config: &Config, request: &HeaderMap, name: &'static str, value: String) -> Cookie<'static> {
    let path = Some(config.path_prefix()).filter(|prefix| !prefix.is_empty()).unwrap_or("/").to_owned();
    let is_secure = config.is_https() || came_by_https(request);
    let cookie = Cookie::build((name, value)).path(path).http_only(true).same_site(SameSite::Lax).secure(is_secure);
    if [SESSION, SIGN_IN].contains(&name) { cookie.build() } else { cookie.permanent().build() }
}

/// A browser says so with every post, and most proxies do too. Whoever forges it only makes their own cookie stricter.
fn came_by_https(request: &HeaderMap) -> bool {
    let text = |name: &str| request.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_lowercase();
    text("origin").starts_with("https://")
        || text("x-forwarded-proto").starts_with("https")
        || text("forwarded").contains("proto=https")
}
