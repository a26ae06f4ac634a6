use serde_json::{Value, json};

use crate::harness::{Desk, STEPS};

#[tokio::test]
async fn fix_is_queued_applied_and_audited() {
    let desk = Desk::open().await;
    let (operator, manager) = (desk.api("operator").await, desk.api("manager").await);
    let blocked = operator.order("1", json!({ "refuse": "ship" })).await;
    assert_eq!((&blocked["status"], &blocked["step"]), (&json!("blocked"), &json!("ship")));
    assert_eq!(operator.get("cases").await.expect(200)["items"][0]["workflow"]["id"], blocked["id"]);

    operator.act(&blocked, "retry", json!({ "refuse": null })).await.expect(200);
    operator.once_it_is("completed", &blocked).await;
    assert_eq!(desk.services.effects(&blocked).await, STEPS);
    assert_eq!(operator.get("cases").await.expect(200), json!({ "items": [], "next": null }));

    let path = format!("audit?workflow={}", blocked["id"].as_str().unwrap());
    let audit = manager.get(&path).await.expect(200);
    let [record] = audit["items"].as_array().unwrap().as_slice() else { panic!("{audit}") };
    assert_eq!(
        [&record["actor"], &record["action"], &record["reason"]],
        ["operator", "retry", "Asked by the customer"]
    );
    operator.get(&path).await.is_problem(403, "forbidden", &["manager"]);
}

#[tokio::test]
async fn digits_survive_a_fix_of_another_field() {
    let desk = Desk::open().await;
    let numbers = r#""big":9007199254740993,"small":0.12345678901234567891"#;
    let start = format!(r#"{{"flow":"order","key":"1","payload":{{{numbers},"refuse":"ship"}}}}"#);
    let started = desk.admin.post("workflows?wait=100s", start).await;
    let (blocked, path) = (started.expect(201), started.header("location"));

    let patch = r#"{"refuse":null,"added":18446744073709551617}"#;
    let retry = format!(r#"{{"action":"retry","reason":"Mended","revision":{},"patch":{patch}}}"#, blocked["revision"]);
    desk.admin.post(&format!("{path}/actions"), retry).await.expect(200);
    desk.admin.once_it_is("completed", &blocked).await;

    let payload = format!(r#"{{{numbers},"added":18446744073709551617}}"#);
    assert!(desk.admin.get(path).await.text.contains(&format!(r#""payload":{payload}"#)));
    assert_eq!(desk.services.received().pop().unwrap().body, payload);
}

#[tokio::test]
async fn support_and_services_are_refused_every_action() {
    let desk = Desk::open().await;
    let blocked = desk.admin.order("1", json!({ "refuse": "ship" })).await;
    desk.admin.act(&blocked, "pause", Value::Null).await.expect(200);
    let (stuck, calls) = (desk.admin.workflow(&blocked).await, desk.services.calls());
    for role in ["support", "service"] {
        let api = desk.api(role).await;
        assert_eq!(api.workflow(&stuck).await["actions"], json!([]));
        for action in ["retry", "pause", "compensate", "mark_done", "resolve"] {
            api.act(&stuck, action, Value::Null).await.is_problem(403, "forbidden", &[role, "operator"]);
        }
    }
    assert_eq!((desk.admin.workflow(&stuck).await, desk.services.calls()), (stuck, calls));
}

#[tokio::test]
async fn refused_action_changes_nothing() {
    let desk = Desk::open().await;
    let api = &desk.admin;
    let blocked = api.order("1", json!({ "refuse": "ship" })).await;
    api.act(&blocked, "resolve", Value::Null).await.is_problem(409, "not-applicable", &["pause it first"]);
    api.act(&blocked, "pause", Value::Null).await.expect(200);
    let stuck = api.workflow(&blocked).await;

    api.act(&blocked, "compensate", Value::Null).await.is_problem(409, "stale", &[]);
    api.act(&stuck, "compansate", Value::Null).await.is_problem(
        400,
        "invalid-request",
        &["`action`", "\"compensate\"?"],
    );
    api.act(&stuck, "retry", json!([1])).await.is_problem(400, "invalid-request", &["patch", "not a JSON object"]);
    let path = format!("workflows/{}/actions", stuck["id"].as_str().unwrap());
    let blank = api.post(&path, json!({ "action": "resolve", "reason": " ", "revision": stuck["revision"] })).await;
    blank.is_problem(422, "reason-needed", &[]);
    let no_revision = api.post(&path, json!({ "action": "resolve", "reason": "Done" })).await;
    no_revision.is_problem(400, "invalid-request", &["\"revision\" is missing"]);
    assert_eq!(api.workflow(&stuck).await, stuck);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_storefront_cancels_and_signals_by_key() {
    let desk = Desk::open().await;
    let flow = crate::harness::FLOW
        .replace("  - { name: ship", "  - { name: paid, wait: { for: paid, within: 1h } }\n  - { name: ship");
    desk.admin.put("flows/order", flow).await.expect(200);
    let shop = desk.api("service").await;
    let start = async |key: u32| shop.post("workflows", json!({ "flow": "order", "key": key })).await.expect(201);
    let cancel =
        |key: u32, reason: &str| shop.post("cancellations", json!({ "flow": "order", "key": key, "reason": reason }));
    let pay = |key: u32| shop.post("signals", json!({ "flow": "order", "key": key, "name": "paid" }));
    let (regretted, shipped) = (start(1).await, start(2).await);

    cancel(1, " ").await.is_problem(422, "reason-needed", &[]);
    cancel(3, "Asked").await.is_problem(404, "not-found", &["key \"3\""]);
    assert_eq!(cancel(1, "Asked").await.expect(202)["id"], regretted["id"]);
    pay(2).await.expect(202);

    shop.once_it_is("compensated", &regretted).await;
    shop.once_it_is("completed", &shipped).await;
    cancel(2, "Asked").await.is_problem(409, "too-late", &["too late"]);
    pay(1).await.is_problem(409, "not-open", &["case"]);
}
