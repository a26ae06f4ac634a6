use serde_json::{Value, json};

use crate::harness::{Api, FLOW, Services, Site};

/// Later releases may add members, and must keep those that there were.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(members)) => {
            members.iter().for_each(|(name, value)| assert_holds(&now[name], value, &format!("{place}.{name}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[tokio::test]
async fn a_database_of_the_first_release_opens_whole_on_two_nodes_at_once_and_its_workflows_go_on() {
    let (site, services) = (Site::with_database().await, Services::start().await);
    site.execute(include_str!("../fixtures/schema-11.sql")).await;
    site.write("sagadesk.yaml", format!("flows: flows\nservices: {{ shop: {{ url: {} }} }}", services.url));
    site.write("flows/order.yaml", FLOW);
    let (first, second) = tokio::join!(site.serve(), site.serve());
    let api = Api::new(&first.url, &site.token("root", "admin").await);

    let answers: serde_json::Map<String, Value> =
        serde_json::from_str(include_str!("../fixtures/schema-11.json")).unwrap();
    for (path, then) in &answers {
        assert_holds(&api.at(&second.url).get(path).await.expect(200), then, path);
    }
    let paused = answers.values().find(|answer| answer["key"] == "1004").unwrap();
    api.act(paused, "retry", json!({ "refuse": null })).await.expect(200);
    let completed = api.once_it_is("completed", paused).await;
    let sent: Value = serde_json::from_str(&services.received()[0].body).unwrap();
    assert_eq!(
        (services.calls(), &sent["zip"], &sent["payment_id"]),
        (vec!["ship".to_owned()], &json!("04524"), &json!(9_007_199_254_740_993_u64))
    );
    assert_eq!(completed["timeline"].as_array().unwrap().len(), paused["timeline"].as_array().unwrap().len() + 3);
    assert_eq!(api.get("cases").await.expect(200)["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_database_of_a_later_release_is_refused() {
    let site = Site::with_database().await;
    site.run(&["migrate"]).await.succeeded();
    site.execute("insert into _sqlx_migrations values (9999, 'later', now(), true, '', 0)").await;
    site.run(&["serve", "--listen", "127.0.0.1:0"]).await.failed_saying(&["migrated by a newer sagadesk"]);
}
