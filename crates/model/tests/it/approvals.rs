//! Which actions need a second person.

use sagadesk_model::action::{Action, ActionRequest};

use crate::run::{Run, json, status, timed_out};

const QUOTE: &str =
    "quote, on_refusal: fix, run: { call: POST shop/quote, body: { n: $.quantity }, save: { total: $.sum } }";
const PAY: &str = "pay, approval: true, run: { call: POST shop/pay, body: { sum: $.total, to: $.account } }, undo: { call: POST shop/refund, body: { sum: $.total } }";
const ORDER: &str = r#"{"quantity":1,"account":"a","note":""}"#;

fn needs_approval(run: &mut Run, request: ActionRequest, act: impl FnOnce(&mut Run)) -> bool {
    let before = run.workflow.clone();
    act(run);
    before.needs_approval_for(&request, &run.workflow)
}

#[test]
fn a_fix_at_an_earlier_step_needs_it_if_it_can_change_what_the_step_sends() {
    for (patch, needs_it) in [(r#"{"account":"b"}"#, true), (r#"{"quantity":9}"#, true), (r#"{"note":"x"}"#, false)] {
        let mut run = Run::new(&[QUOTE, PAY], ORDER);
        let request = ActionRequest { patch: Some(json(patch)), ..run.answer(status(422)).asking(Action::Retry) };
        assert_eq!(needs_approval(&mut run, request, |run| run.fix(patch).unwrap()), needs_it, "{patch}");
    }
}

#[test]
fn a_pause_needs_it_only_to_lift_the_doubt() {
    for not_applied in [false, true] {
        let mut run = Run::new(&[PAY], r#"{"total":5,"account":"a"}"#);
        let request = ActionRequest { not_applied, ..run.answer(timed_out()).act(Action::Pause).asking(Action::Pause) };
        let pause = |run: &mut Run| run.try_action(Action::Pause, None, not_applied).unwrap();
        assert_eq!(needs_approval(&mut run, request, pause), not_applied);
    }
}

#[test]
fn a_move_needs_it_if_the_step_or_one_before_it_changes() {
    for (pay, ship, needs_it) in [
        (PAY.replace("approval: true, ", ""), "ship", true),
        (PAY.replace("$.account", "mine"), "ship", true),
        (PAY.to_owned(), "ship, timeout: 1m", false),
    ] {
        let mut run = Run::new(&[QUOTE, PAY, "ship"], ORDER);
        let request = run.answer(status(422)).asking(Action::Move);
        assert_eq!(
            needs_approval(&mut run, request, |run| run.move_to(&[QUOTE, &pay, ship]).unwrap()),
            needs_it,
            "{pay}"
        );
    }
}
