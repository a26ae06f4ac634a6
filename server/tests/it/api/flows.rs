use reqwest::Method;
use serde_json::json;

use crate::harness::{Answer, Desk, FLOW, STEPS};

#[tokio::test]
async fn same_content_keeps_its_version_in_any_format() {
    let desk = Desk::open().await;
    let first = desk.admin.put("flows/order", format!("\u{feff}# A comment\n{FLOW}")).await;
    let warning = "line 4: every step calls \"shop\", so a saga may be the wrong tool.\n\
        If the steps share a database, one transaction there is simpler, and isolated too.";
    assert_eq!(first.expect(200), json!({ "name": "order", "version": 1, "warnings": [warning] }));

    let yaml = "name: order\nsteps:\n  - name: ship\n    run: POST shop/ship\n";
    let mislabelled = desk.admin.request(Method::PUT, "flows/order").header("content-type", "application/json");
    assert_eq!(Answer::to(mislabelled.body(yaml)).await.expect(200)["version"], 2);
    let as_json = json!({ "name": "order", "steps": [{ "name": "ship", "run": "POST shop/ship" }] });
    assert_eq!(desk.admin.put("flows/order", as_json).await.expect(200)["version"], 2);

    assert_eq!(desk.admin.order("1", json!({})).await["version"], 2);
    assert_eq!(desk.services.calls(), ["ship"]);
}

#[tokio::test]
async fn flow_is_loaded_with_its_warnings() {
    let desk = Desk::open().await;
    let flow = "name: pay\nsteps:\n  - name: pay\n    run: { call: POST shop/pay, save: { id: $.id } }\n    undo: POST shop/refund/{id}\n";
    let loaded = desk.admin.put("flows/pay", flow).await.expect(200);
    assert!(loaded["warnings"][0].as_str().unwrap().starts_with("line 5: the undo of step \"pay\""), "{loaded}");
}

#[tokio::test]
async fn refused_flow_names_its_line_and_changes_nothing() {
    let desk = Desk::open().await;
    let audit = desk.admin.get("audit").await.text;
    for (flow, phrases) in [
        (FLOW.replace("search", "serch"), ["line 2", "Did you mean \"search\"?"]),
        (FLOW.replace("shop/reserve", "shops/reserve"), ["line 6", "Did you mean \"shop\"?"]),
        (FLOW.replace("undo: POST shop/undo-payment,", ""), ["line 5", "Move \"payment\" last"]),
        (FLOW.replace("name: order\n", "name: other\n"), ["\"other\"", "Make them agree"]),
        (String::new(), ["line 1", "\"name\" is missing"]),
    ] {
        desk.admin.put("flows/order", flow).await.is_problem(422, "invalid-flow", &phrases);
    }
    let long = format!("{FLOW}#{}", "x".repeat(256 << 10));
    desk.admin.put("flows/order", long).await.is_problem(413, "too-large", &["256 KiB"]);
    let changed = FLOW.replace("5m", "6m");
    desk.api("manager").await.put("flows/order", changed).await.is_problem(403, "forbidden", &["admin"]);

    assert_eq!(desk.admin.order("1", json!({})).await["version"], 1);
    assert_eq!(desk.services.calls(), STEPS);
    let loads = |audit: &str| audit.matches("load_flow").count();
    assert_eq!((loads(&audit), loads(&desk.admin.get("audit").await.text)), (1, 1));
}
