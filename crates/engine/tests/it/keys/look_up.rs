use model::{access::Role, ids::WorkflowId, status::Status, view::KeyState};
use sqlx::ConnectOptions;

use super::{MANY_CLAIMS, OWN_TABLE, Team, names};
use crate::harness::{Answer, Proxy, caller, eventually, flow};

async fn keys_of(team: &Team, id: WorkflowId, key: &str) -> Vec<String> {
    eventually(async || {
        let found = team.engine.desk.keys.keys_of(&caller(Role::Support), id, key).await.unwrap();
        found
            .unanswered
            .is_empty()
            .then(|| found.items.into_iter().map(|it| it.key).collect())
            .ok_or("no answer".into())
    })
    .await
}

#[tokio::test]
async fn key_is_found_with_its_stored_reply_and_expiry() {
    let setup = r#"select sagadesk.claim('주문 "7"', '', 'w', 'pay');
                   select sagadesk.complete('주문 "7"', 402, '{}', '\x6e6f00ff' || convert_to(repeat('문', 9000), 'UTF8'))"#;
    let team = Team::new(setup, "idempotency: {}").await;
    let key = team.look_up(" 주문 \"7\" ").await.remove(0);
    assert_eq!((key.state, key.status, key.step.as_deref()), (KeyState::Stored, Some(402), Some("pay")));
    assert_eq!(key.reply.unwrap(), format!("no\u{fffd}\u{fffd}{}…", "문".repeat(1996)));
    assert_eq!(((key.expires_at.unwrap() - key.since.unwrap()).num_hours() + 12) / 24, 14);
    for absent in ["", "주문", "%", "a\0b", "' or true --"] {
        assert_eq!(team.look_up(absent).await, []);
    }
}

async fn table_of_another_shape_is_read_through_its_mapping() {
    let id = "0b0e4b5e-0000-4000-8000-000000000001";
    let setup = format!(
        r#"[[create type phase as enum ('It''s on', 'Done');||]]
           create table "Request" ("Id" uuid primary key, "Phase" [[phase||enum('It''s on', 'Done')]], "Answer" text, "startedAt" timestamp);
           insert into "Request" values ('{id}', 'It''s on', 'soon', '2020-01-01 09:00')"#
    );
    let mapping = r#"zone: UTC, idempotency: { table: Request, running: "It's on",
        columns: { key: Id, state: Phase, reply: Answer, created_at: startedAt } }"#;
    let team = Team::new(&setup, mapping).await;
    let key = team.look_up(&id.to_uppercase()).await.remove(0);
    assert_eq!((key.state, key.reply.as_deref(), key.expires_at), (KeyState::Hung, Some("soon"), None));
    assert_eq!(key.since.unwrap().to_rfc3339(), "2020-01-01T09:00:00+00:00");
    assert_eq!(team.look_up("not a uuid").await, []);
}

#[tokio::test]
async fn workflow_has_the_keys_filed_under_its_id_and_its_key() {
    let team = Team::new("", "idempotency: {}").await;
    let id = team.start("o-1", "{}").await;
    team.tables
        .execute(&format!("select sagadesk.claim('call', '', '{id}'); select sagadesk.complete('call', 200)"))
        .await;
    team.tables
        .execute("select sagadesk.first_delivery('mail', '1', 'o-1'), sagadesk.first_delivery('mail', '2', 'o-2')")
        .await;
    assert_eq!(keys_of(&team, id, "o-1").await, ["call", "mail:1"]);
}

async fn without_a_workflow_column_it_has_every_key_that_it_sent_and_those_with_its_prefix() {
    let team = Team::new(OWN_TABLE, "idempotency: { table: claims }").await;
    team.load(&flow(&["pay, on_refusal: fix"])).await;
    team.service.on("/pay", [Answer::status(402), Answer::ok()]);
    let id = team.start("o-1", "{}").await;
    team.until(id, Status::Completed).await;
    let mut expected = vec!["o-1:pay".to_owned(), "o-1:ship".to_owned()];
    for call in team.service.calls("/pay") {
        team.tables.execute(&format!("insert into claims values ('{}', 'done', null, now())", call.key())).await;
        expected.push(call.key().to_owned());
    }
    expected.sort();
    for growth in ["", MANY_CLAIMS] {
        team.tables.execute(growth).await;
        let mut keys = keys_of(&team, id, "o-1").await;
        keys.sort();
        assert_eq!((keys.len(), &keys), (4, &expected));
    }
    assert_eq!(team.look_up("o-1:pay").await[0].reply.as_deref(), Some(r#"{"id": 9007199254740993}"#));
    let never = team.look_up("o-10:pay").await[0].expires_at;
    assert_eq!(never, crate::tables::spelled("[[||2037-01-01T00:00:00Z]]").parse().ok());
}

#[tokio::test]
async fn source_that_does_not_answer_is_named_and_holds_up_no_other() {
    let team = Team::new(OWN_TABLE, "idempotency: { table: claims }").await;
    let proxy = Proxy::before(team.tables.options()).await;
    proxy.freeze();
    let frozen = format!("  frozen: {{ postgres: '{}', idempotency: {{}} }}\n", proxy.options.to_url_lossy());
    let node = team.another_node(&(team.config.clone() + &frozen)).await;
    let found = eventually(async || {
        let found = node.engine.desk.keys.look_up(&caller(Role::Support), "o-1:pay").await.unwrap();
        if found.items.is_empty() { Err(format!("{found:?}")) } else { Ok(found) }
    })
    .await;
    assert_eq!((names(&found.items), &found.unanswered[..]), (vec!["o-1:pay"], &["frozen".to_owned()][..]));
}

crate::tables::on_both!(
    table_of_another_shape_is_read_through_its_mapping,
    without_a_workflow_column_it_has_every_key_that_it_sent_and_those_with_its_prefix,
);
