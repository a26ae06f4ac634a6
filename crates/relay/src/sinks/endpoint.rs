//! An HTTP address that takes messages, and what its replies mean.

use std::{path::Path, time::Duration};

use client::{HttpClient, HttpReply, NoReply, json_body, retry_after};
use config::{TlsFiles, sink::Webhook};
use http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use model::{json::Json, machine::Fault, text, time::Span};
use store::Result;
use url::{Position, Url};

use super::{Undelivered, envelope::Envelope};

/// Reading a short reply to its end lets the connection be used again.
const REPLY_BYTES: usize = 4096;
const QUOTED_CHARACTERS: usize = 300;

pub(super) struct Endpoint {
    url: Url,
    client: HttpClient,
    timeout: Duration,
}

impl Endpoint {
    pub fn new(settings: &Webhook, folder: &Path) -> Result<Self, String> {
        let trust = TlsFiles { folder, ca_file: settings.ca_file.as_deref(), identity: Vec::new() };
        Ok(Self {
            client: HttpClient::new(&settings.url, &settings.headers.0, trust, settings.proxy.as_ref())?,
            url: settings.url.clone(),
            timeout: settings.timeout,
        })
    }

    /// Posts one message, with its `own` headers.
    pub async fn post(&self, own: impl Iterator<Item = (&'static str, String)>, body: Json) -> Result<(), Undelivered> {
        let mut headers = HeaderMap::with_capacity(16);
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(Envelope::CONTENT_TYPE));
        headers.extend(own.filter_map(|(name, value)| Some((HeaderName::from_static(name), value.try_into().ok()?))));
        let target = &self.url[Position::BeforePath..Position::AfterQuery];
        let answer = self.client.send(Method::POST, target, headers, json_body(body), self.timeout, REPLY_BYTES).await;
        let HttpReply { head, body, .. } = answer.map_err(|fault| self.down(fault))?;
        let status = head.status;
        let rest = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok());
        let rest = rest.map(|text| retry_after(text.trim(), chrono::Utc::now()));
        let said = || match self.quote(&body) {
            quote if quote.is_empty() => format!("HTTP {}", status.as_u16()),
            quote => format!("HTTP {}: {quote}", status.as_u16()),
        };
        match status.as_u16() {
            200..=299 => Ok(()),
            429 | 507 => Err(Undelivered::Busy(said(), rest)),
            403 | 500.. if rest.is_some() => Err(Undelivered::Busy(said(), rest)),
            // These are about the address, the credentials or the server, and would be the answer to any message.
            300..=399 | 401 | 403..=405 | 407 | 408 | 421 | 425 | 426 | 502..=504 => Err(Undelivered::Down(said())),
            500.. => Err(Undelivered::Failed(said())),
            _ => Err(Undelivered::Refused(said())),
        }
    }

    fn down(&self, (fault, cause): NoReply) -> Undelivered {
        Undelivered::Down(match fault {
            Fault::NoConnection => format!("no connection: {cause}"),
            Fault::TimedOut => format!("no reply within {}", Span::from(self.timeout)),
            Fault::BrokenConnection => format!("broken connection: {cause}"),
        })
    }

    /// One line of the reply. Error pages repeat the path that was asked for, which is often the credential.
    fn quote(&self, body: &[u8]) -> String {
        let parts = [self.url.query(), Some(self.url.path()).filter(|path| *path != "/")];
        let parts = parts.into_iter().flatten().filter(|part| !part.is_empty());
        let body = parts.fold(String::from_utf8_lossy(body).into_owned(), |body, part| body.replace(part, "…"));
        text::clip(&text::storable(&body.split_whitespace().collect::<Vec<_>>().join(" ")), QUOTED_CHARACTERS)
    }
}
