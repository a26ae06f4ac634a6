//! Outboxes that say what was delivered in a status, by deleting it, or not at all.

use model::{
    access::Role,
    view::{MessageAction, MessageRequest, MessageState::*},
};
use relay::sinks::Undelivered;

use super::{Team, launch, refuse_poison, states, until_health, until_message, until_unfit};
use crate::harness::caller;

const MINE: &str = "[[create type sending as enum ('NEW', 'FAILED', 'SENT', 'CANCELLED', 'HELD');||]]
    create table mine (id serial primary key, topic text default 't', key text default 'k', payload json,
        status [[sending||enum('NEW', 'FAILED', 'SENT', 'CANCELLED', 'HELD')]],
        created_at timestamptz default now(), published_at timestamptz);";
const EXPLAINED: &str = "table: mine, statuses: { pending: [NEW, FAILED], delivered: SENT, cancelled: CANCELLED }";

async fn the_status_decides_what_is_relayed_and_one_that_is_not_explained_is_unknown() {
    let team = Team::new().await;
    let rows = "insert into mine (payload, status, published_at) values ('1', 'SENT', null), ('2', 'CANCELLED', null),
        ('3', 'FAILED', null), ('4', 'HELD', null), ('5', null, null), ('6', 'NEW', now()), ('7', 'NEW', null)";
    team.tables.execute(&[MINE, rows].concat()).await;
    let node = team.node("table: mine").await;
    assert!(until_unfit(&node).await.contains("Explain its values") && team.inbox.of("k").is_empty());
    node.shutdown().await;

    let node = team.node(EXPLAINED).await;

    let health = until_health(&node, |health| health.pending == Some(0)).await;
    assert!(health.unfit.unwrap().contains("pending, delivered or cancelled: 3."));
    assert_eq!(states(&node).await, [Delivered, Cancelled, Delivered, Unknown, Unknown, Unknown, Delivered]);
    assert_eq!(team.inbox.of("k"), ["3", "7"]);
    assert_eq!(team.tables.count("select count(published_at) from mine where status = 'SENT'").await, 2);
}

async fn discarding_and_replaying_write_the_teams_own_words() {
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    team.tables.execute(&[MINE, r#"insert into mine (payload, status) values ('"poison"', 'NEW')"#].concat()).await;
    let node = team.node(&format!("{EXPLAINED}, tries: 1")).await;
    until_message(&node, Parked).await;
    team.inbox.judge(|_| Ok(()));

    for (action, status) in [(MessageAction::Discard, "CANCELLED"), (MessageAction::Replay, "SENT")] {
        let request = MessageRequest { action, reason: "ticket 7".into(), past_keys: false };
        node.desk.messages.act(&caller(Role::Operator), "team", "1", request).await.unwrap();
        team.tables.until_some_row(&format!("select from mine where status = '{status}'")).await;
    }
}

async fn a_message_that_is_cancelled_during_an_outage_is_not_sent_after_it() {
    let team = Team::new().await;
    team.inbox.judge(|_| Err(Undelivered::Down("connection refused".into())));
    team.tables.execute(&[MINE, "insert into mine (payload, status) values ('1', 'NEW'), ('2', 'NEW')"].concat()).await;
    let node = team.node(EXPLAINED).await;
    until_health(&node, |health| health.sink_error.is_some()).await;

    team.tables.execute("update mine set status = 'CANCELLED' where id = 1").await;
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    team.inbox.judge(|_| Ok(()));

    team.inbox.until_taken(1).await;
    assert_eq!(team.inbox.of("k"), ["2"]);
}

async fn a_table_with_no_mark_has_all_of_its_rows_pending_or_unknown() {
    for (setting, pending, state) in
        [("deleted_on_delivery: true", Some(1), Pending), ("marks_delivery: false", None, Unknown)]
    {
        let team = Team::new().await;
        team.tables.execute(&[MINE, "insert into mine (payload) values ('1')"].concat()).await;
        let config =
            format!("sources: {{ team: {{ {}, outbox: {{ table: mine, {setting} }} }} }}", team.tables.address());
        let node = launch(team.desk.options(), team.service.config(&config), team.inbox.clone()).await;

        let health = until_health(&node, |health| health.measured_at.is_some()).await;

        assert_eq!((health.pending, health.oldest_pending_at.is_some()), (pending, pending.is_some()));
        assert_eq!((health.delivered_last_minute, states(&node).await), (None, vec![state]));
    }
}

crate::tables::on_both!(
    the_status_decides_what_is_relayed_and_one_that_is_not_explained_is_unknown,
    discarding_and_replaying_write_the_teams_own_words,
    a_message_that_is_cancelled_during_an_outage_is_not_sent_after_it,
    a_table_with_no_mark_has_all_of_its_rows_pending_or_unknown,
);
