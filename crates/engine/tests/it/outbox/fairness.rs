//! No key, and no fault of one message, holds up the others.

use std::{
    sync::atomic::Ordering::SeqCst,
    time::{Duration, Instant},
};

use model::view::MessageState;
use relay::sinks::Undelivered;

use super::{Team, until_health, until_message};
use crate::harness::{Answer, Gate, eventually};

#[tokio::test]
async fn a_slow_key_with_a_long_backlog_does_not_hold_up_a_newer_one() {
    let (team, gate) = (Team::new().await, Gate::default());
    team.service.on("/hook", [Answer::ok().behind(&gate), Answer::ok()]);
    team.tables.execute("select sagadesk.enqueue('t', 'hot', to_json(n)) from generate_series(1, 5000) n").await;
    let _node = team.node_on_webhook("").await;
    team.service.until_called("/hook", 1).await;

    team.enqueue("quiet", "0").await;

    let calls = team.service.until_called("/hook", 2).await;
    assert_eq!(calls.iter().map(|call| call.header("ce-subject")).collect::<Vec<_>>(), ["hot", "quiet"]);
}

#[tokio::test]
async fn a_quick_key_with_a_long_backlog_is_not_drained_before_a_newer_one() {
    let team = Team::new().await;
    team.tables.execute("select sagadesk.enqueue('t', 'hot', to_json(n)) from generate_series(1, 5000) n").await;
    team.enqueue("quiet", "0").await;
    // No real sink answers a thousand times while the database answers once.
    team.inbox.judge(|_| {
        std::thread::sleep(Duration::from_millis(1));
        Ok(())
    });

    let _node = team.node("").await;

    team.inbox.until_taken(5001).await;
    assert!(team.inbox.taken.lock().iter().position(|(key, _)| key == "quiet").unwrap() < 1000);
    assert_eq!(team.inbox.of("hot"), (1..=5000).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_message_that_alone_finds_the_sink_down_is_parked() {
    let team = Team::new().await;
    team.inbox.judge(|envelope| if envelope.key == "k" { Err(Undelivered::Down("HTTP 504".into())) } else { Ok(()) });
    team.enqueue("k", "1").await;
    let node = team.node("tries: 2").await;

    let others = async {
        loop {
            let taken = team.inbox.taken.lock().len();
            team.enqueue("other", "0").await;
            team.inbox.until_taken(taken + 1).await;
        }
    };
    let parked =
        tokio::select! { parked = until_message(&node, MessageState::Parked) => parked, never = others => never };

    assert_eq!((&*parked.key, parked.last_error.as_deref()), ("k", Some("HTTP 504")));
    until_health(&node, |health| health.parked == 1 && health.sink_error.is_none()).await;
}

#[tokio::test]
async fn a_sink_that_is_down_is_probed_gently_and_parks_nothing() {
    let (team, began) = (Team::new().await, Instant::now());
    team.inbox.judge(|_| Err(Undelivered::Down("connection refused".into())));
    team.tables.execute("select sagadesk.enqueue('t', n::text, '0') from generate_series(1, 300) n").await;
    let node = team.node("tries: 1, max_in_flight: 1").await;

    // Three tries show that it is down, and after that come at most two a second.
    let tries = || team.inbox.tries.load(SeqCst);
    eventually(async || (tries() >= 9).then_some(()).ok_or(format!("{} tries", tries()))).await;
    assert!(began.elapsed() >= Duration::from_secs(3) && tries() as u64 <= 5 + 2 * began.elapsed().as_secs());
    assert_eq!(until_health(&node, |health| health.sink_error.is_some()).await.parked, 0);

    team.inbox.judge(|_| Ok(()));
    team.until_drained().await;
    assert_eq!(team.inbox.taken.lock().len(), 300);
}
