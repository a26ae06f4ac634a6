use reqwest::Method;
use serde_json::json;

use crate::harness::{Api, Node, Site};

const DEMO: &str = "sagadesk-data/demo";

#[tokio::test]
async fn the_shop_passes_and_each_kind_of_faulty_service_is_found() {
    let site = Site::new();
    let node = Node::start(site.command(&["demo"])).await;
    let post = async |path: &str, fields: String| {
        let request = Api::new(&node.url, "")
            .request(Method::POST, path)
            .header("content-type", "application/x-www-form-urlencoded");
        assert!(!request.body(fields).send().await.unwrap().status().is_client_error());
    };
    post("/shop/stock", "sku=VASE&quantity=1000&mode=set".into()).await;
    let config = site.read(&format!("{DEMO}/sagadesk.yaml")).replacen(
        "services:\n",
        &format!("services:\n  office: {{ url: '{}/shop' }}\n", node.url),
        1,
    );
    site.write("sagadesk.yaml", config.replace("flows: flows", ""));
    let payload = json!({
        "order_id": "{{key}}", "total": 100, "card": "valid", "customer": { "email": "a@example.com" },
        "lines": [{ "sku": "VASE", "quantity": 1 }, { "sku": "VASE", "quantity": 2 }],
        "item": { "sku": "VASE", "quantity": 1 }, "address": { "line": "1 Example Street", "postcode": "04524" },
    });
    site.write("order.json", format!("\u{feff}{payload}\r\n"));
    let verify = ["--yes", "--junit", "results.xml", "--verify", "GET office/orders/{order_id}/leftovers"];
    let rehearse = async |flow: &str, more: &[&str]| {
        site.run(&[&["rehearse", &format!("{DEMO}/flows/{flow}.yaml"), "--payload", "order.json"], more].concat()).await
    };

    let unconfirmed = rehearse("order", &[]).await.failed_saying(&["Nothing was called", "--yes"]).stdout;
    assert!(
        unconfirmed.contains("13 of them failure paths") && unconfirmed.contains("  payments  http://127.0.0.1:"),
        "{unconfirmed}"
    );
    for (flow, scenarios) in [("order", 19), ("preorder", 16), ("basket", 22)] {
        let report = rehearse(flow, &verify).await.succeeded();
        assert_eq!(report.matches("  passed  ").count(), scenarios, "{report}");
    }

    for (fault, options, finding) in [
        ("forgetful", &verify[..1], "each call is sent twice: the run of payment answered 201"),
        ("strict", &verify[..1], "the undo of payment answered 404 with nothing to undo"),
        ("gullible", &verify[..1], "payment was accepted after the undo of payment"),
        ("leaky", &verify[..], "screen is refused: verify answered 409 payments pay_"),
    ] {
        post("/shop/services", format!("service=payments&health={fault}")).await;
        let report = rehearse("order", options).await.failed_saying(&["have a finding"]).stdout;
        assert!(report.contains(finding) && report.contains("passed     nothing fails"), "{report}");
    }
    assert!(site.read("results.xml").contains("<failure message=\"verify answered 409"));
}
