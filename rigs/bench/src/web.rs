//! One keep-alive HTTP connection, with as little of its own cost as may be: it shares the machine with what it measures.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use http::{Method, Request, Response, header::HeaderName};
use http_body_util::{BodyExt, Full};
use hyper::{
    body::{Bytes, Incoming},
    client::conn::http1::{SendRequest, handshake},
};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

/// A header that says who is asking.
pub type Proof = (HeaderName, String);

pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    proof: Proof,
}

impl Connection {
    pub async fn open(address: SocketAddr, proof: &Proof) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self { sender, proof: proof.clone() })
    }

    pub async fn begin(&mut self, method: Method, path: &str, body: String) -> Result<Response<Incoming>> {
        let request = Request::builder().method(method).uri(path).header(&self.proof.0, &self.proof.1);
        let request = request
            .header("host", "bench")
            .header("content-type", "application/json")
            .header("sec-fetch-site", "same-origin");
        self.sender.ready().await?;
        Ok(self.sender.send_request(request.body(body.into())?).await?)
    }

    /// The body of a reply that is no error.
    pub async fn send(&mut self, method: Method, path: &str, body: String) -> Result<String> {
        let response = self.begin(method, path, body).await?;
        let (status, body) = (response.status(), String::from_utf8(response.collect().await?.to_bytes().into())?);
        ensure!(status.as_u16() < 400, "{path} answered {status}: {body:.500}");
        Ok(body)
    }
}
