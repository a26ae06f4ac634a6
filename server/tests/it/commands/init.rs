use serde_json::json;

use crate::harness::{Api, Services, Site};

#[tokio::test]
async fn written_files_pass_check_and_serve_as_they_are() {
    let site = Site::with_database().await;
    assert!(site.run(&["init"]).await.succeeded().contains("sagadesk check flows/order.yaml"));
    let report = site.run(&["check", "sagadesk.yaml", "flows/order.yaml"]).await.succeeded();
    assert!(report.contains("4 services and 1 flow") && !report.contains("warning"), "{report}");

    let node = site.serve().await;
    let api = Api::new(&node.url, &site.token("root", "admin").await);
    assert!(api.get("audit").await.text.contains("\"flow order\""));
}

#[tokio::test]
async fn printed_request_starts_the_written_flow() {
    let (site, services) = (Site::with_database().await, Services::start().await);
    let next_steps = site.run(&["init"]).await.succeeded();
    let own = |config: String, port| config.replace(&format!("http://127.0.0.1:{port}"), &services.url);
    site.write("sagadesk.yaml", (9001..=9004).fold(site.read("sagadesk.yaml"), own));

    let node = site.serve().await;
    let api = Api::new(&node.url, &site.token("checkout", "service").await);
    let workflow = api.post("workflows?wait=100s", next_steps.rsplit('\'').nth(1).unwrap()).await.expect(201);
    // These services reply with no `id`, which the payment step saves.
    assert_eq!([&workflow["status"], &workflow["step"]], ["stuck", "payment"]);
    assert_eq!(services.calls(), ["orders", "charges"]);
    assert_eq!(
        services.received()[1].body.parse::<serde_json::Value>().unwrap(),
        json!({ "order_id": 1042, "amount": 39000 })
    );
    assert_eq!(api.keys("q=mina@example.com").await, [workflow["key"].as_str().unwrap()]);
}

#[tokio::test]
async fn nothing_is_written_where_either_file_exists() {
    for (existing, other) in [("sagadesk.yaml", "flows"), ("flows/order.yaml", "sagadesk.yaml")] {
        let site = Site::new();
        site.write(existing, "mine");
        site.run(&["init"]).await.failed_saying(&[existing, "exists already"]);
        assert_eq!(site.read(existing), "mine");
        assert!(!site.path(other).exists());
    }
}
