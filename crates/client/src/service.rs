//! HTTP to one service, in its encoding and with its credentials.

use std::{path::Path, time::Duration};

use config::{Auth, Encoding, Service, TlsFiles};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use hyper::body::Bytes;
use model::{json::Json, limits, machine::Fault};
use tokio::time::Instant;

use crate::{
    HttpClient, HttpReply, NoReply,
    body::form_body,
    credentials::{basic, hide},
    json_body,
    oauth::Tokens,
};

/// Makes the calls to one service.
pub struct ServiceClient {
    client: HttpClient,
    /// The path of its address, without the last slash.
    prefix: String,
    encoding: Encoding,
    /// What follows `Basic ` in its `Authorization`.
    login: Option<String>,
    tokens: Option<Tokens>,
}

impl ServiceClient {
    /// Its files are relative to `folder`.
    pub fn new(service: &Service, folder: &Path) -> Result<Self, String> {
        let identity = || service.cert_file.iter().chain(&service.key_file).map(AsRef::as_ref).collect();
        let trust = || TlsFiles { folder, ca_file: service.ca_file.as_deref(), identity: identity() };
        let (mut headers, proxy) = (service.headers.0.clone(), service.proxy.as_ref());
        let (mut login, mut tokens) = (None, None);
        match &service.auth {
            Some(Auth::Basic { user, password }) => {
                let value = basic(user, password)?;
                login = value.to_str().ok().and_then(|value| value.strip_prefix("Basic ")).map(str::to_owned);
                headers.insert(header::AUTHORIZATION, value);
            }
            Some(Auth::Oauth2(settings)) => tokens = Some(Tokens::new(settings, trust(), proxy)?),
            None => {}
        }
        Ok(Self {
            client: HttpClient::new(&service.url.0, &headers, trust(), proxy)?,
            prefix: service.url.0.path().trim_end_matches('/').to_owned(),
            encoding: service.encoding,
            login,
            tokens,
        })
    }

    /// Makes one try. `target` is the path and query after the service's address.
    pub async fn call(
        &self,
        method: Method,
        target: &str,
        mut headers: HeaderMap,
        body: Option<Json>,
        timeout: Duration,
    ) -> Result<HttpReply, NoReply> {
        if body.is_some() && !self.client.headers.contains_key(header::CONTENT_TYPE) {
            headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static(self.encoding.content_type()));
        }
        let no_form = || (Fault::NoConnection, "the body is no object, so it cannot be sent as a form".to_owned());
        let body = match (body, self.encoding) {
            (None, _) => Bytes::new(),
            (Some(body), Encoding::Json) => json_body(body),
            (Some(body), Encoding::Form) => form_body(&body).ok_or_else(no_form)?,
        };
        let is_rooted = !self.prefix.is_empty() || target.starts_with('/');
        let target = [if is_rooted { &self.prefix } else { "/" }, target].concat();
        if let Some(tokens) = &self.tokens {
            return Box::pin(self.call_with_token(tokens, (method, &target, headers, body), timeout)).await;
        }
        let mut reply = self.client.send(method, &target, headers, body, timeout, limits::REPLY_BYTES).await?;
        self.login.iter().for_each(|login| hide(login, &mut reply.body));
        Ok(reply)
    }

    /// After a 401, which had no effect, the request goes out once more with a new token.
    async fn call_with_token(
        &self,
        tokens: &Tokens,
        (method, target, headers, body): (Method, &str, HeaderMap, Bytes),
        timeout: Duration,
    ) -> Result<HttpReply, NoReply> {
        let deadline = Instant::now() + timeout;
        let send = |token: String| {
            let (method, mut headers, body) = (method.clone(), headers.clone(), body.clone());
            async move {
                headers.extend(HeaderValue::try_from(format!("Bearer {token}")).map(|it| (header::AUTHORIZATION, it)));
                let left = deadline.saturating_duration_since(Instant::now());
                let mut reply = self.client.send(method, target, headers, body, left, limits::REPLY_BYTES).await?;
                hide(&token, &mut reply.body);
                Ok(reply)
            }
        };
        let token = tokens.get(None, deadline).await?;
        let reply: HttpReply = send(token.clone()).await?;
        if reply.head.status != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        send(tokens.get(Some(&token), deadline).await?).await
    }
}
