//! What we know of a failed message follows its row.

use model::{
    access::Role,
    view::{MessageAction, MessageRequest, MessageState},
};

use super::{Team, refuse_poison, until_message};
use crate::harness::{CONFIG, Rig, caller, flow};

async fn deleting_a_parked_row_by_hand_closes_its_case_and_frees_its_key() {
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    team.enqueue("k", r#""poison""#).await;
    team.enqueue("k", "2").await;
    let node = team.node("tries: 1").await;
    until_message(&node, MessageState::Parked).await;

    team.tables.execute("delete from sagadesk.outbox where id = 1").await;

    team.inbox.until_taken(1).await;
    assert_eq!((team.inbox.of("k"), node.desk.cases.count_open_cases().await.unwrap()), (vec!["2".to_owned()], 0));
}

async fn a_discarded_message_that_is_replayed_reads_as_delivered_once_it_is() {
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    team.enqueue("k", r#""poison""#).await;
    let (node, operator) = (team.node("tries: 1").await, caller(Role::Operator));
    let id = until_message(&node, MessageState::Parked).await.id;
    team.inbox.judge(|_| Ok(()));

    for action in [MessageAction::Discard, MessageAction::Replay] {
        let request = MessageRequest { action, reason: "ticket 7".into(), past_keys: false };
        node.desk.messages.act(&operator, "team", &id, request).await.unwrap();
    }

    assert_eq!(until_message(&node, MessageState::Delivered).await.id, id);
    assert_eq!(team.inbox.of("k"), [r#""poison""#]);
}

#[tokio::test]
async fn our_own_outbox_loses_old_delivered_messages_and_no_others() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let fill = "insert into announcements (sink, topic, key, payload, created_at, published_at)
                select 'gone', 't', key, '0', now() - interval '30 days', now() - age::interval
                from (values ('old', '8 days'), ('recent', '6 days'), ('pending', null)) as rows(key, age)";
    rig.database.execute(fill).await;

    let _node = rig.another_node(&format!("{CONFIG}sinks: {{ hook: {{ webhook: SERVICE/hook }} }}")).await;

    rig.database.until_some_row("select where not exists (select from announcements where key = 'old')").await;
    assert_eq!(rig.database.count("select count(*) from announcements").await, 2);
}

crate::tables::on_both!(
    deleting_a_parked_row_by_hand_closes_its_case_and_frees_its_key,
    a_discarded_message_that_is_replayed_reads_as_delivered_once_it_is,
);
