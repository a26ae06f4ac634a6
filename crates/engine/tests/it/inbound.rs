//! Webhooks: who may send one, and what becomes of one that no workflow takes.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use model::{
    access::Role,
    problem::ProblemKind,
    status::Status,
    view::{AlertKind, InboundAction, InboundMessage, InboundRequest},
};

use crate::harness::{Answer, Gate, Rig, caller, eventually, problem};

const CONFIG: &str = "
services: { shop: { url: SERVICE } }
inbound:
  stripe: { verify: { stripe: s3cret }, flow: order, key: $.order, signal: paid, if: { $.type: { not: noise } } }
  standard: { verify: { standard_webhooks: whsec_czNjcmV0 }, flow: order, key: $.order, signal: paid }
  plain: { verify: { hmac: { secret: s3cret, header: X-Hub-Signature-256 } }, flow: order, key: $.order, signal: paid }
  same: { verify: { same: { $.secret: $.deposit_secret } }, flow: order, key: $.order, signal: paid }
  cancels: { verify: { hmac: s3cret }, flow: order, key: $.order, cancel: true }
  starts: { verify: { hmac: s3cret }, flow: order, key: $.order, body: $.data, start: true }
";
const FLOW: &str = "{ name: order, steps: [
    { name: issue, run: { call: POST shop/issue, save: { deposit_secret: $.secret } }, undo: POST shop/void, timeout: 2m },
    { name: paid, wait: { for: paid, within: 1h } }, { name: ship, run: POST shop/ship }] }";

async fn rig() -> Rig {
    let rig = Rig::with_config(CONFIG, FLOW).await;
    rig.service.on("/issue", [Answer::ok().body(r#"{"secret": "of the deposit"}"#)]);
    rig
}

/// The headers of every scheme, as they would be for this body, secret and age.
fn signed(body: &str, secret: &str, age: i64) -> HeaderMap {
    let mac = |text: &str| {
        Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(text).finalize().into_bytes()
    };
    let time = chrono::Utc::now().timestamp() - age;
    let headers = [
        ("stripe-signature", format!("t={time},v0=00,v1=00,v1={}", hex::encode(mac(&format!("{time}.{body}"))))),
        ("webhook-id", "m1".to_owned()),
        ("webhook-timestamp", time.to_string()),
        ("webhook-signature", format!("v1,AAAA v1,{}", BASE64_STANDARD.encode(mac(&format!("m1.{time}.{body}"))))),
        ("x-hub-signature-256", format!("sha256={}", hex::encode(mac(body)))),
        ("x-signature", BASE64_STANDARD.encode(mac(body))),
    ];
    headers.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

async fn send(rig: &Rig, inbound: &str, body: &str) -> store::Result<()> {
    rig.engine.receiver.receive(inbound, &signed(body, "s3cret", 0), body.as_bytes()).await
}

async fn kept(rig: &Rig, role: Role) -> Vec<InboundMessage> {
    rig.engine.desk.inbound.messages(&caller(role), None).await.unwrap().items
}

async fn until_rejected(rig: &Rig, count: i64) {
    eventually(async || {
        let all = rig.engine.desk.inbound.list(&caller(Role::Support)).await.unwrap();
        (all.iter().map(|it| it.rejected).sum::<i64>() == count).then_some(()).ok_or(format!("{all:?}"))
    })
    .await
}

#[tokio::test]
async fn a_forged_or_stale_webhook_changes_nothing_and_is_counted() {
    let rig = rig().await;
    for inbound in ["stripe", "standard", "plain"] {
        let (id, body) = (rig.start(inbound, "{}").await, format!(r#"{{"order": "{inbound}"}}"#));
        let stale = [301, -310].map(|age| signed(&body, "s3cret", age)).into_iter().filter(|_| inbound != "plain");
        for headers in [HeaderMap::new(), signed(&body, "guess", 0), signed("{}", "s3cret", 0)].into_iter().chain(stale)
        {
            let refused = problem(rig.engine.receiver.receive(inbound, &headers, body.as_bytes()).await);
            assert_eq!(refused.kind, ProblemKind::Unauthenticated);
        }
        assert_eq!(rig.view(id).await.situation.unwrap().signals, Vec::<String>::new());
        for _ in 0..2 {
            send(&rig, inbound, &body).await.unwrap();
        }
        rig.until(id, Status::Completed).await;
    }
    until_rejected(&rig, 13).await;
    assert_eq!((rig.service.calls("/ship").len(), kept(&rig, Role::Operator).await.len()), (3, 0));
}

#[tokio::test]
async fn a_secret_is_compared_once_its_workflow_has_one() {
    let (rig, gate) = (rig().await, Gate::default());
    rig.service.on("/issue", [Answer::ok().body(r#"{"secret": "of the deposit"}"#).behind(&gate)]);
    let (forged, true_one) = (rig.start("1", "{}").await, rig.start("2", "{}").await);
    send(&rig, "same", r#"{"order": 1, "secret": "guess"}"#).await.unwrap();
    send(&rig, "same", r#"{"order": 2, "secret": "of the deposit"}"#).await.unwrap();
    assert!(kept(&rig, Role::Admin).await.iter().all(|message| !message.is_verified && message.body.is_none()));

    gate.open();

    rig.until(true_one, Status::Completed).await;
    until_rejected(&rig, 1).await;
    for body in [r#"{"order": 1, "secret": "another"}"#, r#"{"order": 1, "secret": null}"#, r#"{"order": 1}"#] {
        assert_eq!(problem(send(&rig, "same", body).await).kind, ProblemKind::Unauthenticated);
    }
    assert_eq!(rig.view(forged).await.status, Status::Running);
    assert_eq!(rig.database.count("select count(*) from signals where body not like '%deposit%'").await, 1);
}

#[tokio::test]
async fn one_that_overtakes_its_start_is_kept_once_and_shown_until_then() {
    let rig = rig().await;
    for body in [r#"{"order": "1042", "phone": "010"}"#; 2].into_iter().chain([r#"{"order": "1", "type": "noise"}"#]) {
        send(&rig, "stripe", body).await.unwrap();
    }
    let [message] = &kept(&rig, Role::Support).await[..] else { panic!("one message is kept") };
    assert_eq!((message.key.as_deref(), message.body.as_deref()), (Some("1042"), Some(model::text::HIDDEN)));

    for _ in 0..2 {
        send(&rig, "starts", r#"{"order": "1042", "data": {"total": 5}}"#).await.unwrap();
    }

    let id = rig.engine.desk.search.find(&caller(Role::Support), "order", "1042").await.unwrap();
    assert!(rig.until(id, Status::Completed).await.payload.as_str().starts_with(r#"{"total":5"#));
    assert_eq!(kept(&rig, Role::Operator).await, []);
}

#[tokio::test]
async fn one_that_is_refused_raises_an_alert_until_an_operator_discards_it() {
    let rig = rig().await;
    let (cancelled, shipped) = (rig.start("1", "{}").await, rig.start("2", "{}").await);
    rig.signal(shipped, "paid", "{}").await.unwrap();
    rig.until(shipped, Status::Completed).await;
    for body in [r#"{"order": 1}"#, r#"{"order": 2}"#, r#"{"id": 3}"#] {
        send(&rig, "cancels", body).await.unwrap();
    }
    assert_eq!(problem(send(&rig, "cancels", "order=1").await).kind, ProblemKind::InvalidRequest);
    rig.until(cancelled, Status::Compensated).await;

    let until_alerts = async |wanted: &[AlertKind]| {
        eventually(async || {
            let alerts = rig.engine.desk.alerts.list(&caller(Role::Operator)).await.unwrap();
            alerts.iter().map(|alert| &alert.kind).eq(wanted).then_some(()).ok_or(format!("{alerts:?}"))
        })
        .await
    };
    until_alerts(&[AlertKind::InboundUnmatched]).await;
    for (message, why) in kept(&rig, Role::Operator).await.into_iter().zip(["no key at order", "too late to cancel"]) {
        assert!(message.refusal.unwrap().contains(why));
        let discard = InboundRequest { action: InboundAction::Discard, reason: "Called the customer".into() };
        rig.engine.desk.inbound.act(&caller(Role::Operator), message.id, discard).await.unwrap();
    }
    until_alerts(&[]).await;
    assert_eq!(rig.database.count("select count(*) from audit where action = 'discard'").await, 2);
}

#[tokio::test]
async fn a_cancellation_that_overtakes_its_start_lets_no_call_out() {
    let rig = rig().await;
    send(&rig, "cancels", r#"{"order": 1042}"#).await.unwrap();

    assert_eq!(rig.view(rig.start("1042", "{}").await).await.status, Status::Compensated);

    eventually(async || kept(&rig, Role::Operator).await.is_empty().then_some(()).ok_or("still kept".to_owned())).await;
    assert_eq!(rig.service.paths(), [""; 0]);
}
