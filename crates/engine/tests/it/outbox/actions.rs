//! Retrying, discarding and replaying a message.

use model::{
    access::Role,
    problem::ProblemKind,
    view::{Message, MessageAction, MessageRequest, MessageState},
};
use sagadesk_engine::Engine;

use super::{Team, refuse_poison, until_message};
use crate::harness::{caller, problem};

async fn act(
    node: &Engine,
    role: Role,
    message: &Message,
    action: MessageAction,
    past_keys: bool,
) -> store::Result<Message> {
    node.desk
        .messages
        .act(&caller(role), "team", &message.id, MessageRequest { action, reason: "ticket 7".into(), past_keys })
        .await
}

async fn with_one_parked() -> (Team, Engine, Message) {
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    team.enqueue("k", r#""poison""#).await;
    team.enqueue("k", "2").await;
    let node = team.node("tries: 2").await;
    let parked = until_message(&node, MessageState::Parked).await;
    (team, node, parked)
}

async fn a_retried_message_goes_out_before_those_behind_it_and_its_case_closes() {
    let (team, node, parked) = with_one_parked().await;
    team.inbox.judge(|_| Ok(()));
    assert_eq!(
        problem(act(&node, Role::Support, &parked, MessageAction::Retry, false).await).kind,
        ProblemKind::Forbidden
    );

    act(&node, Role::Operator, &parked, MessageAction::Retry, false).await.unwrap();

    team.until_drained().await;
    assert_eq!(team.inbox.of("k"), [r#""poison""#, "2"]);
    assert_eq!(node.desk.cases.count_open_cases().await.unwrap(), 0);
    assert_eq!(
        team.desk
            .count("select count(*) from audit where (actor, action, reason) = ('operator-1', 'retry', 'ticket 7')")
            .await,
        1
    );
}

async fn a_discarded_message_frees_its_key_and_never_reads_as_delivered() {
    let (team, node, parked) = with_one_parked().await;

    act(&node, Role::Operator, &parked, MessageAction::Discard, false).await.unwrap();

    team.until_drained().await;
    assert_eq!(team.inbox.of("k"), ["2"]);
    assert_eq!(
        node.desk.messages.show(&caller(Role::Operator), "team", &parked.id).await.unwrap().state,
        MessageState::Discarded
    );
    assert_eq!(
        problem(act(&node, Role::Operator, &parked, MessageAction::Retry, false).await).kind,
        ProblemKind::NotOpen
    );
}

#[tokio::test]
async fn a_replay_past_the_keys_retention_warns_first_and_keeps_the_events_id() {
    let team = Team::new().await;
    team.tables.execute("insert into sagadesk.outbox (topic, key, payload, created_at) values ('old', 'k', '1', now() - interval '15 days')").await;
    let node = team.node_on_webhook("capture: cdc, poll_every: 1h").await;
    let delivered = until_message(&node, MessageState::Delivered).await;
    super::until_health(&node, |health| health.slot.as_ref().is_some_and(|slot| slot.active)).await;

    assert_eq!(
        problem(act(&node, Role::Operator, &delivered, MessageAction::Replay, false).await).kind,
        ProblemKind::PastKeys
    );
    act(&node, Role::Operator, &delivered, MessageAction::Replay, true).await.unwrap();

    let calls = team.service.until_called("/hook", 2).await;
    assert_eq!(calls[0].header("ce-id"), calls[1].header("ce-id"));
    node.shutdown().await;
}

async fn support_sees_that_a_message_is_parked_but_not_what_it_or_its_error_says() {
    let (_team, node, parked) = with_one_parked().await;

    let seen = node.desk.messages.show(&caller(Role::Support), "team", &parked.id).await.unwrap();

    assert_eq!(
        (seen.state, seen.payload.as_deref(), seen.last_error.as_deref()),
        (MessageState::Parked, Some("••••"), Some("••••"))
    );
}

async fn an_outbox_is_failing_from_the_first_refusal_and_the_audit_finds_a_message_by_its_key() {
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    team.enqueue("order-77", r#""poison""#).await;
    let node = team.node("tries: 1000").await;
    let failing = until_message(&node, MessageState::Failing).await;

    let health = node.desk.messages.outboxes(&caller(Role::Operator)).await.unwrap().remove(0);
    assert_eq!((health.failing, health.parked, health.refusal), (1, 0, failing.last_error.clone()));

    act(&node, Role::Operator, &failing, MessageAction::Discard, false).await.unwrap();
    let filter = model::view::AuditFilter { q: Some("ORDER-77".into()), ..Default::default() };
    assert_eq!(node.desk.audit.list(&caller(Role::Manager), &filter).await.unwrap().items[0].action, "discard");
}

crate::tables::on_both!(
    a_retried_message_goes_out_before_those_behind_it_and_its_case_closes,
    a_discarded_message_frees_its_key_and_never_reads_as_delivered,
    support_sees_that_a_message_is_parked_but_not_what_it_or_its_error_says,
    an_outbox_is_failing_from_the_first_refusal_and_the_audit_finds_a_message_by_its_key,
);
