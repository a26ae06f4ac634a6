//! What is undone, from which payload, and where there is no way back.

use sagadesk_model::{
    action::{Action, WhyNot},
    json::Path,
    machine::Stop,
    status::Status,
};

use crate::run::{Run, marked_final, reply, status, timed_out};

fn saving_id(step: &str) -> String {
    format!("{step}, run: {{ call: POST shop/{step}, save: {{ id: $.id }} }}")
}

#[test]
fn a_step_in_doubt_is_undone_too_unless_its_refusal_is_final() {
    let mut run = Run::new(&["order", "pay"], "{}");
    run.answer(status(200)).answer(timed_out()).answer(status(400)).finish();
    assert_eq!(run.targets()[3..], ["/pay/undo", "/order/undo"]);

    let mut run = Run::new(&["order", "pay"], "{}");
    run.answer(status(200)).answer(timed_out()).answer(marked_final(400)).finish();
    assert_eq!(run.targets()[3..], ["/order/undo"]);
}

#[test]
fn a_step_that_leaves_nothing_to_undo_is_passed_over() {
    let mut run = Run::new(&["pay", "screen, undo: none", "ship"], "{}");
    assert_eq!(run.answer(status(200)).answer(status(200)).answer(status(422)).finish(), Status::Compensated);
    assert_eq!(run.targets()[3..], ["/pay/undo"]);
}

#[test]
fn an_undo_is_built_from_the_payload_just_after_its_own_step() {
    let mut run = Run::new(&[&saving_id("pay"), &saving_id("reserve"), "ship, on_refusal: fix"], r#"{"total":5}"#);
    run.answer(reply(200, r#"{"id":1}"#)).answer(reply(200, r#"{"id":2}"#)).answer(status(422));
    run.fix(r#"{"total":900}"#).unwrap();

    run.act(Action::Compensate).finish();

    assert_eq!(run.bodies()[3..], [r#"{"total":5,"id":2}"#, r#"{"total":5,"id":1}"#]);
}

#[test]
fn a_fix_made_while_an_undo_is_failing_applies_to_that_undo_alone() {
    let mut run = Run::new(&["order", "pay", "ship"], r#"{"account":"old"}"#);
    run.answer(status(200)).answer(status(200)).answer(status(422)).answer(status(422));
    assert_eq!(run.stop(), Some(Stop::UndoRefused));

    run.fix(r#"{"account":"new"}"#).unwrap();

    assert_eq!(run.finish(), Status::Compensated);
    assert_eq!(run.bodies()[4..], [r#"{"account":"new"}"#, r#"{"account":"old"}"#]);
}

#[test]
fn an_undo_that_needs_a_value_from_a_lost_reply_is_stuck_and_never_takes_an_earlier_steps() {
    let mut run = Run::new(&[&saving_id("order"), &(saving_id("pay") + ", undo: 'POST shop/refund/{id}'")], "{}");
    run.answer(reply(200, r#"{"id":"order-1"}"#)).answer(timed_out()).act(Action::Compensate);
    assert_eq!(run.wake().stop(), Some(Stop::Needs(vec![Path::member("id")])));

    run.fix(r#"{"id":"pay-1"}"#).unwrap();

    run.finish();
    assert_eq!(run.targets()[2..], ["/refund/pay-1", "/order/undo"]);
    assert_eq!(run.bodies()[3], r#"{"id":"order-1"}"#);
}

#[test]
fn a_step_with_no_undo_that_is_refused_still_leaves_a_way_back() {
    let mut run = Run::new(&["pay", "ship!"], "{}");
    assert_eq!(run.answer(status(200)).answer(status(422)).finish(), Status::Compensated);
}

#[test]
fn after_a_step_with_no_undo_a_refusal_or_a_deadline_is_stuck_instead() {
    for failure in [422, 401] {
        let mut run = Run::new(&["pay", "ship!", "mail!, fix_within: 0s, on_deadline: undo"], "{}");
        run.answer(status(200)).answer(status(200)).answer(status(failure));
        assert_eq!(run.stop(), Some(Stop::NoWayBack));
        assert_eq!(run.workflow.allows(Action::Compensate), Err(WhyNot::NoWayBack));
        assert_eq!(run.act(Action::Retry).finish(), Status::Completed);
    }
}

#[test]
fn a_step_with_no_undo_that_is_in_doubt_bars_the_way_back_until_a_person_lifts_the_doubt() {
    let mut run = Run::new(&["pay", "ship!"], "{}");
    assert_eq!(run.answer(status(200)).answer(timed_out()).answer(status(422)).stop(), Some(Stop::NoWayBack));
    assert_eq!(run.workflow.allows(Action::Compensate), Err(WhyNot::MaybeNoWayBack));

    run.try_action(Action::Compensate, None, true).unwrap();

    assert_eq!(run.finish(), Status::Compensated);
    assert_eq!(run.targets()[3..], ["/pay/undo"]);
}
