//! Tokens by OAuth 2.0's client credentials grant. One is kept in memory, and nowhere else.

use std::time::Duration;

use config::{OAuth2, Proxy, TlsFiles};
use http::{HeaderMap, HeaderValue, Method, header};
use model::{
    json::{Json, Path},
    machine::Fault,
    text::clip,
};
use tokio::{sync::Mutex, time::Instant};
use url::{Position, form_urlencoded};

use crate::{HttpClient, NoReply, credentials::basic};

const REPLY_BYTES: usize = 64 << 10;
/// A token is renewed when a fifth of its life is left, or this much if that is less.
const MARGIN: Duration = Duration::from_secs(60);
/// For a token whose life is not stated.
const USUAL_LIFE: Duration = Duration::from_secs(300);
/// After a failure the server is left alone this long, so that a queue of calls does not ask it once each.
const REST: Duration = Duration::from_millis(500);

/// Gives out the current token of one service.
pub(crate) struct Tokens {
    settings: OAuth2,
    client: HttpClient,
    /// Locked while one is fetched, so that calls which arrive together share it.
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    token: Option<Token>,
    failure: Option<(Instant, String)>,
}

struct Token {
    text: String,
    renew_at: Instant,
    expires_at: Instant,
}

impl Tokens {
    pub fn new(settings: &OAuth2, trust: TlsFiles, proxy: Option<&Proxy>) -> Result<Self, String> {
        let mut headers = HeaderMap::from_iter([
            (header::CONTENT_TYPE, HeaderValue::from_static(config::Encoding::Form.content_type())),
            (header::ACCEPT, HeaderValue::from_static("application/json")),
        ]);
        if !settings.in_body {
            // RFC 6749 has both encoded as in a form first.
            let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            headers.insert(
                header::AUTHORIZATION,
                basic(&encoded(&settings.client_id), &encoded(&settings.client_secret))?,
            );
        }
        let client = HttpClient::new(&settings.token_url.0, &headers, trust, proxy)?;
        Ok(Self { settings: settings.clone(), client, kept: Mutex::default() })
    }

    /// A token that is good, and is not the one that the service has just `refused`.
    pub async fn get(&self, refused: Option<&str>, deadline: Instant) -> Result<String, NoReply> {
        let get = async {
            let mut kept = self.kept.lock().await;
            kept.token.take_if(|token| Some(token.text.as_str()) == refused || token.expires_at <= Instant::now());
            let is_due = kept.token.as_ref().is_none_or(|token| token.renew_at <= Instant::now());
            if is_due && kept.failure.as_ref().is_none_or(|(at, _)| at.elapsed() > REST) {
                // Half the time is left for the call, in case the old token must serve.
                match self.fetch(deadline.saturating_duration_since(Instant::now()) / 2).await {
                    Ok(token) => *kept = Kept { token: Some(token), failure: None },
                    Err(cause) => kept.failure = Some((Instant::now(), cause)),
                }
            }
            let failure = || kept.failure.as_ref().map(|(_, cause)| cause.clone()).unwrap_or_default();
            kept.token.as_ref().map(|token| token.text.clone()).ok_or_else(failure)
        };
        let token = tokio::time::timeout_at(deadline, get).await.unwrap_or_else(|_| Err("timed out".to_owned()));
        token.map_err(|cause| (Fault::NoConnection, format!("no token from `token_url`: {cause}")))
    }

    /// An error quotes only the server's code for it, since the rest of a reply may hold a credential.
    async fn fetch(&self, timeout: Duration) -> Result<Token, String> {
        let (target, asked_at) =
            (&self.settings.token_url.0[Position::BeforePath..Position::AfterQuery], Instant::now());
        let reply = self.client.send(Method::POST, target, HeaderMap::new(), self.form().into(), timeout, REPLY_BYTES);
        let reply = reply.await.map_err(|(_, cause)| cause)?;
        let body: Option<Json> = serde_json::from_slice(&reply.body).ok();
        let member = |name: &str| body.as_ref()?.at(&Path::member(name))?.scalar_text();
        let is_usable = |text: &String| !text.is_empty() && HeaderValue::from_str(text).is_ok();
        let Some(text) = member("access_token").filter(is_usable).filter(|_| reply.head.status.is_success()) else {
            let is_code = |code: &String| code.chars().all(|c| c.is_ascii_lowercase() || c == '_');
            let code = member("error").filter(is_code).unwrap_or("with no access_token".to_owned());
            return Err(format!("it answered {} {}", reply.head.status.as_u16(), clip(&code, 40)));
        };
        let seconds = member("expires_in").and_then(|seconds| seconds.parse::<u32>().ok()).filter(|it| *it > 0);
        let life = seconds.map_or(USUAL_LIFE, |seconds| Duration::from_secs(seconds.into()));
        Ok(Token { text, renew_at: asked_at + life - MARGIN.min(life / 5), expires_at: asked_at + life })
    }

    fn form(&self) -> String {
        let OAuth2 { client_id, client_secret, scope, audience, in_body, .. } = &self.settings;
        let fields = [
            ("grant_type", Some("client_credentials")),
            ("scope", scope.as_deref()),
            ("audience", audience.as_deref()),
            ("client_id", in_body.then_some(client_id.as_str())),
            ("client_secret", in_body.then_some(client_secret.as_str())),
        ];
        let given = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
    }
}
