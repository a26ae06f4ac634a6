//! What a released version stored opens whole, and goes on.

use axum::Router;
use serde_json::{Map, Value, json};
use tokio::net::TcpListener;

use crate::harness::{Api, Node, STEPS, Services, Site, until};

/// These are put off by the time that has passed since the dump. A case has none while its timer is stopped.
const MOVING: [&str; 2] = ["fix_by", "wait_until"];

/// Later releases may add members, and must keep those that there were.
fn differences(now: &Value, then: &Value, place: &str) -> Vec<String> {
    match (now, then) {
        (Value::Object(_), Value::Object(members)) => {
            let is_stopped = now["paused_service"] == "*";
            let has_moved = |name: &str, value: &Value| {
                MOVING.contains(&name) && now[name].is_null() == (value.is_null() || is_stopped)
            };
            let fixed = members.iter().filter(|(name, value)| !has_moved(name, value));
            fixed.flat_map(|(name, value)| differences(&now[name], value, &format!("{place}.{name}"))).collect()
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).flat_map(|(now, then)| differences(now, then, place)).collect()
        }
        _ if now == then => Vec::new(),
        _ => vec![format!("{place}: {then} is now {now}")],
    }
}

/// The databases that commit d7be01c left, under two paused nodes of this release.
struct Upgraded {
    api: Api,
    /// What that release's API answered, by path.
    answers: Map<String, Value>,
    nodes: (Node, Node),
    services: Services,
    site: Site,
}

impl Upgraded {
    /// `more` is run on sagadesk's database before the upgrade.
    async fn open(more: &'static str) -> Self {
        let (site, services) =
            (Site::with_database().await, Services::on_tables(include_str!("../fixtures/d7be01c/service.sql")).await);
        site.execute(include_str!("../fixtures/d7be01c/sagadesk.sql")).await;
        site.execute(more).await;
        let sink = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = include_str!("../fixtures/d7be01c/sagadesk.yaml")
            .replace("SERVICE_URL", &services.url)
            .replace("SERVICE_DATABASE_URL", services.database_url())
            .replace("SINK_URL", &format!("http://{}", sink.local_addr().unwrap()));
        site.write("sagadesk.yaml", config);
        tokio::spawn(axum::serve(sink, Router::new().fallback(async || ())).into_future());
        let serve = || Node::start(site.command(&["serve", "--paused"]));
        let nodes = tokio::join!(serve(), serve());
        let api = Api::new(&nodes.0.url, &site.token("admin", "admin").await);
        let answers = serde_json::from_str(include_str!("../fixtures/d7be01c/answers.json")).unwrap();
        Self { api, answers, nodes, services, site }
    }

    fn workflow(&self, key: &str) -> &Value {
        self.answers.values().find(|answer| answer["key"] == key).unwrap()
    }

    async fn post(&self, key: &str, path: &str, body: Value) -> u16 {
        self.api.post(&format!("workflows/{}/{path}", self.workflow(key)["id"].as_str().unwrap()), body).await.status
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_released_database_opens_whole_on_two_nodes_at_once() {
    // Keeps cases from opening for those that have become late since the dump.
    let it = Upgraded::open(
        "create function skip() returns trigger language plpgsql as 'begin return null; end';
         create trigger skip before insert on cases for each row execute function skip()",
    )
    .await;
    let api = it.api.at(&it.nodes.1.url);

    let mut found = Vec::new();
    for (path, then) in &it.answers {
        let mut now = api.get(path).await.expect(200);
        if path == "audit" {
            let since_then: Vec<Value> =
                now["items"].as_array_mut().unwrap().drain(..2).map(|it| it["action"].clone()).collect();
            assert_eq!(since_then, ["create_token", "pause_all"]);
        }
        found.extend(differences(&now, then, then["key"].as_str().unwrap_or(path)));
    }
    // Its table does not say whether the failed undo had its effect, and that release took it for none. Nor does it
    // say whether the step after it ran, which that release took for not started.
    let corrected = [
        r#"R-1.situation.calls.state: "pending" is now "unknown""#,
        r#"R-1.situation.facts.state: "done" is now "undoing""#,
    ];
    assert_eq!(found, corrected);
    assert_eq!(it.services.calls(), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn its_workflows_go_on_and_a_call_in_doubt_keeps_its_key_and_bytes() {
    let it = Upgraded::open("").await;
    let (api, services) = (&it.api, &it.services);
    assert_eq!(api.post("coordinator/actions", json!({ "action": "resume", "reason": "Upgraded" })).await.status, 204);

    api.act(it.workflow("in-doubt"), "retry", Value::Null).await.expect(200);
    let unanswered: Map<String, Value> =
        serde_json::from_str(include_str!("../fixtures/d7be01c/unanswered.json")).unwrap();
    for (key, then) in &unanswered {
        assert_eq!(services.effects(&api.once_it_is("completed", it.workflow(key)).await).await, STEPS);
        let sent = services
            .received()
            .into_iter()
            .find(|call| call.headers["idempotency-key"] == then["key"].as_str().unwrap());
        assert_eq!(sent.unwrap().body, then["body"]);
    }

    api.act(it.workflow("paused"), "retry", json!({ "refuse": null })).await.expect(200);
    api.act(it.workflow("refund-refused"), "retry", Value::Null).await.expect(200);
    assert_eq!(it.post("held", "signals/paid", json!({})).await, 202);
    let approval = &it.workflow("to-approve")["situation"]["approval"]["id"];
    api.post(&format!("approvals/{approval}/actions"), json!({ "action": "approve", "reason": "Checked" }))
        .await
        .expect(200);
    for (key, status, effects) in [
        ("paused", "completed", &STEPS[..]),
        ("refund-refused", "compensated", &["order", "payment", "undo-payment", "undo-order"]),
        ("held", "completed", &["card", "ship", "capture"]),
        ("to-approve", "completed", &["credit"]),
    ] {
        assert_eq!(services.effects(&api.once_it_is(status, it.workflow(key)).await).await, effects);
    }

    // Its refund takes `payment_id` from a reply that nothing saves, so the charge is not made.
    assert_eq!(it.post("waiting", "signals/paid", json!({})).await, 202);
    let stuck = api.once_it_is("stuck", it.workflow("waiting")).await;
    assert!(
        stuck["steps"][2]["last_error"].as_str().unwrap().contains("save: { payment_id: $.payment_id }"),
        "{stuck}"
    );
    assert_eq!(services.effects(&stuck).await, ["order"]);

    api.act(&api.workflow(it.workflow("R-1")).await, "retry", Value::Null).await.expect(200);
    let parked = it.answers["outbox/shop?state=parked"]["items"][0]["id"].as_str().unwrap();
    api.post(&format!("outbox/shop/{parked}/actions"), json!({ "action": "retry", "reason": "Mended" }))
        .await
        .expect(200);
    until("the deliveries", async || {
        api.get("outbox/shop?state=delivered").await.expect(200)["items"].as_array().unwrap().len() == 3
    })
    .await;
}

#[tokio::test]
async fn a_database_of_a_later_release_is_refused() {
    let site = Site::with_database().await;
    site.run(&["migrate"]).await.succeeded();
    site.execute("insert into _sqlx_migrations values (9999, 'later', now(), true, '', 0)").await;
    site.run(&["serve", "--listen", "127.0.0.1:0"]).await.failed_saying(&["migrated by a newer sagadesk"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn released_workflows_are_found_by_the_new_search_and_only_roles_that_were_named_keep_their_grants() {
    let it = Upgraded::open(
        "alter default privileges in schema public grant all on tables to pg_monitor;
         grant all on all tables in schema public to pg_monitor;
         grant select, insert on all tables in schema public to pg_signal_backend",
    )
    .await;

    for typed in ["refund%20refused", "REFUNDREF", "nd-refused"] {
        assert_eq!(it.api.keys(&format!("q={typed}")).await, ["refund-refused"]);
    }
    it.site.execute(
        "do $$ begin
             assert not exists (select from pg_class where relnamespace = 'public'::regnamespace and relkind = 'r' and has_table_privilege('pg_monitor', oid, 'select'));
             assert not exists (select from pg_class where relnamespace = 'public'::regnamespace and relkind = 'r' and not has_table_privilege('pg_signal_backend', oid, 'insert'));
         end $$",
    ).await;
}
