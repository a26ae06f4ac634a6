//! The ways a flow ends, and what is undone on each.

use model::{
    action::Action,
    machine::{EntryKind, Stop},
    status::Status,
    view::StepState,
};

use crate::harness::{Answer, Rig, flow, json};

const STEPS: [&str; 4] = ["a", "b", "c", "d"];

fn runs(steps: &[&str]) -> Vec<String> {
    steps.iter().map(|step| format!("/{step}")).collect()
}

fn undos(steps: &[&str]) -> Vec<String> {
    steps.iter().rev().map(|step| format!("/{step}/undo")).collect()
}

#[tokio::test]
async fn steps_run_in_order_and_each_sees_only_what_was_saved_before_it() {
    let rig = Rig::new(&flow(&["a, run: { call: POST shop/a, save: { receipt: $.receipt } }", "b", "c", "d"])).await;
    rig.service.on("/a", [Answer::ok().body(r#"{"receipt": 7, "total": 0}"#)]);
    rig.service.on("/b", [Answer::ok().body(r#"{"receipt": 8, "total": 1, "client_secret": "s"}"#)]);

    let view = rig.until(rig.start("1001", r#"{"total":5}"#).await, Status::Completed).await;

    assert_eq!(rig.service.paths(), runs(&STEPS));
    assert_eq!(rig.service.calls("/b")[0].body, r#"{"total":5,"receipt":7}"#);
    assert_eq!(view.payload, json(r#"{"total":5,"receipt":7}"#));
    let kinds: Vec<_> = view.timeline.iter().map(|entry| entry.kind).collect();
    use EntryKind::{Completed, Done, Started};
    assert_eq!(kinds, [Started, Done, Done, Done, Done, Completed]);
    assert!(view.ended_at.is_some() && view.step.is_none() && view.actions.is_empty());
}

#[tokio::test]
async fn a_refusal_at_each_of_four_steps_undoes_those_before_it_last_first() {
    for refused in 0..4 {
        let rig = Rig::new(&flow(&STEPS)).await;
        rig.service.on(&format!("/{}", STEPS[refused]), [Answer::status(422)]);

        rig.until(rig.start("1001", "{}").await, Status::Compensated).await;

        assert_eq!(rig.service.paths(), [runs(&STEPS[..=refused]), undos(&STEPS[..refused])].concat());
    }
}

#[tokio::test]
async fn each_of_the_six_undos_that_can_fail_stops_there_and_goes_on_after_a_retry() {
    for (refused, failing) in [(1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (3, 2)] {
        let rig = Rig::new(&flow(&STEPS)).await;
        rig.service.on(&format!("/{}", STEPS[refused]), [Answer::status(422)]);
        rig.service.on(&format!("/{}/undo", STEPS[failing]), [Answer::status(422), Answer::ok()]);

        let stuck = rig.until(rig.start("1001", "{}").await, Status::Stuck).await;

        let until_stuck = [runs(&STEPS[..=refused]), undos(&STEPS[failing..refused])].concat();
        assert_eq!(rig.service.paths(), until_stuck);
        assert_eq!(stuck.step.as_deref(), Some(STEPS[failing]));

        rig.act(&stuck, Action::Retry).await;
        rig.until(stuck.id, Status::Compensated).await;
        assert_eq!(rig.service.paths(), [until_stuck, undos(&STEPS[..=failing])].concat());
    }
}

#[tokio::test]
async fn a_step_that_answers_500_until_its_deadline_is_undone_too() {
    let rig = Rig::new(&flow(&["order", "pay, fix_within: 200ms, on_deadline: undo"])).await;
    rig.service.on("/pay", [Answer::status(500)]);

    rig.until(rig.start("1001", "{}").await, Status::Compensated).await;

    assert_eq!(rig.service.course(), ["/order", "/pay", "/pay/undo", "/order/undo"]);
    let undo = &rig.service.calls("/pay/undo")[0];
    assert!(rig.service.calls("/pay").iter().all(|call| call.key() == undo.header("sagadesk-forward-key")));
    assert_ne!(undo.key(), undo.header("sagadesk-forward-key"));
}

#[tokio::test]
async fn each_undo_gets_the_id_of_its_own_step() {
    let by_id = |step| {
        format!("{step}, run: {{ call: POST shop/{step}, save: {{ id: $.id }} }}, undo: 'POST shop/{step}/{{id}}'")
    };
    let rig = Rig::new(&flow(&[&by_id("a"), &by_id("b"), "c"])).await;
    rig.service.on("/a", [Answer::ok().body(r#"{"id":"first"}"#)]);
    rig.service.on("/b", [Answer::ok().body(r#"{"id":"second"}"#)]);
    // The retry makes the undos come from the stored workflow rather than the one in memory.
    rig.service.on("/c", [Answer::status(429), Answer::status(422)]);

    rig.until(rig.start("1001", "{}").await, Status::Compensated).await;

    assert_eq!(rig.service.course(), ["/a", "/b", "/c", "/b/second", "/a/first"]);
}

#[tokio::test]
async fn a_step_done_by_hand_waits_to_be_undone_by_hand() {
    let rig = Rig::new(&flow(&["order", "pay", "ship"])).await;
    rig.service.on("/pay", [Answer::status(503)]);
    rig.service.on("/ship", [Answer::status(422)]);
    let blocked = rig.until(rig.start("1001", "{}").await, Status::Blocked).await;

    let paused = rig.act(&blocked, Action::Pause).await;
    rig.act(&paused, Action::MarkDone).await;
    let stuck = rig.until(blocked.id, Status::Stuck).await;

    assert_eq!(stuck.situation.as_ref().unwrap().stop, Some(Stop::UndoByHand));
    assert_eq!(stuck.steps[1].state, StepState::Undoing);
    assert_eq!(rig.service.course(), ["/order", "/pay", "/ship"]);

    rig.act(&stuck, Action::MarkDone).await;
    rig.until(stuck.id, Status::Compensated).await;
    assert_eq!(rig.service.course(), ["/order", "/pay", "/ship", "/order/undo"]);
}

#[tokio::test]
async fn a_refund_that_keeps_failing_is_marked_done_and_the_remaining_undos_run() {
    let rig = Rig::new(&flow(&["order", "pay, undo_within: 200ms", "ship"])).await;
    rig.service.on("/ship", [Answer::status(422)]);
    rig.service.on("/pay/undo", [Answer::status(502)]);

    let stuck = rig.until(rig.start("1001", "{}").await, Status::Stuck).await;
    assert_eq!(stuck.situation.as_ref().unwrap().stop, Some(Stop::OutOfTime));
    rig.act(&stuck, Action::MarkDone).await;

    rig.until(stuck.id, Status::Compensated).await;
    assert_eq!(rig.service.course(), ["/order", "/pay", "/ship", "/pay/undo", "/order/undo"]);
}

#[tokio::test]
async fn a_call_that_was_answered_with_see_other_is_undone() {
    let rig = Rig::new(&flow(&["pay, fix_within: 100ms, on_deadline: undo"])).await;
    rig.service.on("/pay", [Answer::status(303).header("location", "/payments/1")]);
    rig.until(rig.start("1001", "{}").await, Status::Compensated).await;
    assert_eq!(rig.service.course(), ["/pay", "/pay/undo"]);
}

#[tokio::test]
async fn an_undo_that_finds_nothing_is_stuck_only_if_its_step_is_known_to_be_done() {
    for (answer, status) in [(200, Status::Stuck), (500, Status::Compensated)] {
        let rig = Rig::new(&flow(&["pay, fix_within: 100ms, on_deadline: undo", "ship"])).await;
        rig.service.on("/pay", [Answer::status(answer)]);
        rig.service.on("/ship", [Answer::status(422)]);
        rig.service.on("/pay/undo", [Answer::status(204).header("sagadesk-nothing-to-undo", "true")]);

        let view = rig
            .until_view(rig.start("1001", "{}").await, |view| view.status == Status::Stuck || view.status.has_ended())
            .await;

        assert_eq!(
            (view.status, view.situation.unwrap().stop),
            (status, (answer == 200).then_some(Stop::NothingToUndo))
        );
    }
}

#[tokio::test]
async fn a_prepared_transaction_is_rolled_back_while_the_next_step_still_has_time_to_fix() {
    let ledger = "{ name: ledger, prepare: POST shop/prepare, commit: POST shop/commit, rollback: POST shop/rollback }";
    let rig = Rig::new(&format!("{{ name: order, steps: [{ledger}, {{ name: pay, run: POST shop/pay }}] }}")).await;
    rig.service.on("/pay", [Answer::status(429)]);
    rig.until(rig.start("1001", "{}").await, Status::Compensated).await;
    assert_eq!(rig.service.course(), ["/prepare", "/pay", "/rollback"]);
}
