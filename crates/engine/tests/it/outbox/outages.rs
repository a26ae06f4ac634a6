//! A sink's trouble is never blamed on its messages.

use std::time::Duration;

use futures::future::join_all;
use model::{
    access::Role,
    view::{MessageAction, MessageState, ParkedRequest},
};
use relay::sinks::Undelivered;
use tokio::time::sleep;

use super::{Team, refuse_poison, until_health, until_message};
use crate::harness::{Answer, CONFIG, Rig, caller, eventually, flow};

fn fill(keys: usize) -> String {
    format!("select sagadesk.enqueue('t', n::text, to_json(n)) from generate_series(1, {keys}) n")
}

#[tokio::test]
async fn no_answer_that_is_given_to_every_message_parks_one() {
    let outlast = async |(status, keys)| {
        let team = Team::new().await;
        team.service.on("/hook", [Answer::status(status)]);
        team.tables.execute(&fill(keys)).await;
        let _node = team.node_on_webhook("tries: 2").await;
        team.service.until_called("/hook", keys + 5).await;
        sleep(Duration::from_secs(3)).await;
        assert_eq!(team.desk.count("select count(*) from cases").await, 0, "{status}");

        team.service.on("/hook", [Answer::ok()]);

        team.until_drained().await;
        assert_eq!(team.desk.count("select count(*) from cases").await, 0, "{status}");
    };
    join_all([(500, 30), (500, 1), (400, 30), (422, 2), (429, 1)].map(outlast)).await;
}

#[tokio::test]
async fn a_sink_that_refuses_everything_is_not_flooded_and_a_good_message_still_gets_its_turn() {
    let (team, began) = (Team::new().await, std::time::Instant::now());
    team.inbox
        .judge(|envelope| if envelope.key == "good" { Ok(()) } else { Err(Undelivered::Refused("HTTP 400".into())) });
    team.tables.execute(&fill(300)).await;
    let node = team.node("").await;

    until_health(&node, |health| health.failing == 300 && health.sink_error.is_some()).await;
    sleep(Duration::from_secs(3)).await;

    assert!(team.inbox.tries.load(std::sync::atomic::Ordering::SeqCst) as u64 <= 400 + began.elapsed().as_secs());
    team.enqueue("good", "1").await;
    team.inbox.until_taken(1).await;
}

#[tokio::test]
async fn a_sink_that_fails_in_full_flow_parks_nothing() {
    let team = Team::new().await;
    let answers = std::iter::repeat_n(Answer::ok(), 100).chain([Answer::status(500)]);
    team.service.on("/hook", answers);
    team.tables.execute(&fill(300)).await;
    let node = team.node_on_webhook("tries: 3").await;
    until_health(&node, |health| health.sink_error.is_some()).await;
    sleep(Duration::from_secs(4)).await;

    team.service.on("/hook", [Answer::ok()]);

    team.until_drained().await;
    assert_eq!(team.desk.count("select count(*) from cases").await, 0);
}

#[tokio::test]
async fn a_sink_that_is_back_for_a_moment_between_two_outages_parks_nothing() {
    let team = Team::new().await;
    let refusals = || std::iter::repeat_n(Answer::status(400), 200);
    team.service.on("/hook", refusals().chain([Answer::ok()]).chain(refusals()).chain([Answer::ok()]));
    team.tables.execute(&fill(30)).await;
    let _node = team.node_on_webhook("tries: 4").await;

    team.until_drained().await;

    assert_eq!(team.desk.count("select count(*) from cases").await, 0);
}

#[tokio::test]
async fn messages_for_one_full_queue_step_aside_and_are_never_parked() {
    let team = Team::new().await;
    team.inbox.judge(|envelope| if envelope.key == "1" { Err(Undelivered::Busy("full".into(), None)) } else { Ok(()) });
    team.tables.execute(&fill(1)).await;
    let node = team.node("tries: 1").await;

    for taken in 1..=20 {
        team.enqueue("other", "0").await;
        team.inbox.until_taken(taken).await;
    }

    assert_eq!(
        until_message(&node, MessageState::Failing).await.actions,
        [MessageAction::Retry, MessageAction::Discard]
    );
    assert_eq!(team.desk.count("select count(*) from cases").await, 0);
}

#[tokio::test]
async fn one_message_that_makes_the_sink_fail_is_parked_alone() {
    let team = Team::new().await;
    team.inbox.judge(|envelope| if envelope.key == "7" { Err(Undelivered::Failed("HTTP 500".into())) } else { Ok(()) });
    team.tables.execute(&fill(30)).await;
    let node = team.node("tries: 3").await;

    let parked = until_message(&node, MessageState::Parked).await;

    assert_eq!((&*parked.key, team.inbox.taken.lock().len()), ("7", 29));
    until_health(&node, |health| health.parked == 1 && health.sink_error.is_none()).await;
}

#[tokio::test]
async fn a_lone_refused_message_is_parked_but_goes_out_unaided_if_the_sink_was_at_fault() {
    let team = Team::new().await;
    team.inbox.judge(refuse_poison);
    team.enqueue("k", r#""poison""#).await;
    let node = team.node("tries: 2").await;
    let parked = until_message(&node, MessageState::Parked).await;
    assert_eq!((parked.next_try_at.unwrap() - parked.parked_at.unwrap()).num_seconds(), 60);

    team.inbox.judge(|_| Ok(()));
    team.desk.execute("update failed_messages set next_try_at = now()").await;

    team.until_drained().await;
    assert_eq!(node.desk.cases.count_open_cases().await.unwrap(), 0);
}

#[tokio::test]
async fn retry_after_is_kept_and_the_sink_is_then_eased_in() {
    let team = Team::new().await;
    team.service.on("/hook", [Answer::status(429).header("retry-after", "3")]);
    team.tables.execute(&fill(400)).await;
    let _node = team.node_on_webhook("max_in_flight: 8, tries: 1").await;

    let calls = team.service.until_called("/hook", 10).await;

    assert!(calls[8].at - calls[0].at >= Duration::from_secs(3) && calls[9].at - calls[8].at >= Duration::from_secs(3));
    team.service.on("/hook", [Answer::ok()]);
    team.until_drained().await;
    assert!(team.service.calls("/hook").len() <= 411);
}

#[tokio::test]
async fn the_parked_messages_that_a_person_saw_are_retried_or_discarded_together() {
    let (team, operator) = (Team::new().await, caller(Role::Operator));
    let large = |key: &str| {
        format!(
            "select sagadesk.enqueue('{key}', '{key}' || n, to_json(repeat('x', 5000))) from generate_series(1, 3) n;"
        )
    };
    team.tables.execute(&[large("a"), large("b")].concat()).await;
    let node = team.node("max_message_size: 4KiB").await;
    let parked_by = until_health(&node, |health| health.parked == 6).await.last_parked_at.unwrap();
    team.tables.execute(&large("later")).await;
    until_health(&node, |health| health.parked == 9).await;
    team.tables.execute("update sagadesk.outbox set payload = '1'").await;

    for (action, topic) in [(MessageAction::Discard, Some("a".to_owned())), (MessageAction::Retry, None)] {
        let request = ParkedRequest { action, reason: "ticket 7".into(), parked_by, topic };
        assert_eq!(node.desk.messages.act_on_parked(&operator, "team", request).await.unwrap().messages, 3);
    }

    until_health(&node, |health| health.pending == Some(3) && health.parked == 3).await;
    assert!(team.inbox.taken.lock().iter().map(|(key, _)| &key[..1]).eq(["b"; 3]));
    assert_eq!(team.desk.count("select count(*) from audit where reason = 'ticket 7'").await, 6);
}

#[tokio::test]
async fn a_sink_is_not_told_of_the_notice_that_it_would_not_take() {
    let config = format!(
        "{CONFIG}sinks: {{ chat: {{ webhook: SERVICE/chat }}, pager: {{ webhook: SERVICE/pager }} }}
escalation: [{{ after: 0s, team: ops, notify: chat }}, {{ after: 1s, team: leads, notify: pager }}]"
    );
    let rig = Rig::with_config(&config, &flow(&["pay"])).await;
    rig.service.on("/chat", [Answer::status(400)]);
    rig.database.execute("insert into announcements (sink, topic, key, payload) values ('chat', 't', 'k', '1')").await;
    // More than once, since a try that is under way writes its own count.
    eventually(async || {
        rig.database.execute("update failed_messages set tries = 9 where state = 'failing'").await;
        let parked = rig.database.count("select count(*) from failed_messages where state = 'parked'").await;
        (parked > 0).then_some(()).ok_or("none is parked".to_owned())
    })
    .await;

    rig.service.until_called("/pager", 1).await;

    assert_eq!(rig.database.count("select count(*) from notices where sink = 'chat'").await, 0);
}
