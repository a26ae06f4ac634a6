//! Alerts start and stop, and a sink hears of each once.

use model::{
    access::Role,
    action::Action,
    status::Status,
    view::{Alert, AlertKind},
};

use crate::harness::{Answer, CONFIG, Rig, caller, eventually, flow};

async fn until_firing(rig: &Rig, kinds: &[AlertKind]) -> Vec<Alert> {
    eventually(async || {
        let alerts = rig.engine.desk.alerts.list(&caller(Role::Support)).await.unwrap();
        let is_as_wanted = alerts.len() == kinds.len() && alerts.iter().all(|alert| kinds.contains(&alert.kind));
        if is_as_wanted { Ok(alerts) } else { Err(format!("{alerts:?}")) }
    })
    .await
}

#[tokio::test]
async fn two_nodes_announce_an_alert_once_when_it_starts_and_once_when_it_stops() {
    let config = format!(
        "{CONFIG}sinks: {{ ops: {{ webhook: SERVICE/ops, secret: s3cret }} }}\nalerts: {{ notify: ops, stuck: 1 }}"
    );
    let rig = Rig::with_config(&config, &flow(&["pay, run: 'POST shop/{id}'"])).await;
    let _second = rig.another_node(&config).await;
    rig.service.on("/ops", [Answer::ok()]);
    let first = rig.until(rig.start("1", "{}").await, Status::Stuck).await;
    rig.start("2", "{}").await;

    let alert = &until_firing(&rig, &[AlertKind::Stuck]).await[0];
    assert_eq!((alert.value, alert.threshold), (2, 1));
    rig.act(&first, Action::Resolve).await;
    until_firing(&rig, &[]).await;

    let heard = rig.service.until_called("/ops", 2).await;
    let types: Vec<_> = heard.iter().map(|call| call.header("ce-type")).collect();
    assert_eq!(types, ["sagadesk.alert.started", "sagadesk.alert.stopped"]);
    assert!(heard[0].body.contains("Alert: more than 1 workflows are stuck."), "{}", heard[0].body);
}

#[tokio::test]
async fn a_workflow_stuck_for_too_long_fires_until_it_moves() {
    let rig = Rig::with_config(&format!("{CONFIG}alerts: {{ oldest_stuck: 1s }}"), &flow(&["pay", "ship"])).await;
    rig.service.on("/ship", [Answer::status(422)]);
    rig.service.on("/pay/undo", [Answer::status(422), Answer::ok()]);
    let stuck = rig.until(rig.start("1", "{}").await, Status::Stuck).await;

    until_firing(&rig, &[AlertKind::OldestStuck]).await;
    rig.act(&stuck, Action::Retry).await;

    until_firing(&rig, &[]).await;
}

#[tokio::test]
async fn a_source_that_is_down_fires_and_so_does_its_silent_relay() {
    let closed = sink_rig::free_port();
    let config = format!(
        "{CONFIG}sinks: {{ ops: {{ webhook: SERVICE/ops, secret: s3cret }} }}\nalerts: {{ relay_silent: 1s }}
sources:
  away:
    postgres: postgres://nobody@127.0.0.1:{closed}/none
    writable: true
    outbox: {{ table: sagadesk.outbox, relay_to: ops }}
    idempotency: {{ table: sagadesk.idempotency }}"
    );
    let rig = Rig::with_config(&config, &flow(&["pay"])).await;

    let alerts = until_firing(&rig, &[AlertKind::OutboxDown, AlertKind::IdempotencyDown, AlertKind::RelaySilent]).await;

    assert!(alerts.iter().all(|alert| alert.source == "away"));
}
