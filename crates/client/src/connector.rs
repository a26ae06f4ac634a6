//! The way to a server: straight there, or through a proxy.

use std::{
    error::Error,
    io,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use http::{HeaderValue, Uri};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::{
    client::legacy::connect::{Connected, Connection, HttpConnector, proxy::Tunnel},
    rt::TokioIo,
};
use tokio::net::TcpStream;
use tower_service::Service;

/// Shorter than the usual step time-out: a connection never made is known not to have been applied.
const CONNECT_WITHIN: Duration = Duration::from_secs(5);

/// Opens the connections that TLS, if there is any, then runs over.
#[derive(Clone)]
pub(crate) enum Connector {
    Direct(HttpConnector),
    /// For HTTPS: the proxy is asked to `CONNECT`.
    Tunnel(Tunnel<HttpConnector>),
    /// For plain HTTP, to which proxies seldom tunnel: the proxy at this address is sent each request.
    Forward(HttpConnector, Uri),
}

impl Connector {
    /// `login` is the `Proxy-Authorization` of a tunnel.
    pub fn new(proxy: Option<Uri>, login: Option<HeaderValue>, is_tls: bool) -> Self {
        let mut plain = HttpConnector::new();
        plain.enforce_http(false);
        plain.set_nodelay(true);
        plain.set_connect_timeout(Some(CONNECT_WITHIN));
        match proxy {
            None => Self::Direct(plain),
            Some(proxy) if is_tls => Self::Tunnel(login.into_iter().fold(Tunnel::new(proxy, plain), Tunnel::with_auth)),
            Some(proxy) => Self::Forward(plain, proxy),
        }
    }
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = Box<dyn Error + Send + Sync>;
    type Future = Pin<Box<dyn Future<Output = Result<Stream, Self::Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, server: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move {
            let is_to_proxy = matches!(connector, Self::Forward(..));
            let socket = match connector {
                Self::Direct(mut plain) => plain.call(server).await?,
                Self::Tunnel(mut tunnel) => tunnel.call(server).await?,
                Self::Forward(mut plain, proxy) => plain.call(proxy).await?,
            };
            Ok(Stream { socket, is_to_proxy })
        })
    }
}

/// A socket that tells the client whether its requests need their whole address.
pub(crate) struct Stream {
    socket: TokioIo<TcpStream>,
    is_to_proxy: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_to_proxy)
    }
}

impl Read for Stream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, into)
    }
}

impl Write for Stream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, parts)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
