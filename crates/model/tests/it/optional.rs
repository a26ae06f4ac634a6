//! Going on without a step.

use sagadesk_model::{
    action::{Action, WhyNot},
    problem::ProblemKind,
    status::Status,
    view::{StepState, Surroundings},
};

use crate::run::{Run, status, timed_out};

const GIFT: &str = "gift, optional: true, fix_within: 1ms, on_deadline: undo";

#[test]
fn an_optional_step_that_is_refused_refunds_nothing() {
    let mut run = Run::new(&["pay", "mail!, optional: true, says: { refused_for_customer: It bounced. }"], "{}");
    assert_eq!(run.answer(status(200)).answer(status(422)).status(), Status::Completed);
    let situation = run.workflow.situation(&Surroundings::default());
    assert_eq!((situation.facts[1].state, situation.refusal_for_customer), (StepState::Pending, None));

    let mut run = Run::new(&["gift, optional: true, check: GET shop/may", "pay"], "{}");
    assert_eq!((run.answer(status(422)).finish(), run.targets()), (Status::Completed, vec!["/may", "/pay"]));
}

#[test]
fn one_that_runs_out_of_time_in_doubt_is_undone_first_and_only_once() {
    let mut run = Run::new(&["pay", GIFT, "ship"], "{}");
    run.answer(status(200)).answer(timed_out()).answer(timed_out()).answer(status(200)).answer(status(422));
    assert_eq!(run.finish(), Status::Compensated);
    assert_eq!(run.targets(), ["/pay", "/gift", "/gift", "/gift/undo", "/ship", "/pay/undo"]);
}

#[test]
fn a_cancellation_does_not_abandon_the_undo_of_a_skipped_step() {
    let mut run = Run::new(&["pay", GIFT, "ship"], "{}");
    run.answer(status(200)).answer(timed_out()).act(Action::Skip).answer(status(503)).cancel().unwrap();
    assert_eq!(run.finish(), Status::Compensated);
    assert_eq!(run.targets(), ["/pay", "/gift", "/gift/undo", "/gift/undo", "/pay/undo"]);
}

#[test]
fn only_an_optional_step_is_skipped_and_a_doubt_with_no_undo_is_still_told() {
    let mut run = Run::new(&["pay", "mail!, optional: true"], "{}");
    assert_eq!(run.answer(status(503)).workflow.allows(Action::Skip), Err(WhyNot::NotOptional));
    assert_eq!(run.answer(status(200)).answer(timed_out()).act(Action::Skip).status(), Status::Completed);
    assert_eq!(run.workflow.situation(&Surroundings::default()).facts[1].state, StepState::InDoubt);
}

#[test]
fn a_fix_that_makes_when_false_skips_the_step_and_its_undo_has_the_old_values() {
    let (card, payload) = ("card, when: { $.method: card }, on_refusal: fix", r#"{"method":"card"}"#);
    for (response, calls) in
        [(status(402), vec!["/card", "/ship"]), (timed_out(), vec!["/card", "/card/undo", "/ship"])]
    {
        let mut run = Run::new(&[card, "ship"], payload);
        run.answer(response).fix(r#"{"method": "cash"}"#).unwrap();
        assert_eq!((run.finish(), run.targets()), (Status::Completed, calls));
        assert_eq!(run.bodies().iter().filter(|body| **body == payload).count(), run.sent.len() - 1);
    }
    let mut run = Run::new(&["card!, when: { $.method: card }"], payload);
    assert_eq!(run.answer(timed_out()).fix(r#"{"method": "cash"}"#).unwrap_err().kind, ProblemKind::InDoubt);
}

#[test]
fn no_fix_trades_a_step_that_is_past_for_one_that_is_not() {
    let steps =
        ["card, when: { $.method: card }", "stock, on_refusal: fix", "cash, when: { $.method: cash }, on_refusal: fix"];
    for (method, replies, other) in
        [("cash", [200, 422], "card"), ("cash", [422, 422], "card"), ("card", [200, 422], "cash")]
    {
        let mut run = Run::new(&steps, &format!(r#"{{"method": "{method}"}}"#));
        run.answer(status(replies[0])).answer(status(replies[1]));
        assert_eq!(run.fix(&format!(r#"{{"method": "{other}"}}"#)).unwrap_err().subject, "step-is-past");
        run.fix(r#"{"note": "called"}"#).unwrap();
    }
}
