//! A service may quote the credential that it refuses, and its reply goes on to pages and logs.

use http::HeaderMap;
use model::privacy::HIDDEN;
use percent_encoding::percent_decode_str;
use url::Url;

const IN_NAME: [&str; 6] = ["auth", "cookie", "key", "password", "secret", "token"];
/// A shorter one would be found in ordinary words, as would `Bearer`.
const LEAST_BYTES: usize = 8;

pub(crate) struct Credentials(Vec<String>);

impl Credentials {
    /// Those in an address and in the headers that are sent to it.
    pub fn of(url: &Url, headers: &HeaderMap) -> Self {
        let secret = headers.iter().filter(|(name, _)| IN_NAME.iter().any(|word| name.as_str().contains(word)));
        let words = secret.filter_map(|(_, value)| value.to_str().ok()).flat_map(|value| value.split([' ', ';', '=']));
        let password = url.password().map(|password| percent_decode_str(password).decode_utf8_lossy().into_owned());
        Self(words.map(str::to_owned).chain(password).filter(|word| word.len() >= LEAST_BYTES).collect())
    }

    /// Replaces each of them in a reply's body.
    pub fn hide_in(&self, body: &mut Vec<u8>) {
        for secret in &self.0 {
            let text = String::from_utf8_lossy(body);
            if text.contains(secret) {
                *body = text.replace(secret, HIDDEN).into_bytes();
            }
        }
    }
}
