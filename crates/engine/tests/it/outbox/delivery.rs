//! Everything committed goes out, in order within a key, whatever the sink does.

use std::sync::atomic::Ordering::SeqCst;

use model::{access::Role, status::Status, view::MessageState};
use relay::sinks::Undelivered;

use super::{Team, refuse_poison, until_health, until_message};
use crate::{
    harness::{Answer, CONFIG, Gate, Rig, caller, flow},
    tables::{enqueue, spelled},
};

async fn a_row_that_commits_after_a_later_one_was_delivered_still_goes_out() {
    for capture in spelled("capture: poll[[;capture: cdc||]]").split(';') {
        let team = Team::new().await;
        let node = team.node(capture).await;
        until_health(&node, |health| health.relay.as_ref().is_some_and(|beat| beat.at.is_some())).await;
        let slow = team.tables.begin(&enqueue("order.placed", "a", "1")).await;
        team.enqueue("b", "2").await;
        team.inbox.until_taken(1).await;

        slow.commit().await;

        team.inbox.until_taken(2).await;
        assert_eq!((team.inbox.of("a"), team.inbox.of("b")), (vec!["1".to_owned()], vec!["2".to_owned()]));
        node.shutdown().await;
    }
}

async fn a_message_that_is_always_refused_is_parked_in_sight_and_only_its_key_waits() {
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    team.enqueue("k", r#""poison""#).await;
    let behind = (1..=700).map(|n| enqueue("order.placed", "k", &n.to_string()));
    let others = (1..=100).map(|n| enqueue("order.placed", &format!("other-{n}"), "0"));
    team.tables.begin(&behind.chain(others).collect::<Vec<_>>().join(";")).await.commit().await;

    let node = team.node("tries: 3").await;

    let parked = until_message(&node, MessageState::Parked).await;
    team.inbox.until_taken(100).await;
    assert_eq!((&*parked.key, parked.tries, parked.last_error.as_deref()), ("k", 3, Some("413 too large")));
    assert_eq!((team.inbox.of("k").len(), team.inbox.tries.load(SeqCst)), (0, 103));
    team.desk.until_some_row("select from failed_messages where waiting_behind = 700").await;
    let queue = node.desk.cases.queue(&caller(Role::Support), &Default::default()).await.unwrap();
    assert_eq!((queue.open_cases, &*queue.groups[0].id), (1, "parked-team"));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_backlog_of_200_000_drains_in_bounded_batches_once_the_sink_is_back() {
    let team = Team::new().await;
    team.inbox.judge(|_| Err(Undelivered::Down("connection refused".into())));
    let pile = "insert into sagadesk.outbox (topic, key, payload) select 'bulk', (n / 20)::text, to_json(n) from generate_series(1, 200000) n;
                analyze sagadesk.outbox";
    team.tables.execute(pile).await;
    let node = team.node("tries: 2").await;
    let down = until_health(&node, |health| health.sink_error.is_some()).await;
    assert_eq!((down.pending, down.parked), (Some(200_000), 0));

    // What the relay holds in memory it has already read, so this shows how far ahead it had read.
    team.tables.execute("update sagadesk.outbox set payload = (payload::text || '.0')::json where id > 30000").await;
    team.inbox.judge(|_| Ok(()));
    for part in 1..=10 {
        team.inbox.until_taken(part * 20_000).await;
    }

    team.until_drained().await;
    let taken = team.inbox.taken.lock();
    assert_eq!((taken.len(), taken.iter().filter(|(_, payload)| payload.ends_with(".0")).count()), (200_000, 170_000));
}

#[tokio::test]
async fn two_relays_and_a_sink_slower_than_the_lease_deliver_each_row_once() {
    let (team, gate) = (Team::new().await, Gate::default());
    team.service.on("/hook", [Answer::ok().behind(&gate)]);
    let _nodes = (team.node_on_webhook("").await, team.node_on_webhook("").await);
    team.tables.execute("select sagadesk.enqueue('order.placed', n::text, '0') from generate_series(1, 10) n").await;
    team.service.until_called("/hook", 10).await;

    team.tables.until_some_row("select from sagadesk.outbox where created_at < now() - interval '4 seconds'").await;
    gate.open();

    team.until_drained().await;
    assert_eq!(team.service.calls("/hook").len(), 10);
}

async fn a_korean_key_and_topic_arrive_intact_and_the_payload_keeps_its_digits() {
    let team = Team::new().await;
    let _node = team.node_on_webhook("").await;

    team.tables.enqueue("주문.접수", r#"주문 "7""#, r#"{"n": 9007199254740993}"#).await;

    let call = team.service.until_called("/hook", 1).await.remove(0);
    assert_eq!(call.header("ce-type"), "%EC%A3%BC%EB%AC%B8.%EC%A0%91%EC%88%98");
    assert_eq!(call.header("ce-subject"), "%EC%A3%BC%EB%AC%B8%20%227%22");
    assert_eq!(call.body, r#"{"n": 9007199254740993}"#);
}

#[tokio::test]
async fn a_source_that_never_answers_shows_as_down_and_holds_up_nothing_else() {
    let (team, silent) = (Team::new().await, std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let source = |url: String| format!("{{ postgres: '{url}', writable: true, outbox: {{ relay_to: hook }} }}");
    let config = format!(
        "{CONFIG}sinks: {{ hook: {{ webhook: SERVICE/hook, secret: s3cret }} }}\nsources: {{ away: {}, team: {} }}",
        source(format!("postgres://nobody:hunter2@{}/none", silent.local_addr().unwrap())),
        source(sqlx::ConnectOptions::to_url_lossy(&team.tables.options()).to_string()),
    );
    let rig = Rig::with_config(&config, &flow(&["pay"])).await;

    team.enqueue("1042", "0").await;
    let id = rig.until(rig.start("1042", "{}").await, Status::Completed).await.id;

    team.until_drained().await;
    assert!(!until_health(&rig.engine, |away| away.down.is_some()).await.down.unwrap().contains("hunter2"));
    let related = rig.engine.desk.workflows.related(&caller(Role::Support), id).await.unwrap();
    assert_eq!((related.messages.len(), related.unanswered), (1, vec!["away".to_owned()]));
}

crate::tables::on_both!(
    a_row_that_commits_after_a_later_one_was_delivered_still_goes_out,
    a_message_that_is_always_refused_is_parked_in_sight_and_only_its_key_waits,
    a_korean_key_and_topic_arrive_intact_and_the_payload_keeps_its_digits,
);

#[tokio::test]
async fn while_nothing_can_be_marked_the_relay_stops_delivering() {
    const MESSAGES: usize = 12_000;
    let team = Team::new().await;
    let enqueue = format!("select 't', n, '0' from generate_series(1, {MESSAGES}) n");
    team.tables.execute(&format!("insert into sagadesk.outbox (topic, key, payload) {enqueue}")).await;
    let lock = team.tables.begin("select from sagadesk.outbox for update").await;

    let _node = team.node("").await;

    team.inbox.until_taken(2000).await;
    let (taken, mut before) = (|| team.inbox.taken.lock().len(), 0);
    while taken() > before {
        before = taken();
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    }
    assert!(taken() < 10_000, "a crash would now send {} twice", taken());
    lock.rollback().await;
    team.until_drained().await;
    assert_eq!(taken(), MESSAGES);
}
