//! Outbox tables that a team made itself.

use std::path::Path;

use config::Config;
use model::{
    access::Role,
    problem::ProblemKind,
    view::{MessageAction, MessageFilter, MessageRequest, MessageState},
};
use sqlx::ConnectOptions;

use super::{Team, launch, until_health};
use crate::harness::{caller, problem};

const THEIRS: &str = r#"
    create table "Out ""box" (
        "Id" [[uuid default gen_random_uuid()||binary(16) default (unhex(replace(uuid(), '-', '')))]] primary key, "Type" varchar(40), "Aggregate" text, "Body" text,
        "At" timestamp, "Sent" [[boolean||bit(1)]])"#;
const MAPPED: &str = r#"table: 'Out "box',
    columns: { id: Id, topic: Type, key: Aggregate, payload: Body, created_at: At, order: At, published_at: Sent }"#;

async fn a_table_with_other_names_and_types_is_relayed_and_listed_in_the_order_of_its_times() {
    let team = Team::new().await;
    team.tables.execute(THEIRS).await;
    let fill = r#"insert into "Out ""box" ("Type", "Aggregate", "Body", "At")
        select 't', 'k', concat(61 - n), [[timestamp '2026-01-01' + (61 - n) * interval '1s'||'2026-01-01' + interval 61 - n second]]
        from generate_series(1, 60) n;
        insert into "Out ""box" ("Type", "Aggregate", "Body", "At")
        values ('t', 'words', 'not JSON', '2025-01-01'), ('t', 'large', repeat('7', 50000), '2025-01-02')"#;
    team.tables.execute(fill).await;

    let node = team.node(MAPPED).await;

    until_health(&node, |health| health.delivered_last_minute == Some(62) && health.pending == Some(0)).await;
    assert_eq!(team.inbox.of("k"), (1..=60).map(|n| n.to_string()).collect::<Vec<_>>());
    assert_eq!(
        (team.inbox.of("words"), team.inbox.of("large")),
        (vec![r#""not JSON""#.into()], vec!["7".repeat(50_000)])
    );
    let (operator, mut filter) =
        (caller(Role::Operator), MessageFilter { key: Some("k".into()), ..Default::default() });
    let first = node.desk.messages.list(&operator, "team", &filter).await.unwrap();
    filter.after = first.next;
    let second = node.desk.messages.list(&operator, "team", &filter).await.unwrap();
    let times: Vec<_> = first.items.iter().chain(&second.items).map(|message| message.created_at).collect();
    assert!(times.len() == 60 && times.is_sorted_by(|a, b| a > b) && second.next.is_none());
    assert_eq!(problem(node.desk.messages.show(&operator, "team", "not a UUID").await).kind, ProblemKind::NotFound);
}

async fn a_missing_column_is_named_with_those_that_exist_and_the_relay_starts_once_it_is_there() {
    let team = Team::new().await;
    let create =
        "create table mine (id serial, topic text, aggregate_id text, payload jsonb, published_at timestamptz);
                  insert into mine (id, topic, aggregate_id, payload) values (1, 't', 'k', '1')";
    team.tables.execute(create).await;
    let node = team.node("table: mine").await;

    let down = until_health(&node, |health| health.down.is_some()).await.down.unwrap();
    assert!(down.contains(r#"no column "key""#) && down.contains("id, topic, aggregate_id, payload"), "{down}");

    team.tables.execute("alter table mine rename column aggregate_id to key").await;
    team.inbox.until_taken(1).await;
    until_health(&node, |health| health.down.is_none()).await;
}

#[tokio::test]
async fn a_role_that_may_only_read_is_enough_to_watch() {
    let team = Team::new().await;
    let fill = "insert into sagadesk.outbox (topic, key, payload, created_at, published_at)
                values ('t', 'a', '1', now() - interval '2s', now()), ('t', 'b', '2', now(), null)";
    team.tables.execute(fill).await;
    let url = team.tables.options().to_url_lossy();
    let config =
        format!("sources: {{ team: {{ postgres: '{url}&options=-c%20role%3Dpg_read_all_data', outbox: {{}} }} }}");

    let node = launch(team.desk.options(), team.service.config(&config), team.inbox.clone()).await;

    let health = until_health(&node, |health| health.measured_at.is_some()).await;
    assert_eq!((health.pending, health.delivered_last_minute, health.delay_ms), (Some(1), Some(1), Some(2000.0)));
    assert_eq!((health.relay, health.relay_to, health.bytes > 0), (None, None, true));
    let operator = caller(Role::Operator);
    let delivered = node.desk.messages.show(&operator, "team", "1").await.unwrap();
    assert_eq!((delivered.state, delivered.actions), (MessageState::Delivered, vec![]));
    let replay = MessageRequest { action: MessageAction::Replay, reason: "ticket 7".into(), past_keys: false };
    assert_eq!(problem(node.desk.messages.act(&operator, "team", "1", replay).await).kind, ProblemKind::NotOpen);
}

#[test]
fn a_mistake_in_a_source_is_refused_without_quoting_its_password() {
    for (source, said) in [
        ("postgres: 'mysql://u:hunter2@127.0.0.1/d'", "not a PostgreSQL URL"),
        ("mysql: 'postgres://u:hunter2@127.0.0.1/d'", "not a MySQL URL"),
        ("mysql: 'mysql://u:hunter2@127.0.0.1'", "not a MySQL URL"),
        ("mysql: 'mysql://u@127.0.0.1/d?password=hunter2'", "unknown parameter"),
        ("mysql: 'mysql://u:hunter2@127.0.0.1/d?ssl-mode=VERIFY_CA'", "VERIFY_IDENTITY"),
        ("mysql: 'mysql://u:hunter2@127.0.0.1/d', zone: Asia/Soul", "time zone"),
        ("mysql: 'mysql://u:hunter2@127.0.0.1/d', outbox: { capture: cdc }", "MySQL's log"),
        ("mysql: 'mysql://u:hunter2@127.0.0.1/d', outbox: { layout: eventuat }", "Did you mean \"eventuate\""),
        (
            "mysql: 'mysql://u:hunter2@127.0.0.1/d', writable: true, outbox: { layout: cap, keep_for: 1d }",
            "its library's",
        ),
        (
            "mysql: 'mysql://u:hunter2@127.0.0.1/d', sagas: [{ table: s, flow: f, where: { a: { above: 1 } } }]",
            "no test of a column",
        ),
        ("postgres: 'postgres://u:hunter2/@127.0.0.1/d'", "not a PostgreSQL URL"),
        ("postgres: 'postgres://u@127.0.0.1/d?pasword=hunter2'", "unknown parameter"),
        ("postgres: 'postgres://u:hunter2@127.0.0.1/d', outbox: { relay_to: hook }", "writable: true"),
        ("postgres: 'postgres://u:hunter2@127.0.0.1/d', writable: true, outbox: { relay_to: hook }", "no sink"),
        ("postgres: 'postgres://u:hunter2@127.0.0.1/d', outbox: { capture: cdc }", "only watched"),
        ("postgres: 'postgres://u:hunter2@127.0.0.1/d', outbox: { table: 'a.' }", "cannot name a table"),
    ] {
        let text = format!("sources: {{ team: {{ {source} }} }}");
        let error = Config::parse(text.as_bytes(), Path::new("sagadesk.yaml")).err().unwrap().to_string();
        assert!(error.contains(said) && !error.contains("hunter2"), "{error}");
    }
}

crate::tables::on_both!(
    a_table_with_other_names_and_types_is_relayed_and_listed_in_the_order_of_its_times,
    a_missing_column_is_named_with_those_that_exist_and_the_relay_starts_once_it_is_there,
);
