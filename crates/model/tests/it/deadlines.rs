//! When a failing call is tried again, and when trying stops.

use sagadesk_model::{
    action::Action,
    machine::{Pause, Stop},
    status::Status,
    time::Time,
};

use crate::run::{DAY, Run, retry_after, status};

/// The milliseconds before each next try of a step that keeps failing.
fn waits(step: &str, tries: usize) -> Vec<i64> {
    let mut run = Run::new(&[step], "{}");
    let wait = |_| (run.answer(status(503)).workflow.due().unwrap().at - run.now).num_milliseconds();
    (0..tries).map(wait).collect()
}

fn fail_while(run: &mut Run, still: Status) {
    while run.answer(status(401)).status() == still {}
}

#[test]
fn waits_double_up_to_the_most_and_lose_up_to_half_to_jitter() {
    let waits = waits("pay", 10);
    for (wait, whole) in waits.iter().zip([1, 2, 4, 8, 16, 32, 60, 60, 60, 60]) {
        assert!((whole * 500..=whole * 1000).contains(wait), "{waits:?}");
    }
    assert_ne!(waits[6..8], waits[8..]);
}

#[test]
fn a_retry_setting_that_is_written_beats_the_default_of_the_other() {
    assert!(waits("pay, retry: { max: 100ms }", 5).iter().all(|wait| (50..=100).contains(wait)));
    assert!(waits("pay, retry: { first: 10m }", 3).iter().all(|wait| (300_000..=600_000).contains(wait)));
}

#[test]
fn retry_after_beats_the_back_off() {
    let mut run = Run::new(&["pay"], "{}");
    assert_eq!(run.answer(retry_after(429, 600)).wake().now.timestamp(), 600);
}

#[test]
fn a_retry_after_past_the_deadline_ends_at_the_deadline_with_no_early_try() {
    let mut run = Run::new(&["pay"], "{}");
    assert_eq!(run.answer(retry_after(503, u64::MAX)).wake().stop(), Some(Stop::OutOfTime));
    assert_eq!((run.now.timestamp(), run.sent.len()), (3600, 1));
}

#[test]
fn the_last_try_falls_on_the_deadline_and_then_the_workflow_is_stuck() {
    let mut run = Run::new(&["pay, fix_within: 30m"], "{}");
    fail_while(&mut run, Status::Blocked);
    assert_eq!((run.stop(), run.now.timestamp()), (Some(Stop::OutOfTime), 1800));
    assert!(run.workflow.due().is_none());
}

#[test]
fn a_coordinator_that_was_down_past_the_deadline_tries_once_more() {
    let mut run = Run::new(&["pay, on_deadline: undo"], "{}");
    run.answer(status(503)).now += DAY;
    assert_eq!(run.finish(), Status::Completed);
}

#[test]
fn on_deadline_undo_turns_back() {
    let mut run = Run::new(&["order", "pay, fix_within: 1ms, on_deadline: undo"], "{}");
    fail_while(run.answer(status(200)), Status::Blocked);
    assert_eq!(run.finish(), Status::Compensated);
    assert_eq!(run.targets(), ["/order", "/pay", "/pay", "/order/undo"]);
}

#[test]
fn an_undo_that_keeps_failing_is_stuck_after_undo_within() {
    let mut run = Run::new(&["pay, on_deadline: undo", "ship"], "{}");
    fail_while(run.answer(status(200)).answer(status(422)), Status::Compensating);
    assert_eq!((run.stop(), run.now.timestamp()), (Some(Stop::OutOfTime), 300));
}

#[test]
fn pause_stops_the_deadline_and_retry_gives_a_fresh_time_to_fix() {
    let mut run = Run::new(&["pay"], "{}");
    run.answer(status(503)).act(Action::Pause).now += DAY;
    assert!(run.workflow.due().is_none() && run.workflow.fix_by().is_none());

    assert_eq!(run.act(Action::Retry).answer(status(503)).status(), Status::Blocked);
    assert_eq!(run.workflow.fix_by().unwrap().timestamp(), 86_400 + 3600);
}

#[test]
fn an_outage_puts_off_a_wait_and_a_time_to_fix_once_and_never_a_hold() {
    let outage = [Pause { service: Pause::EVERYTHING.into(), from: at(10), until: Some(at(1010)) }];
    let due_after_it = |run: &mut Run| {
        run.workflow.allow_for(&outage, at(1010));
        run.workflow.allow_for(&outage, at(1020));
        run.workflow.fix_by().unwrap_or_else(|| run.workflow.due().unwrap().at)
    };
    let paid = "paid, wait: { for: paid, within: 1m }";
    let card = "card, try: POST shop/card, confirm: POST shop/confirm, cancel: POST shop/cancel, hold_for: 50s";

    assert_eq!(due_after_it(&mut Run::new(&[paid], "{}")), at(1060));
    assert_eq!(due_after_it(Run::new(&["pay, fix_within: 1m"], "{}").answer(status(503))), at(1060));
    assert_eq!(due_after_it(Run::new(&[card, paid, "ship"], "{}").answer(status(200))), at(40));
}

#[test]
fn timers_follow_a_clock_that_was_set_back() {
    let mut run = Run::new(&["pay, retry: { first: 2s, max: 2s }"], "{}");
    run.now = at(7200);
    let wait = run.answer(status(503)).workflow.due().unwrap().at - run.now;

    run.workflow.allow_for_clock(at(3600), chrono::TimeDelta::zero());

    assert_eq!((run.workflow.due().unwrap().at, run.workflow.fix_by()), (at(3600) + wait, Some(at(7200))));
}

fn at(seconds: i64) -> Time {
    Time::from_timestamp(seconds, 0).unwrap()
}
