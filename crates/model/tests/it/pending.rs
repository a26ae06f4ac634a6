//! Calls whose answer comes later: by a poll, by a signal, or to a message.

use sagadesk_model::{
    action::Action,
    machine::{Input, Pause, Response, SignalFate, Stop},
    problem::ProblemKind,
    status::Status,
    time::Time,
    view::{StepState, Surroundings},
};

use crate::run::{DAY, Run, reply, status, timed_out};

const RULES: &str = "replies: [{ if: { $.state: BOOKED }, then: done }, { if: { $.state: FAILED }, then: refused },
    { if: { $.state: PENDING }, then: pending }]";
const BY_ID: &str = "poll: 'GET shop/bookings/{booking}', every: 10s, signal: booked, within: 2h";
const BY_ORDER: &str = "poll: 'GET shop/orders/{order}', within: 2h";

fn step(pending: &str, more: &str) -> String {
    let run = format!("call: POST shop/ship, save: {{ booking: $.id }}, {RULES}, pending: {{ {pending} }}");
    format!("ship, run: {{ {run} }}, undo: 'POST shop/cancel/{{booking}}'{more}")
}

fn says(state: &str) -> Response {
    reply(200, format!(r#"{{"id": "b1", "state": "{state}"}}"#))
}

fn pending(pending: &str, more: &str) -> Run {
    let mut run = Run::new(&[&step(pending, more)], r#"{"order": 7, "booking": "stale"}"#);
    run.answer(says("PENDING"));
    run
}

#[test]
fn polls_leave_it_running_not_late_and_with_the_same_history() {
    let mut run = pending(BY_ID, "");
    let (entries, revision) = (run.timeline.len(), run.workflow.state.revision);
    for response in [says("PENDING"), status(404), status(400), timed_out(), reply(401, r#"{"state": "FAILED"}"#)] {
        assert_eq!(run.answer(response).status(), Status::Running);
    }
    run.wake().give(Input::Orphaned).unwrap();
    assert_eq!((run.timeline.len(), run.workflow.state.revision), (entries, revision));
    assert_eq!(run.workflow.late_at(Time::UNIX_EPOCH), None);
    let fact = run.workflow.situation(&Surroundings::default()).facts.remove(0);
    assert_eq!((fact.state, fact.outstanding), (StepState::Waiting, true));

    assert_eq!(run.answer(says("BOOKED")).status(), Status::Completed);
    assert!(run.targets()[1..].iter().all(|target| *target == "/bookings/b1"));
    assert_eq!((run.keys().as_str(), run.now.timestamp()), ("abcdefgh", 60));
    assert_eq!(run.workflow.late_at(Time::UNIX_EPOCH).unwrap().timestamp(), 300 + 60);
}

#[test]
fn a_signal_may_say_not_yet_and_then_yes_or_no() {
    for (last, ending) in [("BOOKED", Status::Completed), ("FAILED", Status::Compensated)] {
        let mut run = pending(BY_ID, "");
        assert_eq!(run.signal("booked", r#"{"state": "PENDING"}"#).status(), Status::Running);
        assert_eq!(run.signal("booked", &format!(r#"{{"id": "evt_1", "state": "{last}"}}"#)).status(), ending);
        assert_eq!(run.workflow.payload.current().as_str(), r#"{"order":7,"booking":"b1"}"#);
        assert_eq!(run.targets(), ["/ship"]);
    }
}

#[test]
fn undoing_undoes_a_pending_step_however_old_its_key() {
    let mut run = pending("signal: booked, within: 30d", ", on_deadline: undo");
    assert_eq!(run.wake().finish(), Status::Compensated);
    assert_eq!(run.targets(), ["/ship", "/cancel/b1"]);

    let mut run = pending(BY_ID, "");
    run.wake().cancel().unwrap();
    run.give(Input::Response(says("PENDING"))).unwrap();
    assert_eq!((run.finish(), run.targets()), (Status::Compensated, vec!["/ship", "/bookings/b1", "/cancel/b1"]));
}

#[test]
fn at_its_deadline_it_is_polled_once_more_and_a_retry_never_sends_it_again() {
    let mut run = pending("poll: 'GET shop/bookings/{booking}', every: 45m, within: 1h", "");
    run.answer(says("PENDING")).answer(says("PENDING"));
    assert_eq!((run.now.timestamp(), run.wake().stop()), (3600, Some(Stop::NoAnswer)));
    run.now += 30 * DAY;
    assert_eq!(run.fix(r#"{"order": 8}"#).unwrap_err().kind, ProblemKind::InDoubt);
    assert_eq!(run.act(Action::Retry).answer(says("BOOKED")).status(), Status::Completed);
    assert_eq!(run.targets().iter().filter(|target| **target == "/ship").count(), 1);
}

#[test]
fn an_outage_puts_the_deadline_of_a_pending_call_off() {
    let mut run = pending(BY_ID, "");
    run.now += DAY;
    run.workflow.allow_for(&[Pause { until: Some(run.now), ..Pause::of_everything_from(Time::UNIX_EPOCH) }], run.now);
    assert_eq!(run.workflow.waits_until().unwrap().timestamp(), 86_400 + 7200);
}

#[test]
fn a_look_up_settles_a_doubt_only_by_saying_yes_even_past_the_keys() {
    let mut run = Run::new(&[&step(BY_ORDER, "")], r#"{"order": 7}"#);
    run.answer(status(500)).answer(status(404)).answer(status(500)).answer(says("FAILED")).answer(status(500));
    assert!(run.in_doubt());
    run.now += 30 * DAY;
    assert_eq!(run.answer(says("BOOKED")).status(), Status::Completed);
    assert_eq!(run.targets(), ["/ship", "/orders/7"].repeat(3));
    assert_eq!(run.keys(), "abacad");

    // The id that the payload has is another's, so there is nothing to look this call up by.
    let mut run = Run::new(&[&step(BY_ID, "")], r#"{"booking": "stale"}"#);
    run.answer(status(500)).signal("booked", r#"{"state": "BOOKED"}"#).answer(status(500));
    assert_eq!(run.targets(), ["/ship", "/ship"]);
    assert_eq!(run.signal("booked", r#"{"id": "b1", "state": "BOOKED"}"#).status(), Status::Completed);
}

#[test]
fn a_late_no_for_an_earlier_key_does_not_start_a_third_booking() {
    let mut run = pending(BY_ID, ", on_refusal: fix");
    run.answer(says("FAILED")).answer(says("PENDING")).signal("booked", r#"{"state": "FAILED"}"#);
    run.answer(status(404)).wake();
    let keys: Vec<_> = run.sent.iter().filter(|request| request.target == "/ship").map(|request| request.key).collect();
    assert!(keys[0] != keys[1] && keys[1] == keys[2], "{keys:?}");
}

#[test]
fn an_undo_is_not_over_until_its_answer_comes() {
    let undo = format!("pay, undo: {{ call: POST shop/refund, {RULES}, pending: {{ signal: refunded, within: 1d }} }}");
    for (last, ending) in [("BOOKED", Status::Compensated), ("FAILED", Status::Stuck)] {
        let mut run = Run::new(&[&undo, "ship"], "{}");
        assert_eq!(run.answer(status(200)).answer(status(422)).answer(says("PENDING")).status(), Status::Compensating);
        assert_eq!(run.signal("refunded", &format!(r#"{{"state": "{last}"}}"#)).status(), ending);
    }
}

#[test]
fn a_wait_is_judged_and_polled_too() {
    let wait = format!("paid, wait: {{ for: paid, within: 1h, {RULES}, pending: {{ poll: GET shop/paid }} }}");
    let mut run = Run::new(&["order", &wait], "{}");
    run.answer(status(200)).signal("paid", r#"{"state": "PENDING"}"#).answer(says("PENDING"));
    assert_eq!(run.answer(says("BOOKED")).status(), Status::Completed);

    let mut run = Run::new(&["order", &wait], "{}");
    assert_eq!(run.answer(status(200)).signal("paid", r#"{"state": "FAILED"}"#).finish(), Status::Compensated);
}

#[test]
fn a_signal_that_disagrees_with_how_its_step_ended_needs_a_person() {
    let fate = |run: &Run, earlier: &[&str], state: &str| {
        let signal = |(number, state): (u32, &&str)| sagadesk_model::machine::Signal {
            number,
            ..run.next_signal("booked", &format!(r#"{{"state": "{state}"}}"#))
        };
        let all: Vec<_> = (0..).zip(earlier.iter().chain([&state])).map(signal).collect();
        run.workflow.fate_of(all.last().unwrap(), &all, run.world())
    };
    let mut done = pending(BY_ID, "");
    assert_eq!(fate(&done, &[], "BOOKED"), SignalFate::Awaited);
    done.answer(says("BOOKED"));
    assert_eq!(fate(&done, &[], "BOOKED"), SignalFate::Spent);
    assert_eq!(fate(&done, &[], "PENDING"), SignalFate::Spent);
    assert_eq!(fate(&done, &["BOOKED"], "PENDING"), SignalFate::Contrary);
    assert_eq!(fate(&done, &[], "FAILED"), SignalFate::Contrary);

    let mut undone = pending(BY_ID, "");
    undone.cancel().unwrap();
    undone.finish();
    assert_eq!(fate(&undone, &[], "FAILED"), SignalFate::Spent);
    assert_eq!(fate(&undone, &[], "BOOKED"), SignalFate::Unused);
}

#[test]
fn a_message_is_enqueued_once_and_undone_by_another() {
    let reserve = format!(
        "stock, run: {{ emit: reserve, to: bus, body: {{ sku: $.sku }}, {RULES}, pending: {{ signal: reserved, within: 1m }} }}, undo: {{ emit: release }}"
    );
    let mut run = Run::new(&[&reserve], r#"{"sku": "MUG", "card": "4242"}"#);
    assert_eq!(run.wake().wake().stop(), Some(Stop::NoAnswer));
    run.act(Action::Retry).signal("reserved", r#"{"state": "FAILED", "sagadesk": {"key": "another"}}"#);
    assert_eq!(run.act(Action::Compensate).wake().status(), Status::Compensated);
    let [reserve, release] = &run.emitted[..] else { panic!("{:?}", run.emitted) };
    assert_eq!((reserve.payload.as_str(), reserve.sink.as_deref()), (r#"{"sku":"MUG"}"#, Some("bus")));
    assert_eq!((release.topic.as_str(), release.forward_key), ("release", reserve.key));
}

#[test]
fn a_poll_that_is_told_to_come_back_sends_nothing_again() {
    let rules = "{ if: { $.code: BUSY }, then: retry }, { if: { status: 410 }, then: refused }";
    let start = || {
        let mut run = Run::new(&[&step(BY_ID, "").replace("replies: [", &format!("replies: [{rules}, "))], "{}");
        run.answer(says("PENDING")).answer(reply(200, r#"{"code": "BUSY"}"#)).answer(reply(200, "<html>maintenance"));
        assert_eq!((run.status(), run.targets()), (Status::Running, vec!["/ship", "/bookings/b1", "/bookings/b1"]));
        run
    };
    assert_eq!(start().answer(reply(200, r#"{"id": "b1", "code": "BUSY"}"#)).wake().keys(), "abcde");
    assert_eq!(start().answer(status(410)).wake().targets().last(), Some(&"/cancel/b1"));
}

#[test]
fn word_of_another_booking_decides_nothing_and_a_second_success_needs_a_person() {
    let mut run = pending(BY_ID, "");
    for (body, fate) in [
        (r#"{"id": "b0", "state": "FAILED"}"#, SignalFate::Spent),
        (r#"{"id": "b0", "state": "BOOKED"}"#, SignalFate::Contrary),
    ] {
        let signal = run.next_signal("booked", body);
        run.signal("booked", body);
        assert_eq!(run.workflow.fate_of(&signal, &[], run.world()), fate);
        assert_eq!(run.status(), Status::Running);
    }
    run.signal("booked", r#"{"id": "e7", "booking": {"id": "b1"}, "state": "BOOKED"}"#);
    assert_eq!(run.status(), Status::Completed);
    let second = run.next_signal("booked", r#"{"id": "b2", "state": "BOOKED"}"#);
    assert_eq!(run.workflow.fate_of(&second, &[], run.world()), SignalFate::Contrary);

    let mut lost = Run::new(&[&step(BY_ID, "")], "{}");
    assert!(lost.answer(status(500)).signal("booked", r#"{"id": "b0", "state": "FAILED"}"#).in_doubt());
}

#[test]
fn a_signal_that_takes_a_step_back_stops_the_steps_after_it() {
    for last in ["FAILED", "PENDING"] {
        let mut run = Run::new(&[&step(BY_ID, ""), "hand_over!"], "{}");
        run.answer(says("PENDING")).signal("booked", r#"{"state": "BOOKED"}"#).answer(status(429));
        run.signal("booked", &format!(r#"{{"state": "{last}"}}"#));
        assert_eq!(run.stop(), Some(Stop::ContrarySignal("booked".into())));
        assert_eq!(run.act(Action::Retry).finish(), Status::Completed);
    }
}

#[test]
fn an_outage_is_added_to_the_time_to_fix_once_though_the_call_is_pending_in_between() {
    let mut run = Run::new(&[&step(BY_ID, ", on_refusal: fix")], r#"{"order": 7}"#);
    let deadline = |run: &Run| run.workflow.current().unwrap().deadline.unwrap();
    let first = deadline(run.answer(status(429)));
    let from = run.now + chrono::TimeDelta::seconds(30);
    run.now = from + chrono::TimeDelta::seconds(10);
    let outage = [Pause { until: Some(run.now), ..Pause::of_everything_from(from) }];
    run.workflow.allow_for(&outage, run.now);

    run.answer(says("PENDING")).answer(says("FAILED"));
    run.workflow.allow_for(&outage, run.now);
    assert_eq!((deadline(&run) - first).num_seconds(), 10);
}
