//! Each library's tables, read through what `attach` proposes for them.

use model::{
    access::Role,
    action::Action,
    view::{KeyState, MessageFilter, MessageState},
};

use super::{Attached, attach};
use crate::{harness::caller, tables::on_both};

async fn attached(layout: &str) -> Attached {
    let team = attach(&std::fs::read_to_string(format!("tests/layouts/{layout}.sql")).unwrap(), false).await;
    let tables = team.proposal.lines().filter(|line| line.trim_start_matches([' ', '-']).starts_with("table:")).count();
    assert_eq!(team.proposal.matches(&format!("layout: {layout}\n")).count(), tables, "{}", team.proposal);
    assert!(!["may be", "It was not read"].iter().any(|words| team.proposal.contains(words)), "{}", team.proposal);
    team
}

fn uuid(number: u32) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

/// The id and the tries of each message in this state.
async fn messages(team: &Attached, state: MessageState) -> Vec<(String, u32)> {
    let (source, filter) =
        (team.outbox().await.source, MessageFilter { state: Some(state), ..MessageFilter::default() });
    let page = team.rig.engine.desk.messages.list(&caller(Role::Operator), &source, &filter).await.unwrap();
    page.items.into_iter().map(|message| (message.id, message.tries)).collect()
}

async fn axon() {
    let expected =
        [("trip-41", "com.example.TripSaga running at unknown"), ("gift-7", "com.example.GiftSaga running at unknown")];
    attached("axon").await.has_sagas(&expected).await;
}

async fn cap() {
    let team = attached("cap").await;
    assert_eq!((team.backlog().await, team.key_state("21").await), ((Some(3), Some(70)), KeyState::Stored));
    assert_eq!(messages(&team, MessageState::Parked).await, [("12".to_owned(), 50)]);
    assert_eq!(messages(&team, MessageState::Failing).await, [("13".to_owned(), 2)]);
}

async fn dbos() {
    let team = attached("dbos").await;
    team.has_sagas(&[
        ("going", "book_trip running at unknown +hotel"),
        ("raised", "book_trip stuck at flight +hotel"),
        ("good", "book_trip completed +hotel"),
        ("crashing", "send_report stuck at unknown"),
    ])
    .await;
    assert!(team.status_of("raised").await.steps[1].last_error.as_ref().unwrap().contains("no seat"));
    assert_eq!(team.minutes_old("going").await, 25);
}

async fn debezium() {
    let team = attached("debezium").await;
    team.has_sagas(&[
        (&uuid(11), "trip running at hotel"),
        (&uuid(12), "trip compensated"),
        (&uuid(13), "trip completed"),
    ])
    .await;
    assert_eq!((team.backlog().await, team.key_state(&uuid(2)).await), ((None, None), KeyState::Stored));
    assert_eq!(messages(&team, MessageState::Unknown).await, [(uuid(1), 0)]);
}

async fn dtm() {
    let team = attached("dtm").await;
    team.has_sagas(&[
        ("going", "saga running at 02 +01"),
        ("undoing", "saga compensating at 01"),
        ("good", "saga completed"),
        ("back", "saga compensated"),
    ])
    .await;
    assert_eq!(team.minutes_old("going").await, 25);
}

async fn eventuate() {
    let team = attached("eventuate").await;
    team.has_sagas(&[
        ("new", "BookTrip running at unknown"),
        ("going", "BookTrip running at step-2"),
        ("undoing", "BookTrip compensating at step-1"),
        ("halted", "BookTrip stuck at step-1"),
        ("good", "BookTrip completed"),
        ("back", "ChangeTrip compensated"),
    ])
    .await;
    assert_eq!((team.backlog().await, team.key_state("m-1").await), ((Some(2), Some(12)), KeyState::Stored));
    assert_eq!(messages(&team, MessageState::Delivered).await, [("1".to_owned(), 0)]);
}

async fn eventuate_that_reads_the_log_has_an_unknown_backlog() {
    let setup = include_str!("../../layouts/eventuate.sql").to_owned() + "update message set published = 0";
    assert_eq!(attach(&setup, false).await.backlog().await, (None, None));
}

async fn a_librarys_rows_take_no_action_even_in_a_writable_source() {
    let own = "create table order_saga (id text primary key, step int, phase text)";
    let team = attach(&[include_str!("../../layouts/eventuate.sql"), own].concat(), true).await;
    let stuck = team.status_of("halted").await;

    let refusal = crate::harness::problem(team.rig.send(stuck.id, crate::harness::action(Action::Retry, &stuck)).await);

    assert_eq!((&*refusal.subject, stuck.actions.len()), ("only-watched", 0));
    let delivered = team.rig.engine.desk.messages.show(&caller(Role::Operator), &team.outbox().await.source, "1").await;
    assert_eq!(delivered.unwrap().actions, []);
}

async fn gruelbox() {
    let team = attached("gruelbox").await;
    let outbox = team.outbox().await;
    assert_eq!((outbox.pending, outbox.parked, outbox.failing, outbox.oldest_pending_at), (Some(3), 1, 1, None));
    assert_eq!(messages(&team, MessageState::Parked).await, [("e2".to_owned(), 5)]);
}

async fn masstransit() {
    let team = attached("masstransit").await;
    team.has_sagas(&[
        (&uuid(11), "trip running at AwaitingHotel"),
        (&uuid(12), "trip resolved"),
        (&uuid(13), "trip stuck at Faulted"),
    ])
    .await;
    assert_eq!(team.backlog().await, (Some(2), Some(80)));
    assert_eq!([team.key_state(&uuid(1)).await, team.key_state(&uuid(2)).await], [KeyState::Stored, KeyState::Hung]);
}

async fn modulith() {
    let team = attached("modulith").await;
    assert_eq!(team.backlog().await, (Some(2), Some(35)));
    assert_eq!(messages(&team, MessageState::Failing).await, [(uuid(2), 4)]);
}

async fn nservicebus() {
    let team = attached("nservicebus").await;
    team.has_sagas(&[("T-41", "travel_trip running at unknown")]).await;
    assert_eq!(
        (team.backlog().await, messages(&team, MessageState::Delivered).await),
        ((Some(1), None), vec![("in-1".to_owned(), 0)])
    );
}

async fn seata() {
    let team = attached("seata").await;
    team.has_sagas(&[
        ("going", "seata running at Flight +Hotel"),
        ("halted", "seata stuck at Flight +Hotel"),
        ("good", "seata completed"),
        ("back", "seata compensated"),
        ("either", "seata unknown"),
    ])
    .await;
    assert_eq!((team.minutes_old("xid-1").await, &*team.status_of("xid-1").await.key), (25, "going"));
}

async fn wolverine() {
    let team = attached("wolverine").await;
    assert_eq!(
        (team.backlog().await, messages(&team, MessageState::Failing).await),
        ((Some(1), None), vec![(uuid(1), 4)])
    );
    assert_eq!([team.key_state(&uuid(2)).await, team.key_state(&uuid(3)).await], [KeyState::Stored, KeyState::Running]);
}

on_both!(
    axon,
    cap,
    dbos,
    debezium,
    dtm,
    eventuate,
    eventuate_that_reads_the_log_has_an_unknown_backlog,
    a_librarys_rows_take_no_action_even_in_a_writable_source,
    gruelbox,
    masstransit,
    modulith,
    nservicebus,
    seata,
    wolverine,
);
