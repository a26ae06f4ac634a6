//! Webhook and Slack sinks against an HTTP server on loopback, and the `sinks` section of the configuration.

use std::{convert::Infallible, path::Path, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::Request,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use config::Config;
use hmac::{Hmac, KeyInit, Mac};
use relay::sinks::{Brokers, Envelope, Sink, Sinks, Undelivered};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};

const PAYLOAD: &str = r#"{"z": 12345678901234567890123,  "이름": "김민준", "a": 1.10}"#;

pub fn open(settings: &str) -> Result<Arc<dyn Sink>, String> {
    let text = format!("sinks:\n  hook: {{ {settings} }}");
    let config = Config::parse(text.as_bytes(), Path::new("s.yaml")).map_err(|error| error.to_string())?;
    Ok(Sinks::open(&config, Brokers::default()).map_err(|error| error.to_string())?.get("hook").unwrap())
}

pub fn envelope(payload: &str) -> Envelope {
    Envelope {
        id: "7".into(),
        source: "shop".into(),
        topic: "주문.생성".into(),
        key: "주문 \"100%\"\r\n".into(),
        time: "2026-03-01T09:30:00Z".parse().ok(),
        payload: crate::harness::json(payload),
    }
}

/// An address, and the headers and body of each request to it.
async fn serve(reply: fn(&Uri) -> Response) -> (String, mpsc::UnboundedReceiver<(HeaderMap, String)>) {
    let (sender, requests) = mpsc::unbounded_channel();
    let handler = async move |uri: Uri, headers: HeaderMap, request: Request| {
        let body = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
        let _ = sender.send((headers, String::from_utf8(body.into()).unwrap()));
        reply(&uri)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
    (url, requests)
}

#[tokio::test]
async fn a_webhook_gets_a_korean_message_as_a_signed_cloud_event() {
    let (url, mut requests) = serve(|_| ().into_response()).await;
    for (secret, key) in [("whsec_AAEC/w==", &[0, 1, 2, 255][..]), ("비밀", "비밀".as_bytes())] {
        let sink =
            open(&format!("webhook: {url}, secret: '{secret}', headers: {{ Authorization: Bearer t }}")).unwrap();
        let before = chrono::Utc::now().timestamp();
        sink.deliver(&envelope(PAYLOAD)).await.unwrap();

        let (headers, body) = requests.recv().await.unwrap();
        assert_eq!(body, PAYLOAD);
        let timestamp: i64 = headers["webhook-timestamp"].to_str().unwrap().parse().unwrap();
        assert!((before..=chrono::Utc::now().timestamp()).contains(&timestamp));
        let mac = Hmac::<sha2::Sha256>::new_from_slice(key).unwrap().chain_update(format!("shop:7.{timestamp}.{body}"));
        for (name, value) in [
            ("webhook-signature", &*format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))),
            ("webhook-id", "shop:7"),
            ("authorization", "Bearer t"),
            ("content-type", "application/json"),
            ("ce-specversion", "1.0"),
            ("ce-id", "7"),
            ("ce-source", "shop"),
            ("ce-type", "%EC%A3%BC%EB%AC%B8.%EC%83%9D%EC%84%B1"),
            ("ce-subject", "%EC%A3%BC%EB%AC%B8%20%22100%25%22%0D%0A"),
            ("ce-partitionkey", "%EC%A3%BC%EB%AC%B8%20%22100%25%22%0D%0A"),
            ("ce-time", "2026-03-01T09:30:00Z"),
        ] {
            assert_eq!(headers[name], value, "{name}");
        }
    }
}

#[tokio::test]
async fn a_status_tells_a_sink_that_is_down_from_a_message_that_is_refused() {
    let (url, mut requests) = serve(|uri| {
        let status: StatusCode = uri.path()[1..4].parse().unwrap();
        (status, [("location", "/200")], format!("Cannot\n POST {uri}\0")).into_response()
    })
    .await;
    let said = |status| format!("HTTP {status}: Cannot POST …?…\u{fffd}");
    let down = [301, 307, 401, 403, 404, 405, 408, 425, 502, 503, 504].map(|n| (n, Err(Undelivered::Down(said(n)))));
    let refused = [400, 409, 410, 413, 422].map(|n| (n, Err(Undelivered::Refused(said(n)))));
    let others = [(429, Err(Undelivered::Busy(said(429), None))), (500, Err(Undelivered::Failed(said(500))))];
    for (status, expected) in [(200, Ok(())), (202, Ok(()))].into_iter().chain(down).chain(refused).chain(others) {
        let sink = open(&format!("webhook: '{url}/{status}/hunter2?token=hunter2'")).unwrap();
        assert_eq!(sink.deliver(&envelope("{}")).await, expected);
        assert!(!requests.try_recv().unwrap().0.contains_key("webhook-signature"));
        assert!(requests.is_empty(), "a redirect was followed");
    }
}

#[tokio::test]
async fn only_the_start_of_an_endless_reply_is_read() {
    let endless = |_: &Uri| {
        let body = Body::from_stream(futures::stream::repeat(Ok::<_, Infallible>("가".repeat(1000))));
        (StatusCode::BAD_REQUEST, body).into_response()
    };
    let sink = open(&format!("webhook: {}, timeout: 5m", serve(endless).await.0)).unwrap();
    let result = tokio::time::timeout(std::time::Duration::from_secs(60), sink.deliver(&envelope("{}"))).await;
    assert_eq!(result.unwrap(), Err(Undelivered::Refused(format!("HTTP 400: {}…", "가".repeat(300)))));
}

#[tokio::test]
async fn silence_or_no_connection_is_down_and_the_address_is_not_quoted() {
    let silent = TcpListener::bind(("127.0.0.1", sink_rig::free_port())).await.unwrap();
    let address = format!("webhook: 'http://kim:hunter2@{}/hunter2'", silent.local_addr().unwrap());
    let hasty = open(&format!("{address}, timeout: 100ms")).unwrap();
    assert_eq!(hasty.deliver(&envelope("{}")).await, Err(Undelivered::Down("no reply within 100ms".into())));
    drop(silent);
    let Err(Undelivered::Down(cause)) = open(&address).unwrap().deliver(&envelope("{}")).await else { panic!() };
    assert!(cause.starts_with("no connection: ") && !cause.contains("hunter2"), "{cause}");
}

#[tokio::test]
async fn slack_shows_text_that_cannot_mention_or_link_and_then_the_link() {
    let (url, mut requests) = serve(|_| "ok".into_response()).await;
    let sink = open(&format!("slack: {url}")).unwrap();
    let mut post = async |payload: Value| {
        sink.deliver(&Envelope { key: "<@U1>".into(), ..envelope(&payload.to_string()) }).await.unwrap();
        serde_json::from_str::<Value>(&requests.recv().await.unwrap().1).unwrap()
    };

    let posted = post(json!({ "text": "<!channel> 김 & <http://a.test|b>", "url": "https://ops.test/a|b?c&d" })).await;
    let (text, link) = ("&lt;!channel&gt; 김 &amp; &lt;http://a.test|b&gt;", "<https://ops.test/a%7Cb?c&amp;d>");
    assert_eq!(posted["text"], format!("{text}\n{link}"));
    assert_eq!(posted["blocks"][0]["text"], json!({ "type": "plain_text", "text": text, "emoji": false }));
    assert_eq!(posted["blocks"][1]["text"]["text"], link);

    for payload in [json!([1]), json!({ "text": " ", "url": "!channel" }), json!({ "url": "javascript:alert(1)" })] {
        assert_eq!(post(payload).await["text"], "주문.생성: &lt;@U1&gt;");
    }
    assert_eq!(post(json!({ "text": "&".repeat(5000) })).await["text"], "&amp;".repeat(599) + "…");
}

#[test]
fn a_mistake_in_a_sink_is_named_and_no_secret_is_quoted() {
    for (settings, words) in [
        ("secret: hunter2", "s.yaml:2: sinks.hook: a sink has one address.\n"),
        ("webhook: 'http://a.test', slack: 'http://a.test/hunter2'", "a sink has one address"),
        ("webhok: 'http://a.test/hunter2'", "Did you mean \"webhook\"?"),
        ("webhook: 'kim:hunter2@a.test'", "`webhook` holds no address"),
        ("nats: 'nats://a.test,amqp://kim:hunter2@a.test'", "`nats` holds no address"),
        ("kafka: 'kim:hunter2@a.test:9092'", "`kafka` holds no list of brokers"),
        ("webhook: 'http://a.test', secret: whsec_hunter2!", "not base64"),
        ("webhook: 'http://a.test', secret: ''", "`secret` is empty"),
        ("webhook: 'http://a.test', timeout: 0s", "`timeout` is out of range"),
        ("nats: 'nats://a.test', secret: hunter2", "`secret` does not go with `nats`"),
        ("webhook: 'https://a.test', ca_file: absent.pem", "sink \"hook\": absent.pem"),
        ("nats: 'nats://a.test'", "sink \"hook\": this build of sagadesk leaves out `nats`.\n"),
        ("amqp: 'amqp://kim:hunter2@a.test'", "build with `--features amqp`"),
        ("kafka: 'a.test:9092, b.test:9092'", "build with `--features kafka`"),
    ] {
        let error = open(settings).err().unwrap();
        assert!(error.contains(words) && !error.contains("hunter2"), "{error}");
    }
}
