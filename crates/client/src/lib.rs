//! HTTP to one address, for steps' calls and webhooks. It follows no redirect and takes no proxy from the environment, so
//! a request goes only where the configuration says.

mod body;
mod connector;
mod credentials;
mod oauth;
mod service;

use std::{borrow::Cow, error::Error, io::Read, time::Duration};

use config::{Proxy, TlsFiles};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::{HeaderMap, HeaderValue, Method, Request, Uri, header, response::Parts};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_rustls::HttpsConnector;
use hyper_util::{
    client::legacy::{Client, connect::capture_connection},
    rt::{TokioExecutor, TokioTimer},
};
use model::{machine::Fault, time::Time};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio::time::{Instant, timeout_at};
use url::{Position, Url};

pub use crate::{body::json_body, service::ServiceClient};
use crate::{
    connector::Connector,
    credentials::{Credentials, login_in},
};

/// Shorter than the usual servers' keep-alive: a request on a connection that is closing would be in doubt.
const IDLE_FOR: Duration = Duration::from_secs(4);
const UNSAFE_IN_TARGET: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// A pool of connections to one address.
pub struct HttpClient {
    address: Uri,
    /// Sent unless a request has its own of that name.
    headers: HeaderMap,
    credentials: Credentials,
    pool: Client<HttpsConnector<Connector>, Full<Bytes>>,
}

/// What a server answered.
pub struct HttpReply {
    pub head: Parts,
    /// All of it, or as far as past the limit, or as far as it came.
    pub body: Vec<u8>,
    pub cut_off: Option<NoReply>,
}

/// Why no whole reply came, with the innermost cause, which never holds the address or its password.
pub type NoReply = (Fault, String);

impl HttpClient {
    pub fn new(url: &Url, configured: &HeaderMap, trust: TlsFiles, proxy: Option<&Proxy>) -> Result<Self, String> {
        let authority = &url[Position::BeforeHost..Position::AfterPort];
        let value = |text: &str| HeaderValue::try_from(text).map_err(|error| error.to_string());
        let mut headers = HeaderMap::from_iter([
            (header::HOST, value(authority)?),
            (header::USER_AGENT, value("sagadesk")?),
            (header::ACCEPT, value("*/*")?),
        ]);
        headers.extend(configured.clone());
        headers.extend(login_in(url)?.map(|login| (header::AUTHORIZATION, login)));
        let is_tls = url.scheme() == "https";
        let proxy_login = proxy.map(|proxy| login_in(&proxy.0)).transpose()?.flatten();
        // Inside a tunnel it would reach the server.
        headers.extend(proxy_login.clone().filter(|_| !is_tls).map(|login| (header::PROXY_AUTHORIZATION, login)));
        let proxy = proxy.map(|proxy| origin_of(&proxy.0)).transpose()?;
        let connector = (Connector::new(proxy, proxy_login, is_tls), trust.settings(is_tls)?).into();
        Ok(Self {
            address: origin_of(url)?,
            pool: Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE_FOR)
                .build(connector),
            credentials: Credentials::of(&headers),
            headers,
        })
    }

    /// Makes one request. `target` is the path and query. Reading the reply stops once it is over `most` bytes.
    pub async fn send(
        &self,
        method: Method,
        target: &str,
        mut headers: HeaderMap,
        body: Bytes,
        timeout: Duration,
        most: usize,
    ) -> Result<HttpReply, NoReply> {
        let deadline = Instant::now() + timeout;
        for (name, value) in &self.headers {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        let mut request = Request::new(Full::new(body));
        *request.uri_mut() = self.address_of(target).map_err(|error| because(Fault::NoConnection, &error))?;
        *request.method_mut() = method;
        *request.headers_mut() = headers;

        // Only a request that never had a connection is known not to have been applied.
        let connection = capture_connection(&mut request);
        let (head, incoming) = match timeout_at(deadline, self.pool.request(request)).await {
            Ok(Ok(response)) => response.into_parts(),
            Ok(Err(error)) if error.is_connect() => return Err(because(Fault::NoConnection, &error)),
            Ok(Err(error)) => return Err(because(Fault::BrokenConnection, &error)),
            Err(late) if connection.connection_metadata().is_none() => return Err(because(Fault::NoConnection, &late)),
            Err(_) => return Err(timed_out()),
        };
        let mut body = Vec::new();
        let cut_off = match timeout_at(deadline, read_into(&mut body, incoming, most)).await {
            Ok(read) => read.err().map(|error| because(Fault::BrokenConnection, &error)),
            Err(_) => Some(timed_out()),
        };
        let mut body = inflate(&head.headers, &body, most).unwrap_or(body);
        // A success is data, which must stay as it is.
        if !head.status.is_success() {
            self.credentials.hide_in(&mut body);
        }
        Ok(HttpReply { head, body, cut_off })
    }

    fn address_of(&self, target: &str) -> http::Result<Uri> {
        let mut parts = self.address.clone().into_parts();
        parts.path_and_query = Some(Cow::from(utf8_percent_encode(target, UNSAFE_IN_TARGET)).parse()?);
        Ok(Uri::from_parts(parts)?)
    }
}

async fn read_into(body: &mut Vec<u8>, mut incoming: Incoming, most: usize) -> hyper::Result<()> {
    while body.len() <= most
        && let Some(frame) = incoming.frame().await
    {
        body.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
    }
    Ok(())
}

fn timed_out() -> NoReply {
    (Fault::TimedOut, "operation timed out".to_owned())
}

/// The scheme, host and port.
fn origin_of(url: &Url) -> Result<Uri, String> {
    let origin = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]);
    origin.parse().map_err(|error: http::uri::InvalidUri| error.to_string())
}

/// A compressed body's content, as far as past the limit. Gateways compress replies though no request asks them to.
fn inflate(headers: &HeaderMap, body: &[u8], most: usize) -> Option<Vec<u8>> {
    let decoder: Box<dyn Read> = match headers.get(header::CONTENT_ENCODING)?.as_bytes().to_ascii_lowercase().as_slice()
    {
        b"gzip" | b"x-gzip" => Box::new(MultiGzDecoder::new(body)),
        b"deflate" => Box::new(ZlibDecoder::new(body)),
        _ => return None,
    };
    let mut content = Vec::new();
    decoder.take(most as u64 + 1).read_to_end(&mut content).ok()?;
    Some(content)
}

fn because(fault: Fault, error: &(dyn Error + 'static)) -> NoReply {
    (fault, std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string())
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date. Anything else is no wait.
pub fn retry_after(text: &str, now: Time) -> Duration {
    let until_date = || (chrono::DateTime::parse_from_rfc2822(text).ok()?.to_utc() - now).to_std().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date).unwrap_or_default()
}
