//! An HTTP address that takes messages, and what its replies mean.

use std::{path::Path, time::Duration};

use http::header;
use model::{text, time::Span};
use url::Url;

use super::{Envelope, Undelivered};
use crate::{config::sink::Webhook, services};

/// Reading a short reply to its end lets the connection be used again.
const REPLY_BYTES: usize = 4096;
const QUOTED_CHARACTERS: usize = 300;

pub(super) struct Endpoint {
    url: Url,
    client: reqwest::Client,
    timeout: Duration,
}

impl Endpoint {
    pub fn new(settings: &Webhook, folder: &Path) -> Result<Self, String> {
        let builder = services::client_for(&settings.url, settings.ca_file.as_deref(), folder)?;
        let client = builder.default_headers(settings.headers.0.clone()).build().map_err(services::describe)?;
        Ok(Self { url: settings.url.clone(), client, timeout: settings.timeout })
    }

    pub async fn post(&self, headers: Vec<(String, String)>, body: String) -> Result<(), Undelivered> {
        let request = self.client.post(self.url.clone()).header(header::CONTENT_TYPE, Envelope::CONTENT_TYPE);
        let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let response = request.body(body).timeout(self.timeout).send().await.map_err(|error| self.fault(error))?;
        let (status, body) = (response.status(), start_of_body(response).await);
        let said = || match self.quote(&body) {
            quote if quote.is_empty() => format!("HTTP {}", status.as_u16()),
            quote => format!("HTTP {}: {quote}", status.as_u16()),
        };
        match status.as_u16() {
            200..=299 => Ok(()),
            // These would be the answer to any message. An expired token must not park a thousand of them.
            300..=399 | 401 | 403 | 404 | 408 | 425 | 429 | 502..=504 => Err(Undelivered::Down(said())),
            _ => Err(Undelivered::Refused(said())),
        }
    }

    fn fault(&self, error: reqwest::Error) -> Undelivered {
        Undelivered::Down(if error.is_connect() {
            format!("no connection: {}", services::describe(error))
        } else if error.is_timeout() {
            format!("no reply within {}", Span::from(self.timeout))
        } else {
            format!("broken connection: {}", services::describe(error))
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

async fn start_of_body(mut response: reqwest::Response) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < REPLY_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}
