//! TLS, API keys, the rate limit, and a server that is down.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use model::{access::Role, view::WatchHealth};
use parking_lot::Mutex;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use sink_rig::{Site, free_port};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::{
    harness::{Database, Node, caller, eventually},
    server::{SHARED, Server},
    team::config,
};

async fn until_look(desk: &Node, holds: impl Fn(&WatchHealth) -> bool) -> WatchHealth {
    eventually(async || {
        let look = desk.engine.desk.watches.list(&caller(Role::Support)).await.unwrap().pop();
        look.clone().filter(&holds).ok_or(format!("{look:?}"))
    })
    .await
}

/// Each request's time and its `authorization`.
type Heard = Arc<Mutex<Vec<(Instant, String)>>>;

/// TLS before the shared server, as Temporal Cloud has it.
async fn gateway(site: &Site) -> (u16, Heard) {
    #[allow(deprecated, reason = "ring is the provider that the engine is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let (certificate, key) = (
        CertificateDer::from_pem_file(site.folder().join("server.pem")),
        PrivateKeyDer::from_pem_file(site.folder().join("server.key")),
    );
    let builder = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let mut tls = builder.with_no_client_auth().with_single_cert(vec![certificate.unwrap()], key.unwrap()).unwrap();
    tls.alpn_protocols = vec![b"h2".to_vec()];
    let (acceptor, listener, heard) =
        (TlsAcceptor::from(Arc::new(tls)), TcpListener::bind("127.0.0.1:0").await.unwrap(), Heard::default());
    let (port, log) = (listener.local_addr().unwrap().port(), heard.clone());
    tokio::spawn(async move {
        use hyper::{client, server, service::service_fn};
        use hyper_util::rt::{TokioExecutor, TokioIo};
        while let Ok((stream, _)) = listener.accept().await {
            let Ok(stream) = acceptor.accept(stream).await else { continue };
            let behind = TokioIo::new(TcpStream::connect(("127.0.0.1", SHARED.port)).await.unwrap());
            let ((sender, connection), log) =
                (client::conn::http2::handshake(TokioExecutor::new(), behind).await.unwrap(), log.clone());
            let pass_on = service_fn(move |request: http::Request<hyper::body::Incoming>| {
                let key = request.headers().get("authorization").map_or("", |key| key.to_str().unwrap());
                log.lock().push((Instant::now(), key.to_owned()));
                sender.clone().send_request(request)
            });
            tokio::spawn(connection);
            tokio::spawn(
                server::conn::http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), pass_on),
            );
        }
    });
    (port, heard)
}

#[tokio::test]
async fn over_tls_every_request_has_the_key_and_keeps_the_pace() {
    let (site, ours, strangers) = (Site::create(), Database::create().await, Database::create().await);
    let (port, heard) = gateway(&site).await;
    let source = |ca: &str| {
        let keys = "api_key: s3cret, per_second: 1, query: \"TaskQueue = 'none'\"";
        config(&format!("temporal: 'https://127.0.0.1:{port}', ca_file: {ca}, {keys}"), site.folder())
    };
    let stranger = Node::launch(strangers.options(), source("another.pem")).await;
    let cause = until_look(&stranger, |look| look.down.is_some()).await.down.unwrap();
    assert!(cause.contains("invalid peer certificate") && heard.lock().is_empty(), "{cause}");

    let began = Instant::now();
    until_look(&Node::launch(ours.options(), source("ca.pem")).await, |look| look.looked_at.is_some()).await;
    let heard = heard.lock();
    assert!(heard.iter().all(|(_, key)| key == "Bearer s3cret"), "{heard:?}");
    // The connection's own first call, then three lists.
    assert!(heard[3].0 - began >= Duration::from_secs(2), "{heard:?}");
}

#[tokio::test]
async fn a_server_that_is_down_and_a_namespace_that_is_not_there_are_named() {
    let (port, first, second) = (free_port(), Database::create().await, Database::create().await);
    let desk =
        Node::launch(first.options(), config(&format!("temporal: 'http://127.0.0.1:{port}'"), "".as_ref())).await;
    let cause = until_look(&desk, |look| look.down.is_some()).await.down.unwrap();
    assert!(cause.contains("Connection refused"), "{cause}");
    first.until_some_row("select from alerts where kind = 'watch_down'").await;

    let server = Server::start(port);
    until_look(&desk, |look| look.down.is_none()).await;
    let lost =
        Node::launch(second.options(), config(&format!("temporal: '{}', namespace: prdo", server.url()), "".as_ref()))
            .await;
    let cause = until_look(&lost, |look| look.down.is_some()).await.down.unwrap();
    assert!(cause.contains("Namespace prdo is not found"), "{cause}");
    drop(server);
    until_look(&desk, |look| look.down.is_some()).await;
}

#[test]
fn a_mistake_in_a_source_names_its_line() {
    let error = |text: &str| config::Config::parse(text.as_bytes(), "s.yaml".as_ref()).err().unwrap().to_string();
    let source = "sources:\n  prod:\n    temporal: http://127.0.0.1:7233\n";
    for (more, said) in [
        ("    namespce: a", "s.yaml:4"),
        ("    api_key: s3cret", "has no TLS"),
        ("    workflows:\n      - { type: A, fix_signl: b }", "\"fix_signal\""),
        ("    workflows:\n      - { type: A, steps: [{ activity: a, says: { don: b } }] }", "s.yaml:5"),
    ] {
        let error = error(&format!("{source}{more}"));
        assert!(error.contains(said) && !error.contains("s3cret"), "{error}");
    }
}
