//! Stopping a workflow that is moving.

use model::{action::Action, problem::ProblemKind, status::Status};

use crate::{
    harness::{Answer, CONFIG, Gate, Rig, flow, problem},
    host,
};

fn ending_in_a_shipment() -> String {
    flow(&["pay", "reserve"]) + "  - { name: ship, run: POST shop/ship, timeout: 2m, on_refusal: fix }\n"
}

#[tokio::test]
async fn a_cancellation_is_stored_while_a_call_is_out_and_no_forward_call_follows_it() {
    let (rig, gate) = (Rig::new(&ending_in_a_shipment()).await, Gate::default());
    let other = rig.another_node(CONFIG).await;
    rig.service.on("/reserve", [Answer::ok().behind(&gate)]);
    let id = rig.start("1042", "{}").await;
    rig.service.until_called("/reserve", 1).await;

    for node in [&other, &rig.first] {
        node.cancel(id).await.unwrap();
    }
    assert!(rig.view(id).await.situation.unwrap().is_cancelling);
    gate.open();

    rig.until(id, Status::Compensated).await;
    rig.cancel(id).await.unwrap();
    assert_eq!(rig.service.paths(), ["/pay", "/reserve", "/reserve/undo", "/pay/undo"]);
    assert_eq!(rig.database.count("select count(*) from audit where action = 'cancel'").await, 1);
}

#[tokio::test]
async fn a_cancellation_waits_for_a_step_with_no_undo_and_is_too_late_if_that_succeeds() {
    for (answer, refusal, status) in
        [(200, Some(ProblemKind::TooLate), Status::Completed), (422, None, Status::Compensated)]
    {
        let (rig, gate) = (Rig::new(&ending_in_a_shipment()).await, Gate::default());
        rig.service.on("/ship", [Answer::status(answer).behind(&gate)]);
        let id = rig.start("1042", "{}").await;
        rig.service.until_called("/ship", 1).await;

        let (result, ()) = tokio::join!(rig.cancel(id), async {
            host::until_an_action_waits(&rig, id).await;
            gate.open();
        });

        assert_eq!(result.is_err().then(|| problem(result).kind), refusal);
        rig.until(id, status).await;
        assert_eq!(rig.service.calls("/ship").len(), 1);
    }
}

#[tokio::test]
async fn a_pause_stops_a_moving_workflow_after_the_call_in_flight_whatever_its_author_saw() {
    let (rig, first, second) = (Rig::new(&ending_in_a_shipment()).await, Gate::default(), Gate::default());
    rig.service.on("/pay", [Answer::ok().behind(&first)]);
    rig.service.on("/reserve", [Answer::ok().behind(&second)]);
    let seen = rig.view(rig.start("1042", "{}").await).await;
    first.open();
    rig.service.until_called("/reserve", 1).await;

    let (paused, ()) = tokio::join!(rig.act(&seen, Action::Pause), async {
        host::until_an_action_waits(&rig, seen.id).await;
        second.open();
    });

    assert_eq!((paused.status, paused.step.as_deref()), (Status::Stuck, Some("ship")));
    assert_eq!(rig.service.paths(), ["/pay", "/reserve"]);
}
