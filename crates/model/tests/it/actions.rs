//! The five actions, and when each applies.

use sagadesk_model::{
    action::{Action, Action::*, ActionRequest},
    problem::ProblemKind,
    status::Status,
    view::StepState,
};
use strum::VariantArray;

use crate::run::{Run, reply, status, timed_out};

fn after(statuses: &[u16]) -> Run {
    let mut run = Run::new(&["pay", "reserve", "ship!", "mail!"], "{}");
    for &code in statuses {
        run.answer(status(code));
    }
    run
}

#[test]
fn each_action_applies_only_where_it_should() {
    let rows: [(&[u16], Status, &[Action]); 9] = [
        (&[200], Status::Running, &[Pause, Compensate]),
        (&[200, 503], Status::Blocked, &[Retry, Pause, Compensate]),
        (&[200, 200, 503], Status::Blocked, &[Retry, Pause]),
        (&[200, 422], Status::Compensating, &[Pause]),
        (&[200, 422, 503], Status::Compensating, &[Retry, Pause]),
        (&[200, 422, 422], Status::Stuck, &[Retry, Pause, MarkDone, Resolve]),
        (&[200, 200, 200, 422], Status::Stuck, &[Retry, Pause, MarkDone, Resolve]),
        (&[422], Status::Compensated, &[]),
        (&[200; 4], Status::Completed, &[]),
    ];
    for (statuses, status, open) in rows {
        assert_eq!(after(statuses).status(), status);
        for action in Action::VARIANTS {
            let refusal = after(statuses).try_action(*action, None, false).err().map(|problem| problem.kind);
            assert_eq!(
                refusal,
                (!open.contains(action)).then_some(ProblemKind::NotApplicable),
                "{action} {statuses:?}"
            );
        }
    }
}

#[test]
fn a_paused_workflow_is_stuck_and_takes_any_action() {
    for action in Action::VARIANTS.iter().filter(|action| **action != Action::Move) {
        let mut run = if *action == Action::Skip { Run::new(&["mail, optional: true"], "{}") } else { after(&[200]) };
        assert_eq!(run.act(Pause).status(), Status::Stuck);
        assert_eq!(run.try_action(*action, None, false), Ok(()));
    }
}

#[test]
fn a_fix_records_who_changed_what_and_why() {
    let mut run = Run::new(&["ship, on_refusal: fix"], r#"{"to":{"postcode":"0000","city":"서울"}}"#);
    run.answer(status(422)).fix(r#"{"to":{"postcode":"04524"}}"#).unwrap();

    let entry = run.timeline.last().unwrap();
    assert_eq!((entry.actor.as_deref(), entry.detail.reason.as_deref()), (Some("kim"), Some("ticket 7")));
    let changes = serde_json::to_string(&entry.detail.changes).unwrap();
    assert_eq!(changes, r#"[{"path":"to.postcode","before":"\"0000\"","after":"\"04524\""}]"#);
    assert_eq!(run.workflow.due().unwrap().at, run.now);
}

#[test]
fn mark_done_must_supply_what_the_step_would_have_saved() {
    let mut run = Run::new(&["pay, run: { call: POST shop/pay, save: { payment: $.id } }", "ship"], "{}");
    run.answer(timed_out()).act(Pause);
    for patch in [None, Some(r#"{"payment":null}"#), Some(r#"{"other":1}"#)] {
        let problem = run.try_action(MarkDone, patch, false).unwrap_err();
        assert_eq!((problem.kind, problem.subject.as_str()), (ProblemKind::ValuesNeeded, "payment"));
    }

    run.try_action(MarkDone, Some(r#"{"payment":"p1"}"#), false).unwrap();

    assert_eq!(run.finish(), Status::Completed);
    assert_eq!((run.targets()[1], run.bodies()[1]), ("/ship", r#"{"payment":"p1"}"#));
}

#[test]
fn the_undo_of_a_step_done_by_hand_cannot_be_sent_to_its_service() {
    let mut run = after(&[503]);
    assert_eq!(run.act(Pause).act(MarkDone).answer(status(422)).status(), Status::Stuck);
    assert_eq!(run.try_action(Retry, None, false).unwrap_err().subject, "by-hand");
    assert_eq!(run.act(MarkDone).status(), Status::Compensated);
    assert_eq!(run.targets(), ["/pay", "/reserve"]);
}

#[test]
fn resolve_lists_what_stands_and_calls_nothing() {
    let mut run = Run::new(&["pay", "screen, undo: none", "reserve", "ship"], "{}");
    run.answer(status(200)).answer(status(200)).answer(timed_out()).act(Pause);

    assert_eq!(run.act(Resolve).finish(), Status::Resolved);

    let facts: Vec<_> =
        run.workflow.situation(&Default::default()).facts.iter().map(|fact| (fact.state, fact.outstanding)).collect();
    use StepState::{Done, InDoubt, Pending};
    assert_eq!(facts, [(Done, true), (Done, false), (InDoubt, true), (Pending, false)]);
    assert_eq!(run.sent.len(), 3);
}

#[test]
fn a_refusal_is_put_in_the_flows_words() {
    let step = "reserve, on_refusal: fix, says: { refused: '{wanted} wanted, {available} left' }";
    let mut run = Run::new(&[step], r#"{"wanted":5}"#);
    let situation = run.answer(reply(409, r#"{"available":3}"#)).workflow.situation(&Default::default());
    assert_eq!(situation.refusal.unwrap().in_language("ko"), "5 wanted, 3 left");
}

#[test]
fn automatic_retries_do_not_make_an_action_stale_and_progress_does() {
    let mut run = after(&[503]);
    let revision = run.workflow.state.revision;
    run.answer(status(429)).answer(timed_out());
    assert_eq!(run.workflow.check_revision(revision), Ok(()));

    run.answer(status(200));

    assert_eq!(run.request(ActionRequest::new(Compensate, "x", revision)).unwrap_err().kind, ProblemKind::Stale);
    assert_eq!((run.request(ActionRequest::new(Pause, "x", revision)), run.status()), (Ok(()), Status::Stuck));
}

#[test]
fn a_malformed_action_is_refused() {
    let mut run = after(&[401]);
    let deep = r#"{"a":"#.repeat(65) + "1" + &"}".repeat(65);
    assert_eq!(run.fix(&deep).unwrap_err().kind, ProblemKind::TooLarge);
    assert_eq!(run.fix("[1]").unwrap_err().kind, ProblemKind::InvalidRequest);
    assert_eq!(run.try_action(Pause, Some(r#"{"a":1}"#), false).unwrap_err().kind, ProblemKind::InvalidRequest);

    let revision = run.workflow.state.revision;
    let blank = ActionRequest::new(Pause, " \n", revision);
    assert_eq!(run.request(blank).unwrap_err().kind, ProblemKind::ReasonNeeded);
    assert_eq!(run.wake().try_action(Pause, None, false).unwrap_err().kind, ProblemKind::Busy);
}
