//! Payloads of every type and size.

use model::{access::Role, view::MessageState};

use super::{Team, until_health, until_message, until_unfit};
use crate::{
    harness::{Answer, Gate, caller},
    tables::spelled,
};

fn table(type_name: &str, payloads: &str) -> String {
    format!(
        "create table mine (id serial primary key, topic text default 't', key text, payload {type_name}, published_at timestamptz);
         insert into mine (payload) {payloads}"
    )
}

#[tokio::test]
async fn the_document_is_delivered_whatever_type_its_column_has() {
    let team = Team::new().await;
    team.tables.execute("create domain bytes as bytea; create domain body as bytes").await;
    let document = r#"{"이름": "a\\b"}"#;
    let bytes = format!("convert_to('{document}', 'UTF8')");
    for (type_name, value) in [
        ("bytea", bytes.clone()),
        ("body", format!(r"'\xefbbbf'::bytea || {bytes}")),
        ("jsonb", format!("'{document}'")),
        ("char(40)", format!("'{document}'")),
    ] {
        team.tables
            .execute(&format!("drop table if exists mine; {}", table(type_name, &format!("values ({value})"))))
            .await;
        let node = team.node("table: mine").await;
        until_message(&node, MessageState::Delivered).await;
        assert_eq!(team.inbox.taken.lock().pop().unwrap().1, document, "{type_name}");
        assert_eq!(
            node.desk.messages.show(&caller(Role::Operator), "team", "1").await.unwrap().payload.unwrap(),
            document
        );
        node.shutdown().await;
    }
}

#[tokio::test]
async fn a_column_that_holds_no_document_is_refused_for_its_type() {
    for (type_name, value) in [("oid", "lo_from_bytea(0, '{}')"), ("text[]", "'{a,b}'")] {
        let team = Team::new().await;
        team.tables.execute(&table(type_name, &format!("values ({value})"))).await;
        assert!(until_unfit(&team.node("table: mine").await).await.contains(&format!("of type {type_name}")));
        assert!(team.inbox.taken.lock().is_empty());
    }
}

async fn bytes_that_are_no_text_and_an_oversized_payload_are_parked_unsent() {
    let team = Team::new().await;
    let payloads = r"values ([['\x1f8b08ff'||x'1f8b08ff']]), ([['\x0a026869'||x'0a026869']]),
        (repeat('7', 2000000)[[::bytea||]]), (repeat('7', 300000)[[::bytea||]])";
    team.tables.execute(&table("bytea", payloads)).await;
    // MariaDB makes no value of more than 16 MiB, unless it is told to.
    team.tables.execute("[[update mine set payload = repeat('7', 20000000)::bytea where id = 3||]]").await;
    let node = team.node(&spelled("table: mine[[||, max_message_size: 1MiB]]")).await;

    until_health(&node, |health| health.parked == 3 && health.pending == Some(3)).await;

    for (id, words) in [
        ("1", "not UTF-8 text"),
        ("2", "not UTF-8 text"),
        ("3", &spelled("[[19.1||1.9]] MiB, over the outbox's `max_message_size`")),
    ] {
        let error = node.desk.messages.show(&caller(Role::Operator), "team", id).await.unwrap().last_error.unwrap();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(*team.inbox.taken.lock(), [("4".to_owned(), "7".repeat(300_000))]);
}

#[tokio::test]
async fn large_messages_go_out_a_few_at_a_time_while_small_ones_pass() {
    let (team, gate) = (Team::new().await, Gate::default());
    team.service.on("/hook", [Answer::ok().behind(&gate)]);
    team.tables.execute(&table("text", "select repeat('7', 12000000) from generate_series(1, 5)")).await;
    let mut config = team.config("table: mine");
    // Unoptimised, reading such a payload holds this test's only thread for seconds.
    config.lease = model::time::Span::seconds(60);
    let _node = crate::harness::Node::launch(team.desk.options(), config).await;
    team.service.until_called("/hook", 2).await;

    team.tables.execute("select pg_sleep(2); insert into mine (payload) values ('1')").await;

    let sizes: Vec<usize> = team.service.until_called("/hook", 3).await.iter().map(|call| call.body.len()).collect();
    assert_eq!(sizes, [12_000_000, 12_000_000, 1]);
    gate.open();
    team.tables.until_some_row("select from mine having count(published_at) = 6").await;
}

crate::tables::on_both!(bytes_that_are_no_text_and_an_oversized_payload_are_parked_unsent,);
