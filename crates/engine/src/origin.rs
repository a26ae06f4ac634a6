//! HTTP to one address, for steps' calls and webhooks. It follows no redirect and uses no proxy, so a request goes only
//! where the configuration says.
//!
//! This is most of what a node does under load, so it uses hyper's connections directly, and drives each in the task
//! that has the request.

use std::{
    collections::VecDeque,
    error::Error,
    io::Read,
    path::Path,
    sync::{Arc, Once},
    time::Duration,
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use futures::FutureExt;
use http::{HeaderMap, HeaderValue, Method, Request, Uri, header, response::Parts};
use http_body_util::{BodyExt, Full};
use hyper::{body::Bytes, client::conn::http1};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::{client::legacy::connect::HttpConnector, rt::TokioIo};
use model::{json::Json, machine::Fault};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::{
    net::TcpStream,
    time::{Instant, timeout_at},
};
use tower_service::Service;
use url::{Position, Url};

use crate::{config, credentials::Credentials};

/// Shorter than the usual servers' keep-alive: a request on a connection that is closing would be in doubt.
const IDLE_FOR: Duration = Duration::from_secs(4);
/// Shorter than the usual step time-out: a connection never made is known not to have been applied.
const CONNECT_WITHIN: Duration = Duration::from_secs(5);
const UNSAFE_IN_TARGET: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

pub(crate) struct Origin {
    address: Uri,
    /// Sent unless a request has its own of that name.
    headers: HeaderMap,
    credentials: Credentials,
    connector: HttpsConnector<HttpConnector>,
    idle: Arc<Mutex<Idle>>,
    sweeping: Once,
}

/// Each since when, the latest last.
type Idle = VecDeque<(Instant, Box<Link>)>;

struct Link {
    sender: http1::SendRequest<Full<Bytes>>,
    connection: futures::future::Fuse<http1::Connection<MaybeHttpsStream<TokioIo<TcpStream>>, Full<Bytes>>>,
}

pub(crate) struct Answer {
    pub head: Parts,
    /// All of it, or as far as past the limit, or as far as it came.
    pub body: Vec<u8>,
    pub cut_off: Option<Unanswered>,
}

/// With the innermost cause, which never holds the address or its password.
pub(crate) type Unanswered = (Fault, String);

/// The files that a TLS connection is made with, relative to `folder`.
pub(crate) struct Trust<'a> {
    pub folder: &'a Path,
    /// The system's authorities by default.
    pub ca_file: Option<&'a Path>,
    /// A client certificate and its key, in one file or two.
    pub identity: Vec<&'a Path>,
}

impl Origin {
    pub fn new(url: &Url, configured: &HeaderMap, trust: Trust) -> Result<Self, String> {
        let authority = &url[Position::BeforeHost..Position::AfterPort];
        let value = |text: &str| HeaderValue::try_from(text).map_err(|error| error.to_string());
        let mut headers = HeaderMap::from_iter([
            (header::HOST, value(authority)?),
            (header::USER_AGENT, value("sagadesk")?),
            (header::ACCEPT, value("*/*")?),
        ]);
        headers.extend(configured.clone());
        if !url.username().is_empty() || url.password().is_some() {
            let login: Vec<u8> =
                percent_decode_str(&format!("{}:{}", url.username(), url.password().unwrap_or_default())).collect();
            headers.insert(header::AUTHORIZATION, value(&format!("Basic {}", BASE64_STANDARD.encode(login)))?);
        }
        let mut plain = HttpConnector::new();
        plain.enforce_http(false);
        plain.set_nodelay(true);
        Ok(Self {
            address: format!("{}://{authority}", url.scheme())
                .parse()
                .map_err(|error: http::uri::InvalidUri| error.to_string())?,
            connector: (plain, trust.settings(url.scheme() == "https")?).into(),
            idle: Arc::default(),
            sweeping: Once::new(),
            credentials: Credentials::of(url, &headers),
            headers,
        })
    }

    /// `target` is the path and query. Reading the reply stops once it is over `most` bytes.
    pub async fn send(
        &self,
        method: Method,
        target: &str,
        mut headers: HeaderMap,
        body: Option<Json>,
        timeout: Duration,
        most: usize,
    ) -> Result<Answer, Unanswered> {
        let began = Instant::now();
        for (name, value) in &self.headers {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        let mut request = Request::new(Full::new(body.map(JsonBytes).map_or(Bytes::new(), Bytes::from_owner)));
        let target = std::borrow::Cow::from(utf8_percent_encode(target, UNSAFE_IN_TARGET));
        *request.uri_mut() = target.parse().map_err(|error| because(Fault::NoConnection, &error))?;
        (*request.method_mut(), *request.headers_mut()) = (method, headers);

        let mut link = match self.take_idle(began) {
            Some(link) => link,
            None => Box::pin(self.connect(began + timeout.min(CONNECT_WITHIN))).await?,
        };
        let (Link { sender, connection }, mut head, mut body) = (&mut *link, None, Vec::new());
        let exchange = async {
            let (parts, mut incoming) = sender.send_request(request).await?.into_parts();
            head = Some(parts);
            while body.len() <= most
                && let Some(frame) = incoming.frame().await
            {
                body.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
            }
            Ok::<_, hyper::Error>(())
        };
        // The connection tells the exchange of its end, so its own result is not needed.
        let driven = async {
            let mut exchange = std::pin::pin!(exchange);
            tokio::select! {
                biased;
                ended = &mut exchange => ended,
                _ = connection => exchange.await,
            }
        };
        let cut_off = match timeout_at(began + timeout, driven).await {
            Ok(ended) => ended.err().map(|error| because(Fault::BrokenConnection, &error)),
            Err(_) => Some((Fault::TimedOut, "operation timed out".to_owned())),
        };
        if cut_off.is_none() && body.len() <= most {
            self.keep(link);
        }
        if let Some(inflated) = head.as_ref().and_then(|head| inflate(&head.headers, &body, most)) {
            body = inflated;
        }
        // A success is data, which must stay as it is.
        if head.as_ref().is_some_and(|head| !head.status.is_success()) {
            self.credentials.hide_in(&mut body);
        }
        match (head, cut_off) {
            (None, Some(unanswered)) => Err(unanswered),
            (head, cut_off) => {
                Ok(Answer { head: head.expect("an exchange that ends well has a reply"), body, cut_off })
            }
        }
    }

    async fn connect(&self, by: Instant) -> Result<Box<Link>, Unanswered> {
        let connect = async {
            Ok::<_, Box<dyn Error + Send + Sync>>(
                http1::handshake(self.connector.clone().call(self.address.clone()).await?).await?,
            )
        };
        let connected = timeout_at(by, connect).await.map_err(|error| because(Fault::NoConnection, &error))?;
        let (sender, connection) = connected.map_err(|error| because(Fault::NoConnection, &*error))?;
        Ok(Box::new(Link { sender, connection: connection.fuse() }))
    }

    /// Polling a connection shows whether its server has closed it meanwhile.
    fn take_idle(&self, now: Instant) -> Option<Box<Link>> {
        loop {
            let (_, mut link) = self.idle.lock().pop_back().filter(|(since, _)| now - *since < IDLE_FOR)?;
            if tokio::task::unconstrained(&mut link.connection).now_or_never().is_none() && link.sender.is_ready() {
                return Some(link);
            }
        }
    }

    fn keep(&self, link: Box<Link>) {
        self.idle.lock().push_back((Instant::now(), link));
        self.sweeping.call_once(|| {
            let idle = Arc::downgrade(&self.idle);
            tokio::spawn(async move {
                while idle
                    .upgrade()
                    .inspect(|idle| idle.lock().retain(|(since, _)| since.elapsed() < IDLE_FOR))
                    .is_some()
                {
                    tokio::time::sleep(IDLE_FOR).await;
                }
            });
        });
    }
}

/// Lets a request send a payload without a copy of it.
struct JsonBytes(Json);

impl AsRef<[u8]> for JsonBytes {
    fn as_ref(&self) -> &[u8] {
        self.0.as_str().as_bytes()
    }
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

fn because(fault: Fault, error: &(dyn Error + 'static)) -> Unanswered {
    (fault, std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string())
}

impl Trust<'_> {
    pub fn settings(&self, is_tls: bool) -> Result<rustls::ClientConfig, String> {
        use rustls_platform_verifier::BuilderVerifierExt;
        let builder =
            rustls::ClientConfig::builder_with_provider(crypto().into()).with_safe_default_protocol_versions();
        let (builder, mut roots) = (builder.map_err(|error| error.to_string())?, rustls::RootCertStore::empty());
        if let Some(file) = self.ca_file {
            let pem = config::read_authorities(&self.folder.join(file))?;
            roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
        }
        // The system's certificates are loaded only where they are needed, since a machine may have none.
        let builder = match is_tls && self.ca_file.is_none() {
            true => builder.with_platform_verifier().map_err(|error| error.to_string())?,
            false => builder.with_root_certificates(roots),
        };
        if self.identity.is_empty() {
            return Ok(builder.with_no_client_auth());
        }
        let read = |file: &&Path| config::read(&self.folder.join(file)).map_err(|error| error.to_string());
        let pem = self.identity.iter().map(read).collect::<Result<Vec<_>, _>>()?.join(&b'\n');
        let with_key =
            |key| builder.with_client_auth_cert(CertificateDer::pem_slice_iter(&pem).flatten().collect(), key).ok();
        PrivateKeyDer::from_pem_slice(&pem)
            .ok()
            .and_then(with_key)
            .ok_or("`cert_file` and `key_file` must hold a PEM certificate and its key.".into())
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds minutes faster than aws-lc")]
fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A build may hold two of rustls's providers, and then no library's TLS client works until one is chosen.
pub(crate) fn choose_crypto() {
    // Fails only if a provider is already chosen.
    let _ = crypto().install_default();
}
