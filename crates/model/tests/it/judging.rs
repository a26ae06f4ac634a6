//! What `replies` make of a reply.

use sagadesk_model::{
    action::Action,
    machine::{EntryKind, Reply, Response, Stop},
    status::Status,
};

use crate::run::{Run, reply, status, timed_out};

const PAY: &str = "pay, run: { call: POST shop/pay, replies: [{ if: { $.result: ok }, then: done },
    { if: { $.result: no }, then: refused }, { if: { status: 400, $.code: [A, B] }, then: retry },
    { if: { status: 418 }, then: refused }, { if: { $.code: C }, then: unknown }, { if: { $.code: D }, then: stuck },
    { if: { header.X-Again: true }, then: retry }] }";

fn paying() -> Run {
    let mut run = Run::new(&["order", PAY, "ship"], "{}");
    run.answer(status(200));
    run
}

#[test]
fn a_decline_in_a_200_ships_nothing_and_the_timeline_names_its_rule() {
    let mut run = paying();
    assert_eq!(run.answer(reply(200, r#"{"result": "no"}"#)).finish(), Status::Compensated);
    assert_eq!(run.targets(), ["/order", "/pay", "/order/undo"]);
    let failed = run.timeline.iter().find(|entry| entry.kind == EntryKind::Failed).unwrap();
    assert_eq!(failed.detail.failure.as_ref().unwrap().rule.as_ref().unwrap().number, 2);
}

#[test]
fn a_passing_fault_takes_a_new_key_unless_the_call_is_in_doubt() {
    let (mut run, fault) = (paying(), || reply(400, r#"{"code": "B"}"#));
    let by_header = Reply { status: 402, headers: vec![("x-again".into(), "True".into())], ..Reply::default() };
    run.answer(fault()).answer(Response::Reply(by_header)).answer(reply(400, r#"{"code": "C"}"#)).answer(fault());
    assert!(run.in_doubt());
    assert_eq!(run.answer(reply(409, r#"{"result": "ok"}"#)).finish(), Status::Completed);
    assert_eq!(run.keys(), "abcddde");
}

#[test]
fn only_a_refusal_that_was_read_from_the_body_lifts_a_doubt() {
    for (refusal, is_undone) in [(reply(200, r#"{"result": "no"}"#), false), (status(418), true)] {
        let mut run = paying();
        run.answer(timed_out()).answer(refusal);
        assert_eq!((run.finish(), run.targets().contains(&"/pay/undo")), (Status::Compensated, is_undone));
    }
}

#[test]
fn a_success_that_fits_no_rule_is_stuck_and_in_doubt() {
    let cut = Reply { status: 200, body: br#"{"result": "ok""#.into(), over_limit: true, ..Reply::default() };
    for response in [reply(200, r#"{"result": "review"}"#), reply(200, "<html>"), status(204), Response::Reply(cut)] {
        let mut run = paying();
        assert_eq!((run.answer(response).stop(), run.in_doubt()), (Some(Stop::Unclear), true));
        assert_eq!(run.act(Action::Retry).wake().keys(), "abb");
    }
    let mut run = paying();
    assert_eq!((run.answer(reply(400, r#"{"code": "D"}"#)).stop(), run.in_doubt()), (Some(Stop::Unclear), false));
    assert_eq!(run.act(Action::Retry).wake().keys(), "abc");
}

#[test]
fn a_calls_rules_come_before_its_services_and_those_before_the_status() {
    let mut run = Run::new(&["order", PAY], "{}");
    let rules = r#"[{"if": {"$.success": false}, "then": "refused"}, {"for": "undo", "if": {"status": 404}, "then": "done"},
        {"if": {"$.later": true}, "then": "pending"}]"#;
    run.replies.insert("shop".into(), serde_json::from_str(rules).unwrap());
    assert_eq!(run.answer(status(404)).status(), Status::Blocked);
    assert_eq!(run.answer(reply(200, r#"{"later": true}"#)).stop(), Some(Stop::NoPending));
    run.act(Action::Retry).answer(status(200)).answer(reply(200, r#"{"success": false, "code": "A"}"#));
    assert_eq!(run.answer(status(404)).status(), Status::Compensated);
    let undone = run.timeline.iter().find(|entry| entry.kind == EntryKind::Undone).unwrap();
    assert_eq!(undone.detail.rule.as_ref().unwrap().service.as_deref(), Some("shop"));
}
