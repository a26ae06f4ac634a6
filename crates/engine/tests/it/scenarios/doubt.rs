//! Calls in doubt, and the keys that make them safe.

use model::{
    action::{Action, ActionRequest},
    machine::Stop,
    problem::ProblemKind,
    status::Status,
};

use crate::harness::{Answer, Rig, action, flow, json, problem};

#[tokio::test]
async fn not_applied_is_refused_while_tries_still_go_out() {
    let rig = Rig::new(&flow(&["pay"])).await;
    rig.service.on("/pay", [Answer::status(500)]);
    let seen = rig.until(rig.start("1042", r#"{"total":5}"#).await, Status::Blocked).await;
    let fix =
        |seen| ActionRequest { patch: Some(json(r#"{"total":6}"#)), not_applied: true, ..action(Action::Retry, seen) };

    assert_eq!(problem(rig.send(seen.id, fix(&seen)).await).subject, "not-stuck");

    let paused = rig.act(&seen, Action::Pause).await;
    rig.service.on("/pay", [Answer::ok()]);
    rig.send(seen.id, fix(&paused)).await.unwrap();
    assert_eq!(rig.until(seen.id, Status::Completed).await.payload, json(r#"{"total":6}"#));
}

#[tokio::test]
async fn past_its_keys_a_call_in_doubt_takes_its_own_flag_and_a_refund_needs_nobody() {
    let config = "services: { shop: { url: SERVICE, keys_last: 1s } }";
    let rig = Rig::with_config(config, &flow(&["pay", "ship"])).await;
    rig.service.on("/ship", [Answer::status(500)]);
    let stuck = rig.until(rig.start("1042", "{}").await, Status::Stuck).await;
    assert_eq!(stuck.situation.as_ref().unwrap().stop, Some(Stop::KeysForgotten));
    assert_eq!(problem(rig.send(stuck.id, action(Action::Retry, &stuck)).await).kind, ProblemKind::PastKeys);

    rig.service.on("/ship", [Answer::status(422).header("sagadesk-final", "true")]);
    rig.send(stuck.id, ActionRequest { past_keys: true, ..action(Action::Retry, &stuck) }).await.unwrap();

    rig.until(stuck.id, Status::Compensated).await;
    assert_eq!(rig.service.course(), ["/pay", "/ship", "/pay/undo"]);
}

#[tokio::test]
async fn an_order_that_was_forgotten_and_is_started_again_sends_the_same_keys() {
    let rig = Rig::new(&flow(&["pay"])).await;
    rig.until(rig.start("1042", r#"{"total":5,"to":"a"}"#).await, Status::Completed).await;
    rig.database.execute("delete from workflows").await;

    rig.until(rig.start("1042", r#"{"to":"a", "total":5}"#).await, Status::Completed).await;
    rig.until(rig.start("1043", r#"{"total":5,"to":"a"}"#).await, Status::Completed).await;

    let calls = rig.service.calls("/pay");
    assert_eq!(calls[0].key(), calls[1].key());
    assert_ne!(calls[0].key(), calls[2].key());
}
