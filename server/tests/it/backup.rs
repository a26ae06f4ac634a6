//! The manual's way to back up a running embedded database and restore it on a server.

use std::{process::Command, time::Duration};

use serde_json::json;

use crate::harness::{Api, FLOW, Outcome, STEPS, Services, Site};

#[tokio::test(flavor = "multi_thread")]
async fn a_dump_of_the_embedded_database_opens_paused_on_a_server_and_repeats_no_effect() {
    let (embedded, server, services) = (Site::new(), Site::with_database().await, Services::start().await);
    for site in [&embedded, &server] {
        site.write(
            "sagadesk.yaml",
            format!("flows: flows\nlease: 2s\nservices: {{ shop: {{ url: {} }} }}", services.url),
        );
        site.write("flows/order.yaml", FLOW);
    }
    let mut node = embedded.serve().await;
    let api = Api::new(&node.url, &embedded.token("root", "admin").await);
    let blocked = api.order("1", json!({ "refuse": "ship" })).await;
    api.act(&blocked, "pause", json!(null)).await.expect(200);
    let start = json!({ "flow": "order", "key": "2", "payload": { "hold_after": "payment" } });
    let midway = api.post("workflows", start).await.expect(201);
    services.until_holding(1).await;
    let (paused, audit) = (api.workflow(&blocked).await, api.get("audit").await.expect(200));

    let manual = include_str!("../../../docs/backup.md");
    let follow = async |program: &str| {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", manual.lines().find(|line| line.starts_with(program)).unwrap()])
            .current_dir(embedded.path(""));
        shell.env("SAGADESK_DATABASE_URL", server.database_url());
        Outcome::of(shell, "").await.succeeded();
    };
    follow("pg_dump -Fc -f sagadesk.dump -h").await;
    services.release();
    api.once_it_is("completed", &midway).await;
    node.stop().await;
    follow("pg_restore").await;

    let mut node = server.serve().await;
    let api = api.at(&node.url);
    let mut records = api.get("audit").await.expect(200);
    assert_eq!(records["items"].as_array_mut().unwrap().remove(0)["action"], "pause_all");
    assert_eq!((&api.workflow(&blocked).await["timeline"], records), (&paused["timeline"], audit));
    // For longer than the lease of the node in the dump, which had a call out.
    let calls = services.calls();
    tokio::time::sleep(Duration::from_secs(4)).await;
    assert_eq!(
        (services.calls(), &api.get("coordinator").await.expect(200)["pause"]["actor"]),
        (calls, &json!("(restore)"))
    );

    assert_eq!(api.post("coordinator/actions", json!({ "action": "resume", "reason": "Compared" })).await.status, 204);
    node.stop().await;
    server.execute("vacuum full freeze database_identity").await;
    let node = server.serve().await;
    let api = api.at(&node.url);
    api.act(&paused, "retry", json!({ "refuse": null })).await.expect(200);
    for workflow in [blocked, midway] {
        assert_eq!(services.effects(&api.once_it_is("completed", &workflow).await).await, STEPS);
    }
}
