//! Holds, checks, conditions, waits and moves.

use std::time::Duration;

use sagadesk_model::{
    action::{Action, WhyNot},
    flow::Flow,
    machine::{EntryKind, Input, Stop},
    problem::ProblemKind,
    status::Status,
};

use crate::run::{Run, json, marked_final, reply, status, timed_out};

const CARD: &str =
    "card, try: POST shop/card, confirm: POST shop/card/confirm, cancel: POST shop/card/cancel, hold_for: 10m";
const SEAT: &str = "seat, try: { call: POST shop/seat, save: { id: $.id } }, confirm: { emit: seat.confirmed }, cancel: POST shop/seat/cancel";
const PICKED_UP: &str = "picked_up, wait: { for: picked_up, within: 2d, save: { by: $.by } }";

fn has(run: &Run, kind: EntryKind) -> bool {
    run.timeline.iter().any(|entry| entry.kind == kind)
}

#[test]
fn the_order_of_work_is_checks_steps_confirms_and_the_last_wait() {
    let mut run = Run::new(&["order", CARD, "ship!, check: POST shop/ship/check", PICKED_UP], "{}");
    while run.workflow.awaited().is_none() {
        run.answer(status(200));
    }
    assert_eq!(run.targets(), ["/ship/check", "/order", "/card", "/ship", "/card/confirm"]);
    assert_eq!(
        (run.sent[4].forward_key, &run.sent[2].headers[..]),
        (Some(run.sent[2].key), &[("sagadesk-hold-for".into(), "600".into())][..])
    );
    assert_eq!((run.status(), run.workflow.late_at(run.now)), (Status::Running, None));

    run.signal("picked_up", r#"{"by": "van 7", "total": 0}"#);

    assert_eq!((run.status(), run.workflow.payload.current()), (Status::Completed, &json(r#"{"by": "van 7"}"#)));
}

#[test]
fn a_refused_check_ends_the_workflow_before_anything_is_done() {
    let mut run = Run::new(&["order", "pay, check: POST shop/pay/check, on_refusal: fix"], "{}");
    assert_eq!((run.answer(status(402)).status(), run.targets()), (Status::Compensated, vec!["/pay/check"]));
}

#[test]
fn a_confirm_that_answers_409_for_ever_is_stuck_and_never_cancelled() {
    let mut run = Run::new(&[CARD], "{}");
    run.answer(status(200)).answer(status(409));
    for _ in 0..3 {
        assert_eq!(
            (run.stop(), run.workflow.allows(Action::Compensate)),
            (Some(Stop::ConfirmRefused), Err(WhyNot::Confirming))
        );
        run.now += Duration::from_secs(3600);
        run.act(Action::Retry).answer(status(409));
    }
    assert!(!run.targets().contains(&"/card/cancel"));
}

#[test]
fn emitted_confirms_are_in_the_commit_of_the_decision_and_use_their_own_steps_values() {
    let mut run = Run::new(&[CARD, SEAT, "ship!, run: { call: POST shop/ship, save: { id: $.id } }"], "{}");
    run.answer(status(200)).answer(reply(200, r#"{"id": "seat-1"}"#));
    assert!(run.emitted.is_empty());

    run.answer(reply(200, r#"{"id": "parcel-1"}"#));

    assert!(has(&run, EntryKind::Confirming) && run.sent.len() == 3);
    let emit = &run.emitted[0];
    assert_eq!(
        (&*emit.topic, emit.forward_key, emit.payload.as_str()),
        ("seat.confirmed", Some(run.sent[1].key), r#"{"id":"seat-1"}"#)
    );
    assert_eq!((run.finish(), run.emitted.len()), (Status::Completed, 1));
}

#[test]
fn a_hold_about_to_lapse_is_cancelled_rather_than_shipped_or_confirmed() {
    for later in ["ship!", "pack"] {
        let mut run = Run::new(&[CARD, "stock", later], "{}");
        run.answer(status(200));
        if later == "pack" {
            run.answer(status(200));
        }
        run.wake().now += Duration::from_secs(595);
        run.give(Input::Response(status(200))).unwrap();
        run.give(Input::Due).unwrap();
        run.give(Input::Response(status(200))).unwrap();

        assert_eq!((run.finish(), has(&run, EntryKind::Lapsing)), (Status::Compensated, true));
        assert_eq!(run.targets().last(), Some(&"/card/cancel"));
        assert!(!run.targets().contains(&"/ship") && !run.targets().contains(&"/card/confirm"));
    }
}

#[test]
fn a_hold_lapses_during_a_wait_but_is_confirmed_once_there_is_no_way_back() {
    let mut run = Run::new(&[CARD, PICKED_UP, "ship!"], "{}");
    run.answer(status(200)).wake();
    assert_eq!((run.now.timestamp(), run.finish()), (580, Status::Compensated));

    let mut run = Run::new(&[CARD, "ship!"], "{}");
    run.answer(status(200)).answer(timed_out()).now += Duration::from_secs(700);
    assert_eq!((run.finish(), run.targets().last()), (Status::Completed, Some(&"/card/confirm")));
}

#[test]
fn a_prepared_transaction_is_rolled_back_soon_when_the_next_step_fails_even_if_that_is_stuck() {
    const LEDGER: &str = "ledger, prepare: POST shop/prepare, commit: POST shop/commit, rollback: POST shop/rollback";
    for next in ["pay", "pay, fix_within: 1s"] {
        let mut run = Run::new(&[LEDGER, next], "{}");
        run.answer(status(200));
        while run.wake().status() != Status::Compensating {
            run.give(Input::Response(status(429))).unwrap();
        }
        assert_eq!((run.now.timestamp(), run.finish()), (30, Status::Compensated));
        assert_eq!(run.targets().last(), Some(&"/rollback"));
    }
}

#[test]
fn a_hold_made_by_hand_is_confirmed_by_hand() {
    let mut run = Run::new(&[SEAT], "{}");
    run.act(Action::Pause).try_action(Action::MarkDone, Some(r#"{"id":"14A"}"#), false).unwrap();
    assert_eq!((run.stop(), run.emitted.len()), (Some(Stop::ConfirmByHand), 0));
    assert_eq!(run.act(Action::MarkDone).status(), Status::Completed);
}

#[test]
fn a_condition_runs_or_skips_its_step_and_anything_else_waits_for_a_fix() {
    let steps = ["gift, when: $.is_gift, check: POST shop/gift/check", "pay"];
    let mut skipped = Run::new(&steps, r#"{"is_gift": false}"#);
    assert_eq!((skipped.answer(status(402)).status(), skipped.targets()), (Status::Compensated, vec!["/pay"]));
    assert_eq!(Run::new(&steps[..1], r#"{"is_gift": false}"#).status(), Status::Completed);

    for payload in ["{}", r#"{"is_gift": "true"}"#, r#"{"is_gift": 1}"#] {
        let mut run = Run::new(&steps, payload);
        assert_eq!(run.stop(), Some(Stop::Condition("is_gift".parse().unwrap())));
        assert_eq!(run.try_action(Action::Retry, None, false).unwrap_err().kind, ProblemKind::ValuesNeeded);
        run.fix(r#"{"is_gift": true}"#).unwrap();
        assert_eq!((run.finish(), run.targets()), (Status::Completed, vec!["/gift", "/pay"]));
    }
}

#[test]
fn a_signal_that_does_not_come_is_stuck_or_undone_and_a_retry_waits_afresh() {
    let mut run = Run::new(&["pay", PICKED_UP], "{}");
    run.answer(status(200)).wake();
    run.signal("picked_up", "{}");
    assert_eq!(run.stop(), Some(Stop::NoSignal("picked_up".into())));
    assert_eq!(run.act(Action::Retry).workflow.waits_until().unwrap().timestamp(), 4 * 86_400);

    let mut run = Run::new(&["pay", &format!("{PICKED_UP}, on_deadline: undo")], "{}");
    run.answer(status(200)).wake();
    assert_eq!((run.finish(), run.targets()), (Status::Compensated, vec!["/pay", "/pay/undo"]));
}

#[test]
fn a_move_mends_an_undo_under_a_new_key_but_never_changes_a_call_in_doubt() {
    let move_to = |run: &mut Run, steps: &[&str]| run.move_to(steps).map_err(|problem| problem.kind);
    let mut run = Run::new(&["pay, undo: POST shop/refnud", "ship"], "{}");
    run.answer(status(200)).answer(marked_final(422)).answer(status(404));

    assert_eq!(move_to(&mut run, &["pay", "pack", "ship"]), Err(ProblemKind::NotApplicable));
    assert_eq!(move_to(&mut run, &["pay", "ship"]), Ok(()));
    run.answer(timed_out());
    assert_eq!(move_to(&mut run, &["pay, undo: POST shop/other", "ship"]), Err(ProblemKind::InDoubt));

    assert_eq!((run.finish(), run.keys(), run.targets()[3]), (Status::Compensated, "abcdd".into(), "/pay/undo"));
}

#[test]
fn failure_paths_are_counted() {
    let count = |steps: &[&str]| Run::new(steps, "{}").workflow.flow.failure_paths().len();
    assert_eq!(
        [count(&["a", "b", "c", "d!"]), count(&["a", "b", "c", "d", "e", "f"]), count(&["a", CARD, "c!"])],
        [10, 21, 8]
    );
}

#[test]
fn mixed_keys_are_errors_and_doubtful_flows_get_warnings() {
    let said = |steps: &str| match Flow::check(format!("{{ name: f, steps: [{steps}] }}").as_bytes(), None) {
        Ok(checked) => checked.warnings.iter().map(|warning| warning.message.clone()).collect::<String>(),
        Err(findings) => format!("error: {}", findings[0].message),
    };
    for (steps, phrase) in [
        (
            "{ name: a, run: GET s/a, confirm: GET s/b }",
            "error: steps[0]: the key \"confirm\" does not go with \"run\"",
        ),
        ("{ name: a, prepare: GET s/a, commit: GET s/b }", "error: steps[0]: the key \"rollback\" is missing"),
        ("{ name: a, wait: { for: x, within: 1s } }, { name: b, wait: { for: x, within: 1s } }", "the same signal"),
        (&format!("{{ name: {CARD} }}, {{ name: b, run: GET t/b }}"), "holds for 10m, but \"b\" after it may take 1h"),
        ("{ name: a, run: GET s/a, undo: none }, { name: b, run: GET s/b }", "a saga may be the wrong tool"),
    ] {
        assert!(said(steps).contains(phrase), "{}", said(steps));
    }
    assert_eq!(said(&format!("{{ name: {CARD} }}, {{ name: b, run: GET t/b, fix_within: 5m }}")), "");
}
