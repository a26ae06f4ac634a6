//! A service that steps may call.

use std::{collections::BTreeMap, num::NonZeroU16, path::PathBuf};

use http::{HeaderMap, HeaderName, HeaderValue};
use model::time::Span;
use serde::Deserialize;
use url::Url;

/// The settings of one service.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    pub url: Address,
    #[serde(default)]
    pub headers: Headers,
    /// Calls at once, per node.
    #[serde(default = "usual_max_in_flight")]
    pub max_in_flight: NonZeroU16,
    #[serde(default = "usual_keys_last")]
    pub keys_last: Span,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    /// The client certificate's key, unless it is in `cert_file`.
    pub key_file: Option<PathBuf>,
}

fn usual_max_in_flight() -> NonZeroU16 {
    const { NonZeroU16::new(256).unwrap() }
}

/// The shortest that well-known payment providers keep a key.
pub fn usual_keys_last() -> Span {
    Span::seconds(86_400)
}

/// An HTTP address that paths can be added to. Errors do not quote it, since it may hold a password.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(pub Url);

impl Address {
    /// This address with a path added.
    pub fn join(&self, path: &str) -> String {
        format!("{}{path}", self.0.as_str().trim_end_matches('/'))
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_base = |url: &Url| matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none();
        let wrong = "this is not an HTTP address.\nWrite one such as http://127.0.0.1:9002, with no ? or # part.";
        text.parse().ok().filter(is_base).map(Self).ok_or(wrong)
    }
}

/// Headers that are sent with every request, and never logged.
#[derive(Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Headers(pub HeaderMap);

impl TryFrom<BTreeMap<String, String>> for Headers {
    type Error = String;

    fn try_from(headers: BTreeMap<String, String>) -> Result<Self, String> {
        let header = |(name, value): (String, String)| {
            let wrong =
                || format!("HTTP cannot carry the header {name:?}.\nGive it a one-word name and one line of text.");
            let mut value = HeaderValue::try_from(value.trim()).map_err(|_| wrong())?;
            value.set_sensitive(true);
            Ok((HeaderName::try_from(&name).map_err(|_| wrong())?, value))
        };
        headers.into_iter().map(header).collect::<Result<_, String>>().map(Self)
    }
}
