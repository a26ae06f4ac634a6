//! When a call keeps its idempotency key, and when it gets a new one.

use sagadesk_model::{action::Action, machine::Stop, problem::ProblemKind, status::Status};

use crate::run::{DAY, Run, marked_final, status, timed_out};

fn paying() -> Run {
    Run::new(&["pay, on_refusal: fix"], r#"{ "total": 5.10 }"#)
}

#[test]
fn a_refusal_spends_the_key_and_other_failures_do_not() {
    let mut run = paying();
    run.answer(status(401)).answer(status(422)).answer(status(422)).answer(status(500)).finish();
    assert_eq!(run.keys(), "aabcc");
}

#[test]
fn a_call_in_doubt_goes_out_byte_for_byte_whatever_plain_answers_it_meets() {
    let mut run = paying();
    run.answer(timed_out()).answer(status(400)).answer(status(404)).act(Action::Retry).answer(status(422));
    assert!(run.in_doubt());
    run.finish();
    assert_eq!(run.keys(), "aaaaa");
    assert_eq!(run.bodies(), [r#"{ "total": 5.10 }"#; 5]);
}

#[test]
fn a_final_refusal_lifts_the_doubt_and_a_final_500_does_not() {
    let mut run = paying();
    assert!(run.answer(timed_out()).answer(marked_final(500)).in_doubt());
    assert!(!run.answer(marked_final(422)).in_doubt());
    run.finish();
    assert_eq!(run.keys(), "aaab");
}

#[test]
fn a_fix_takes_a_new_key() {
    let mut run = paying();
    run.answer(status(404)).fix(r#"{"total":6}"#).unwrap();
    run.finish();
    assert_eq!((run.keys().as_str(), run.bodies()[1]), ("ab", r#"{"total":6}"#));
}

#[test]
fn a_call_in_doubt_is_fixed_only_by_a_person_who_states_that_it_was_not_applied() {
    let mut run = paying();
    assert_eq!(run.answer(timed_out()).fix(r#"{"total":6}"#).unwrap_err().kind, ProblemKind::InDoubt);

    assert_eq!(run.try_action(Action::Retry, Some(r#"{"total":6}"#), true).unwrap_err().subject, "not-stuck");
    assert_eq!(run.try_action(Action::Pause, None, true).unwrap_err().subject, "not-stuck");

    run.act(Action::Pause).try_action(Action::Retry, Some(r#"{"total":6}"#), true).unwrap();

    assert!(run.timeline.last().unwrap().detail.not_applied);
    run.finish();
    assert_eq!(run.keys(), "ab");
}

#[test]
fn an_undo_has_its_own_key_and_names_the_one_that_was_applied() {
    let mut run = Run::new(&["pay, on_refusal: fix", "ship"], "{}");
    run.answer(status(402)).answer(status(200)).answer(status(422)).finish();
    assert_eq!(run.keys(), "abcd");
    let forward_keys: Vec<_> = run.sent.iter().map(|request| request.forward_key).collect();
    assert_eq!(forward_keys, [None, None, None, Some(run.sent[1].key)]);
}

#[test]
fn a_call_in_doubt_waits_for_a_person_once_its_service_may_have_forgotten_the_key() {
    let mut run = paying();
    run.answer(timed_out()).now += 15 * DAY;
    assert_eq!(run.wake().stop(), Some(Stop::KeysForgotten));
    assert_eq!(run.sent.len(), 1);

    assert_eq!(run.try_action(Action::Retry, None, false).unwrap_err().kind, ProblemKind::PastKeys);
    assert_eq!(run.retry_past_keys().finish(), Status::Completed);
    assert_eq!(run.keys(), "aa");
}

#[test]
fn a_call_that_is_not_in_doubt_needs_no_key_remembered() {
    let mut run = paying();
    run.answer(status(401)).now += 15 * DAY;
    assert_eq!(run.finish(), Status::Completed);
}

#[test]
fn an_undo_waits_for_a_person_only_if_it_rests_on_a_forward_key_that_may_be_forgotten() {
    let forgotten = Some(Stop::KeysForgotten);
    for (undo, answer, days, stop) in [
        ("POST shop/refund", status(200), 15, None),
        ("POST shop/refund", timed_out(), 13, None),
        ("POST shop/refund", timed_out(), 15, forgotten.clone()),
        ("{ call: POST shop/refund, body: {} }", status(200), 15, forgotten),
    ] {
        let mut run = Run::new(&[&format!("pay, undo: {undo}"), "ship"], "{}");
        run.answer(answer).now += days * DAY;
        assert_eq!(run.act(Action::Compensate).wake().stop(), stop, "{undo} after {days} days");
    }
}

#[test]
fn the_same_order_has_the_same_keys_however_it_is_spelt_and_another_has_others() {
    let first_key = |steps: &[&str], payload: &str| {
        let mut run = Run::new(steps, payload);
        run.workflow.id.0 = uuid::Uuid::from_u128(payload.len() as u128);
        run.finish();
        run.sent.iter().find(|request| request.step == "pay").unwrap().key
    };
    let key = first_key(&["pay"], r#"{"a":1,"b":"x"}"#);
    assert_eq!(first_key(&["screen", "pay"], r#"{ "b": "x", "a": 1 }"#), key);
    assert_ne!(first_key(&["pay"], r#"{"a":2,"b":"x"}"#), key);
}

#[test]
fn a_new_key_is_timed_from_when_it_was_sent_and_not_from_an_old_confirmation() {
    let mut run = paying();
    run.answer(timed_out()).now += 15 * DAY;
    run.wake().retry_past_keys().answer(marked_final(422)).act(Action::Pause).now += 15 * DAY;

    assert_eq!(run.act(Action::Retry).answer(timed_out()).finish(), Status::Completed);
    assert_eq!(run.keys(), "aabb");
}
