use serde_json::json;

use crate::harness::{Desk, FLOW, until};

#[tokio::test(flavor = "multi_thread")]
async fn load_goes_back_to_an_earlier_version_on_a_running_node_and_refuses_a_wrong_file() {
    let desk = Desk::open().await;
    assert_eq!(desk.admin.put("flows/order", FLOW.replace("5m", "6m")).await.expect(200)["version"], 2);
    desk.site.write("wrong.yaml", FLOW.replace("shop/ship", "bank/ship"));

    desk.site.run(&["flow", "load", "wrong.yaml"]).await.failed_saying(&["wrong.yaml:7", "bank"]);
    let said = desk.site.run(&["flow", "load", "flows/order.yaml"]).await.succeeded();

    assert!(said.ends_with("New workflows of \"order\" start on version 1.\n"), "{said}");
    until("version 1", async || desk.admin.get("flows/order").await.expect(200)["current"] == 1).await;
    assert_eq!(desk.admin.order("1", json!({})).await["version"], 1);
}
