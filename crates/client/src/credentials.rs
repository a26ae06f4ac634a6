//! A service may quote the credential that it refuses, and its reply goes on to pages and logs.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderValue, header};
use model::text::HIDDEN;
use percent_encoding::percent_decode_str;
use url::Url;

const IN_NAME: [&str; 6] = ["auth", "cookie", "key", "password", "secret", "token"];
/// A shorter one would be found in ordinary words, as would `Bearer`.
const LEAST_BYTES: usize = 8;

pub(crate) struct Credentials(Vec<String>);

impl Credentials {
    /// Those in the headers that are sent with every request.
    pub fn of(headers: &HeaderMap) -> Self {
        let secret = headers.iter().filter(|(name, _)| IN_NAME.iter().any(|word| name.as_str().contains(word)));
        let words = secret.filter_map(|(_, value)| value.to_str().ok()).flat_map(|value| value.split([' ', ';', '=']));
        let logins = [header::AUTHORIZATION, header::PROXY_AUTHORIZATION].map(|name| headers.get(name));
        Self(words.map(str::to_owned).chain(logins.into_iter().flatten().filter_map(secret_of_login)).collect())
    }

    /// Replaces each of them in a reply's body.
    pub fn hide_in(&self, body: &mut Vec<u8>) {
        self.0.iter().for_each(|secret| hide(secret, body));
    }
}

/// Replaces one secret in a reply's body.
pub(crate) fn hide(secret: &str, body: &mut Vec<u8>) {
    let text = String::from_utf8_lossy(body);
    if secret.len() >= LEAST_BYTES && text.contains(secret) {
        *body = text.replace(secret, HIDDEN).into_bytes();
    }
}

/// The header's value for Basic authentication.
pub(crate) fn basic(user: &str, password: &str) -> Result<HeaderValue, String> {
    let value = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
    value.try_into().map_err(|error: header::InvalidHeaderValue| error.to_string())
}

/// The same for the user and the password in an address, if it has any.
pub(crate) fn login_in(url: &Url) -> Result<Option<HeaderValue>, String> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    let has_login = !url.username().is_empty() || url.password().is_some();
    has_login.then(|| basic(&decoded(url.username()), &decoded(url.password().unwrap_or_default()))).transpose()
}

/// The password, or the user where that is an API key with no password.
fn secret_of_login(value: &HeaderValue) -> Option<String> {
    let login = String::from_utf8(BASE64_STANDARD.decode(value.as_bytes().strip_prefix(b"Basic ")?).ok()?).ok()?;
    let (user, password) = login.split_once(':')?;
    Some(if password.is_empty() { user } else { password }.to_owned())
}
