//! A service that steps may call.

use std::{collections::BTreeMap, num::NonZeroU16, path::PathBuf};

use http::{HeaderMap, HeaderName, HeaderValue, header};
use model::{flow::ReplyRule, limits, text::text_or_map, time::Span};
use serde::{Deserialize, Deserializer};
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
    /// The name of the profile whose settings are among these.
    pub profile: Option<String>,
    #[serde(default)]
    pub encoding: Encoding,
    #[serde(default)]
    pub key_header: KeyHeader,
    pub proxy: Option<Proxy>,
    #[serde(default, deserialize_with = "credentials")]
    pub auth: Option<Auth>,
    /// They judge a reply that no rule of its call fits.
    #[serde(default)]
    pub replies: Vec<ReplyRule>,
}

impl Service {
    /// An error gives the key at fault, and the cause and the remedy.
    pub(crate) fn check(&self) -> Result<(), (&'static str, String)> {
        if let Some(written) = self.headers.0.get(header::CONTENT_TYPE) {
            let checked = self.encoding.check_content_type(&String::from_utf8_lossy(written.as_bytes()));
            checked.map_err(|message| ("headers", message))?;
        }
        let has_login = !self.url.0.username().is_empty() || self.url.0.password().is_some();
        if self.auth.is_some() && (has_login || self.headers.0.contains_key(header::AUTHORIZATION)) {
            let message = "the service has `auth`, and credentials in its `url` or `headers` too.\nKeep one of them.";
            return Err(("auth", message.to_owned()));
        }
        if self.replies.len() > limits::REPLY_RULES {
            let most = limits::REPLY_RULES;
            return Err(("replies", format!("there are over {most} rules.\nGive one rule a list of values.")));
        }
        Ok(())
    }
}

/// How a call's body is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    #[default]
    Json,
    Form,
}

impl Encoding {
    /// The `Content-Type` of a body that is written so.
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Form => "application/x-www-form-urlencoded",
        }
    }

    /// Refuses a `Content-Type` that says the body is something else.
    pub(crate) fn check_content_type(self, written: &str) -> Result<(), String> {
        let media_type = written.split(';').next().unwrap_or_default().trim().to_lowercase();
        let (agrees, sent, remedy) = match self {
            Self::Json => (media_type.contains("json"), "JSON", "For a form, give the service `encoding: form`."),
            Self::Form => (media_type == self.content_type(), "a form", "For JSON, give the service `encoding: json`."),
        };
        let wrong =
            || format!("the Content-Type is {media_type:?}, but the body is {sent}.\nRemove the header. {remedy}");
        agrees.then_some(()).ok_or_else(wrong)
    }
}

/// The header that carries a call's idempotency key.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct KeyHeader(pub HeaderName);

impl Default for KeyHeader {
    fn default() -> Self {
        Self(HeaderName::from_static("idempotency-key"))
    }
}

impl TryFrom<String> for KeyHeader {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        const TAKEN: [&str; 6] =
            ["authorization", "content-length", "content-type", "host", "traceparent", "transfer-encoding"];
        let is_free = |name: &HeaderName| !TAKEN.contains(&name.as_str()) && !name.as_str().starts_with("sagadesk-");
        let header = HeaderName::try_from(name.trim()).ok().filter(is_free);
        header.map(Self).ok_or(format!("{name:?} cannot carry the key.\nWrite a header's name, such as X-Request-Id."))
    }
}

/// An HTTP proxy that requests go out through. Errors do not quote it, since it may hold a password.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Proxy(pub Url);

impl TryFrom<String> for Proxy {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_proxy = |url: &Url| url.scheme() == "http" && url.path() == "/" && url.query().is_none();
        let wrong = "this is not a proxy's address.\nWrite one such as http://egress:3128, which carries https too.";
        text.trim().parse().ok().filter(is_proxy).map(Self).ok_or(wrong)
    }
}

/// The credentials that a service is called with.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    Basic {
        user: String,
        #[serde(default)]
        password: String,
    },
    Oauth2(OAuth2),
}

/// Text here is most likely a token, which the usual error would quote.
fn credentials<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Auth>, D::Error> {
    let wrong = |_: &str| {
        Err("`auth` names no scheme.\nWrite `basic` or `oauth2` under it. A fixed token goes in `headers`.".into())
    };
    text_or_map(deserializer, "`basic` or `oauth2`, with its keys", wrong, Some)
}

/// OAuth 2.0's client credentials grant.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth2 {
    pub token_url: TokenUrl,
    pub client_id: String,
    pub client_secret: String,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// The id and the secret go in the request's body, for a server that takes no Basic authentication.
    #[serde(default)]
    pub in_body: bool,
}

/// Where tokens are asked for.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct TokenUrl(pub Url);

impl TryFrom<String> for TokenUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = text.parse().ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("this is not an HTTP address.\nWrite one such as https://login.example.com/oauth/token.")
    }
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
