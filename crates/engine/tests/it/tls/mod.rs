//! Calls over TLS, with a private authority and a client certificate.

mod postgres;

use std::{fs, net::SocketAddr, path::Path, sync::Arc};

use config::Config;
use model::status::Status;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use relay::sinks::Sinks;
use rustls::{RootCertStore, ServerConfig, pki_types::PrivatePkcs8KeyDer, server::WebPkiClientVerifier};
use sagadesk_engine::Engine;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::harness::{Database, Node, Service, flow};

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Puts TLS before the service, and writes a client's files into `folder`.
async fn secure(service: SocketAddr, folder: &Path, demands_certificate: bool) -> SocketAddr {
    let ours = authority("ours");
    let issue = |name: &str| {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &ours).unwrap(), key)
    };
    let ((server, server_key), (client, client_key)) = (issue("127.0.0.1"), issue("sagadesk"));
    let pems = [ours.pem(), authority("another").pem(), client.pem(), client_key.serialize_pem()];
    for (name, pem) in ["ca.pem", "another.pem", "cert.pem", "key.pem"].into_iter().zip(pems) {
        fs::write(folder.join(name), pem).unwrap();
    }
    let mut roots = RootCertStore::empty();
    roots.add(ours.der().clone()).unwrap();
    #[allow(deprecated, reason = "ring is the provider that the engine is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(
            if demands_certificate { clients } else { clients.allow_unauthenticated() }.build().unwrap(),
        )
        .with_single_cert(vec![server.der().clone()], PrivatePkcs8KeyDer::from(server_key.serialize_der()).into());
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let handshake = acceptor.accept(stream);
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(service).await?).await
            });
        }
    });
    address
}

#[tokio::test]
async fn a_call_goes_through_only_with_the_right_authority_and_a_client_certificate() {
    let (database, service, folder) = (Database::create().await, Service::start().await, tempfile::tempdir().unwrap());
    let url = format!("https://{}", secure(service.address, folder.path(), true).await);
    let config = format!(
        "services:
           shop: {{ url: {url}, ca_file: ca.pem, cert_file: cert.pem, key_file: key.pem }}
           anonymous: {{ url: {url}, ca_file: ca.pem }}
           stranger: {{ url: {url}, ca_file: another.pem, cert_file: cert.pem, key_file: key.pem }}"
    );
    let config = Config::parse(config.as_bytes(), &folder.path().join("sagadesk.yaml")).unwrap();
    let node = Node::launch(database.options(), config).await;
    let call = async |name: &str, status| {
        node.load(&flow(&[&format!("pay, run: POST {name}/{name}, retry: {{ first: 30m }}")])).await;
        node.until(node.start(name, "{}").await, status).await.steps.remove(0).last_error
    };

    call("shop", Status::Completed).await;
    call("anonymous", Status::Blocked).await;
    let error = call("stranger", Status::Blocked).await.unwrap();

    assert!(error.starts_with("no connection: invalid peer certificate"), "{error}");
    assert_eq!(service.paths(), ["/shop"]);
}

#[tokio::test]
async fn a_file_that_holds_no_certificate_stops_the_launch_and_names_its_service() {
    let (database, folder) = (Database::create().await, tempfile::tempdir().unwrap());
    fs::write(folder.path().join("empty.pem"), "").unwrap();
    for (setting, told) in [
        ("ca_file: empty.pem", "`ca_file`"),
        ("cert_file: empty.pem", "`cert_file`"),
        ("ca_file: absent.pem", "absent.pem"),
    ] {
        let config = format!("services: {{ shop: {{ url: https://shop.test, {setting} }} }}");
        let config = Config::parse(config.as_bytes(), &folder.path().join("sagadesk.yaml")).unwrap();
        let error = Engine::launch(database.pool.clone(), config).await.err().unwrap().to_string();
        assert!(error.starts_with("service \"shop\": ") && error.contains(told), "{error}");
    }
}

#[tokio::test]
async fn a_webhook_gets_a_message_only_with_a_trusted_certificate_for_its_own_name() {
    let (service, folder) = (Service::start().await, tempfile::tempdir().unwrap());
    let port = secure(service.address, folder.path(), false).await.port();
    let deliver = async |host: &str, ca_file: &str| {
        let config = format!("sinks: {{ hook: {{ webhook: 'https://{host}:{port}/in', {ca_file} }} }}");
        let config = Config::parse(config.as_bytes(), &folder.path().join("sagadesk.yaml")).unwrap();
        let sink = Sinks::open(&config, Default::default()).unwrap().get("hook").unwrap();
        sink.deliver(&sink_rig::envelope("1", "order.placed")).await
    };

    for (host, ca_file) in [("127.0.0.1", "ca_file: another.pem"), ("127.0.0.1", ""), ("localhost", "ca_file: ca.pem")]
    {
        sink_rig::assert_down(deliver(host, ca_file).await, "invalid peer certificate");
    }
    deliver("127.0.0.1", "ca_file: ca.pem").await.unwrap();

    assert_eq!(service.paths(), ["/in"]);
}
