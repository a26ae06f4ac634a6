//! A table is relayed only once it is proved to have what relaying needs.

use std::sync::atomic::Ordering::SeqCst;

use model::view::{AlertKind, MessageState};

use super::{Team, refuse_poison, until_health, until_message, until_unfit};
use crate::harness::{Answer, Gate, until_alert};

const MINE: &str =
    "create table mine (id [[serial||int auto_increment]] primary key, topic text, key text, payload jsonb, published_at timestamptz);
    insert into mine (topic, key, payload) values ('t', 'k', '1');";

async fn an_id_that_may_repeat_is_refused_and_the_unique_column_is_named() {
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    let theirs = r#"create table mine (id text, dbid bigserial primary key, topic text, key text, payload text, published_at int default 0);
        insert into mine (id, topic, payload) values ('', 't', '1'), ('', 't', '"poison"'), ('', 't', '3')"#;
    team.tables.execute(theirs).await;
    let node = team.node("table: mine").await;

    assert!(until_unfit(&node).await.contains("columns: { id: dbid }"));
    assert_eq!((until_health(&node, |_| true).await.pending, team.inbox.tries.load(SeqCst)), (Some(3), 0));

    node.shutdown().await;
    let node = team.node("table: mine, columns: { id: dbid }, tries: 2").await;
    assert_eq!(until_message(&node, MessageState::Parked).await.id, "2");
    team.tables
        .until_some_row(
            "select count(*) from mine where (dbid, published_at) in ((1, 1), (2, 0), (3, 1)) having count(*) = 3",
        )
        .await;
}

async fn only_the_row_that_was_delivered_is_marked_though_another_has_its_id() {
    let (team, gate) = (Team::new().await, Gate::default());
    team.service.on("/hook", [Answer::ok().behind(&gate)]);
    team.tables.execute(MINE).await;
    let _node = team.node_on_webhook("table: mine").await;
    team.service.until_called("/hook", 1).await;

    team.tables
        .execute("truncate mine [[restart identity||]]; insert into mine (topic, key, payload) values ('t', 'k', '2')")
        .await;
    gate.open();

    assert_eq!(team.service.until_called("/hook", 2).await[1].body, "2");
}

async fn a_row_that_is_touched_during_its_delivery_is_marked_and_not_sent_again() {
    let (team, gate) = (Team::new().await, Gate::default());
    team.service.on("/hook", [Answer::ok().behind(&gate)]);
    team.tables.execute(&[MINE, "alter table mine add attempts int"].concat()).await;
    let _node = team.node_on_webhook("table: mine").await;
    team.service.until_called("/hook", 1).await;

    team.tables.execute("update mine set attempts = 1").await;
    gate.open();

    team.tables.until_some_row("select from mine where published_at is not null").await;
    assert_eq!(team.service.calls("/hook").len(), 1);
}

#[tokio::test]
async fn nothing_is_sent_until_the_mark_can_be_written() {
    let team = Team::new().await;
    let policy = "alter table mine enable row level security; create policy reads on mine for select using (true);
                  create publication theirs for table mine; alter table mine replica identity nothing";
    team.tables.execute(&[MINE, policy].concat()).await;
    let (node, role) = team.node_with("grant select on mine to ROLE", "table: mine").await;

    for (words, remedy) in [
        (
            "create policy sagadesk_update on mine for update",
            format!("create policy marks on mine for update to {role} using (true)"),
        ),
        ("permission denied", format!("grant update (published_at) on mine to {role}")),
        ("replica identity", "alter table mine replica identity default".to_owned()),
    ] {
        until_alert(&node, AlertKind::OutboxUnfit, words).await;
        assert_eq!(team.inbox.tries.load(SeqCst), 0);
        team.tables.execute(&remedy).await;
    }

    until_health(&node, |health| health.unfit.is_none() && health.pending == Some(0)).await;
    assert_eq!(team.inbox.of("k"), ["1"]);
}

async fn a_mark_that_a_trigger_swallows_stops_the_relay_after_one_delivery() {
    for row in ["null", "old"] {
        let team = Team::new().await;
        let trigger = format!(
            "[[create function swallow() returns trigger language plpgsql as 'begin return {row}; end';||]]
             create trigger swallow before update on mine for each row [[execute function swallow()||set new.published_at = null]]"
        );
        team.tables.execute(&[MINE, &trigger].concat()).await;
        let node = team.node("table: mine").await;

        assert!(until_unfit(&node).await.contains("Look for a trigger"));
        team.tables.execute("drop trigger swallow [[on mine||]]").await;

        until_health(&node, |health| health.unfit.is_none() && health.pending == Some(0)).await;
        assert_eq!(team.inbox.of("k"), ["1"]);
    }
}

async fn a_mark_that_a_constraint_refuses_and_an_id_that_an_import_repeated_stop_the_relay() {
    for (fault, words, tries) in [
        ("alter table mine add constraint unsent check (published_at is null)", "unsent", 1),
        (
            "[[create function quote() returns trigger language plpgsql as $$ begin raise 'not for Mina Park'; end $$;||]]
             create trigger quote before update on mine for each row
                 [[execute function quote()||signal sqlstate '45000' set message_text = 'not for Mina Park']]",
            "stopped: a trigger or a function raised an error, which its log has.",
            1,
        ),
        (
            "alter table mine [[drop constraint mine_pkey||drop primary key, add index (id)]]; insert into mine select * from mine",
            "two pending messages with the id 1",
            0,
        ),
    ] {
        let team = Team::new().await;
        team.tables.execute(&[MINE, fault].concat()).await;
        let node = team.node("table: mine").await;
        until_alert(&node, AlertKind::OutboxUnfit, words).await;

        team.tables.execute("insert into mine (topic, key, payload) values ('t', 'other', '2')").await;

        let pending = Some(3 - tries as i64);
        until_health(&node, |health| health.pending == pending).await;
        assert_eq!(team.inbox.tries.load(SeqCst), tries);
    }
}

#[tokio::test]
async fn an_outbox_whose_rows_are_hidden_is_blind_rather_than_empty() {
    let team = Team::new().await;
    let policy = "alter table mine enable row level security; create policy own on mine using (key = current_setting('app.tenant', true))";
    team.tables.execute(&[MINE, policy].concat()).await;
    let (node, role) = team.node_with("grant all on mine to ROLE", "table: mine").await;

    until_alert(&node, AlertKind::OutboxDown, "may hide rows").await;
    assert_eq!(until_health(&node, |_| true).await.pending, None);

    team.tables.execute(&format!("alter role {role} bypassrls")).await;
    team.inbox.until_taken(1).await;
}

#[tokio::test]
async fn the_events_of_one_transaction_go_out_in_order_or_not_at_all() {
    let table = |more: &str| {
        format!(
            "create table mine (id uuid primary key default gen_random_uuid(), topic text, key text, payload json, published_at timestamptz, {more});
             insert into mine (topic, key, payload) select 't', 'k', to_json(n) from generate_series(1, 8) n"
        )
    };
    let in_order: Vec<String> = (1..=8).map(|n| n.to_string()).collect();
    for more in
        ["created_at timestamptz default now(), place bigserial", "created_at timestamptz default clock_timestamp()"]
    {
        let team = Team::new().await;
        team.tables.execute(&table(more)).await;
        let _node = team.node("table: mine").await;
        team.inbox.until_taken(8).await;
        assert_eq!(team.inbox.of("k"), in_order, "{more}");
    }

    let team = Team::new().await;
    team.tables.execute(&table("created_at timestamptz default now()")).await;
    let node = team.node("table: mine").await;
    assert!(until_unfit(&node).await.contains("`ordered: false`") && team.inbox.tries.load(SeqCst) == 0);
    node.shutdown().await;
    let _node = team.node("table: mine, ordered: false").await;
    team.inbox.until_taken(8).await;
}

crate::tables::on_both!(
    an_id_that_may_repeat_is_refused_and_the_unique_column_is_named,
    only_the_row_that_was_delivered_is_marked_though_another_has_its_id,
    a_row_that_is_touched_during_its_delivery_is_marked_and_not_sent_again,
    a_mark_that_a_trigger_swallows_stops_the_relay_after_one_delivery,
    a_mark_that_a_constraint_refuses_and_an_id_that_an_import_repeated_stop_the_relay,
);
