//! Services that were not written for us: their encodings, their credentials, and the proxy on the way to them.

use std::path::Path;

use config::Config;
use model::status::Status;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::harness::{Answer, Rig, flow};

const OAUTH: &str = "services: { shop: { url: SERVICE, auth: { oauth2:
    { token_url: SERVICE/token, client_id: 'my shop', client_secret: 'p+ss', scope: pay } } } }";

fn token(text: &str, seconds: u32) -> Answer {
    Answer::ok().body(format!(r#"{{"access_token": "{text}", "expires_in": "{seconds}"}}"#))
}

#[tokio::test]
async fn a_form_goes_with_basic_credentials_and_the_services_own_key_header() {
    let config = "services: { shop: { url: SERVICE, encoding: form, key_header: X-Request-Id, auth: { basic: { user: sk_test_12345 } } } }";
    let rig = Rig::with_config(config, &flow(&["pay"])).await;
    rig.service
        .on("/pay", [Answer::status(401).body("bad key sk_test_12345"), Answer::ok().body("c2tfdGVzdF8xMjM0NTo=")]);
    let payload = r#"{"n": 12345678901234567890123, "items": [{"p": "a&b=c d"}], "meta": {"이름": null, "ok": true}, "none": []}"#;
    let view = rig.until(rig.start("1", payload).await, Status::Completed).await;

    let call = rig.service.calls("/pay").remove(0);
    let form =
        "n=12345678901234567890123&items%5B0%5D%5Bp%5D=a%26b%3Dc+d&meta%5B%EC%9D%B4%EB%A6%84%5D=&meta%5Bok%5D=true";
    assert_eq!((call.body.as_str(), call.header("content-type")), (form, "application/x-www-form-urlencoded"));
    assert_eq!(call.header("authorization"), "Basic c2tfdGVzdF8xMjM0NTo=");
    assert!(call.header("x-request-id").len() == 36 && !call.headers.contains_key("idempotency-key"));
    assert!(!["sk_test_12345", "c2tfdGVzdF8x"].iter().any(|secret| format!("{view:?}").contains(secret)));
}

#[tokio::test]
async fn a_token_is_shared_renewed_once_on_a_401_and_never_shown() {
    let rig = Rig::with_config(OAUTH, &flow(&["pay", "ship"])).await;
    rig.service.on("/token", [token("first-token", 3600), token("second-token", 3600)]);
    let ids = futures::future::join_all(["1", "2", "3"].map(|key| rig.start(key, "{}"))).await;
    for id in ids {
        rig.until(id, Status::Completed).await;
    }
    let asked = rig.service.calls("/token");
    assert_eq!((asked.len(), asked[0].body.as_str()), (1, "grant_type=client_credentials&scope=pay"));
    assert_eq!(asked[0].header("authorization"), "Basic bXkrc2hvcDpwJTJCc3M=");

    rig.service.on("/pay", [Answer::status(401), Answer::ok().body("you sent second-token")]);
    let view = rig.until(rig.start("4", "{}").await, Status::Completed).await;
    let calls = rig.service.calls("/pay").split_off(3);
    assert_eq!(
        calls.iter().map(|call| call.header("authorization")).collect::<Vec<_>>(),
        ["Bearer first-token", "Bearer second-token"]
    );
    assert_eq!((calls[0].key(), view.steps[0].tries), (calls[1].key(), 1));
    assert!(!format!("{view:?}").contains("-token"));
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires_and_without_one_nothing_is_in_doubt() {
    let rig = Rig::with_config(OAUTH, &flow(&["pay"])).await;
    rig.service.on("/token", [Answer::status(401).body(r#"{"error": "invalid_client", "sent": "p+ss"}"#)]);
    let blocked = rig.until(rig.start("1", "{}").await, Status::Blocked).await;
    let call = &blocked.situation.as_ref().unwrap().calls[0];
    assert_eq!(
        (call.in_doubt, &*call.failure.as_ref().unwrap().text),
        (false, "no token from `token_url`: it answered 401 invalid_client")
    );

    rig.service.on("/token", [token("short-token", 2), token("later-token", 3600)]);
    rig.until(blocked.id, Status::Completed).await;
    tokio::time::sleep(std::time::Duration::from_millis(1650)).await;
    rig.until(rig.start("2", "{}").await, Status::Completed).await;
    assert_eq!(rig.service.calls("/pay")[1].header("authorization"), "Bearer later-token");
}

#[tokio::test]
async fn plain_calls_and_messages_are_handed_to_their_proxy() {
    let config = "events: hook
services: { shop: { url: 'http://shop.invalid/v1', proxy: SERVICE } }
sinks: { hook: { webhook: 'http://hook.invalid/in', proxy: SERVICE } }";
    let rig = Rig::with_config(config, &flow(&["pay"])).await;
    rig.until(rig.start("1", "{}").await, Status::Completed).await;
    rig.service.until_called("http://hook.invalid/in", 1).await;
    assert_eq!(rig.service.calls("http://shop.invalid/v1/pay")[0].header("host"), "shop.invalid");
}

#[tokio::test]
async fn https_is_tunnelled_and_a_tunnel_that_is_refused_leaves_no_doubt() {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = sink_rig::Site::create();
    let config = format!(
        "services: {{ shop: {{ url: 'https://shop.invalid', ca_file: {}/ca.pem, proxy: 'http://kim:p%40ss@{}' }} }}",
        site.folder().display(),
        proxy.local_addr().unwrap()
    );
    let rig = Rig::with_config(&config, &flow(&["pay, retry: { first: 30m }"])).await;
    let id = rig.start("1", "{}").await;

    let (mut socket, mut head) = (proxy.accept().await.unwrap().0, Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        head.push(socket.read_u8().await.unwrap());
    }
    socket.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").await.unwrap();

    let head = String::from_utf8(head).unwrap();
    assert!(head.starts_with("CONNECT shop.invalid:443 ") && head.contains("Basic a2ltOnBAc3M="), "{head}");
    assert!(!rig.until(id, Status::Blocked).await.situation.unwrap().calls[0].in_doubt);
}

#[test]
fn a_bad_setting_gets_its_line_and_a_remedy() {
    let parse = |text: &str| Config::parse(text.as_bytes(), Path::new("sagadesk.yaml"));
    let service = |line: &str| format!("services:\n  shop:\n    url: http://kim:secret@shop.invalid\n    {line}\n");
    let inbound = |line: &str| {
        format!(
            "sinks: {{ hook: {{ webhook: 'http://hook.invalid' }} }}\ninbound:\n  # one\n  paid: {{ flow: order, key: $.id, {line} }}\n"
        )
    };
    let cases = [
        (service("headers: { Content-Type: application/x-www-form-urlencoded }"), "`encoding: form`"),
        (service("headers: { content-type: application/json }\n    profile: stripe"), "`encoding: json`"),
        (service("profile: strip"), "Did you mean \"stripe\"?"),
        (service("encoding: xml"), "json, form"),
        (service("proxy: egress:3128"), "http://egress:3128"),
        (service("key_header: Host"), "X-Request-Id"),
        (service("auth: { basic: { user: kim } }"), "Keep one"),
        (service("auth: { oauth: {} }"), "Did you mean \"oauth2\"?"),
        (service("replies: [{ if: { success: false }, then: refused }]"), "$.success"),
        (service("auth: Bearer kim:secret"), "goes in `headers`"),
        (inbound("verify: 'kim:secret', signal: paid"), "names no scheme"),
        (inbound("signal: paid"), "`verify`"),
        (inbound("verify: { stripe: '' }, signal: paid"), "the secret is empty"),
        (inbound("verify: { adyen: secret }, signal: paid"), "hexadecimal"),
        (inbound("verify: { hmac: secret }, signal: paid, cancel: true"), "one thing"),
        (inbound("verify: { same: { $.a: $.b } }, start: true"), "signature"),
        (inbound("from: { sink: hook, topic: t }, signal: paid"), "NATS, RabbitMQ or Kafka"),
    ];
    for (text, remedy) in cases {
        let error = parse(&text).err().unwrap().to_string();
        assert!(
            error.starts_with("sagadesk.yaml:4:") && error.contains(remedy) && !error.contains("kim:secret"),
            "{text}{error}"
        );
    }

    let config = parse(&service("profile: toss\n    keys_last: 1h\n    replies: [{ then: stuck }]")).ok().unwrap();
    let shop = &config.services["shop"];
    assert!(shop.keys_last.to_string() == "1h" && shop.replies[0].condition.is_none() && shop.replies.len() > 5);
    let file = flow(&["pay, run: { call: POST shop/pay, headers: { Content-Type: text/xml } }"]);
    assert!(config.check_flow(file.as_bytes()).unwrap_err()[0].message.contains("the body is JSON"));
}
