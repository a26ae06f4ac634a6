//! The table of replies.

use sagadesk_model::{
    action::Action,
    json::Path,
    machine::{Fault, Input, Reply, Response, Stop, Verdict},
    problem::ProblemKind,
    status::Status,
};

use crate::run::{Run, fault, marked_final, reply, retry_after, status, timed_out};

const SAVING: &str = "pay, run: { call: POST shop/pay, save: { payment: $.id } }";

/// The verdict on the last of these responses, and whether the call is then in doubt.
fn verdict(settings: &str, responses: impl IntoIterator<Item = Response>) -> (Verdict, bool) {
    let mut run = Run::new(&[&format!("pay, on_refusal: fix{settings}")], "{}");
    for response in responses {
        assert_eq!(run.answer(response).status(), Status::Blocked);
    }
    (run.workflow.failure().unwrap().verdict, run.in_doubt())
}

#[test]
fn any_2xx_is_done_whatever_its_body() {
    for code in [200, 201, 202, 204, 299] {
        for body in [&b""[..], b"OK", b"<html>", b"[1]", b"null", b"{\"cut\":", b"\xff\0"] {
            let mut run = Run::new(&["pay"], r#"{"total":5}"#);
            assert_eq!(run.answer(reply(code, body)).status(), Status::Completed);
            assert_eq!(run.workflow.payload.current().as_str(), r#"{"total":5}"#);
        }
    }
}

#[test]
fn save_takes_only_the_values_that_it_names_even_after_a_byte_order_mark() {
    for mark in ["", "\u{feff}"] {
        let mut run = Run::new(&[SAVING], r#"{"total":5}"#);
        assert_eq!(run.answer(reply(200, format!(r#"{mark}{{"id":"p1","total":0}}"#))).status(), Status::Completed);
        assert_eq!(run.workflow.payload.current().as_str(), r#"{"total":5,"payment":"p1"}"#);
    }
}

#[test]
fn a_reply_without_a_value_to_save_is_stuck_and_its_step_is_not_called_again() {
    let mut run = Run::new(&[SAVING, "ship"], "{}");
    assert_eq!(run.answer(reply(200, "{}")).stop(), Some(Stop::ReplyLacks(vec![Path::member("payment")])));

    assert_eq!(run.try_action(Action::Retry, None, false).unwrap_err().kind, ProblemKind::ValuesNeeded);
    run.fix(r#"{"payment":"p1"}"#).unwrap();

    assert_eq!(run.finish(), Status::Completed);
    assert_eq!(run.targets(), ["/pay", "/ship"]);
    assert_eq!(run.bodies()[1], r#"{"payment":"p1"}"#);
}

#[test]
fn a_reply_over_a_limit_is_stuck_if_it_has_values_to_save_and_its_step_is_not_called_again() {
    let too_long = Response::Reply(Reply { status: 200, over_limit: true, ..Reply::default() });
    for response in [too_long, reply(200, "[".repeat(100_000) + &"]".repeat(100_000))] {
        assert_eq!(Run::new(&["pay"], "{}").answer(response.clone()).status(), Status::Completed);
        let mut run = Run::new(&[SAVING, "ship"], "{}");
        assert_eq!(run.answer(response).stop(), Some(Stop::ReplyTooLarge));
        run.fix(r#"{"payment":"p1"}"#).unwrap();
        assert_eq!(run.finish(), Status::Completed);
        assert_eq!(run.targets(), ["/pay", "/ship"]);
    }
}

#[test]
fn the_usual_refusals_are_business_answers() {
    for code in [400, 402, 409, 410, 412, 422] {
        assert_eq!(verdict("", [status(code)]), (Verdict::Refused, false), "{code}");
    }
}

#[test]
fn a_steps_own_refusals_replace_the_usual_ones() {
    assert_eq!(verdict(", refused: [404]", [status(404)]), (Verdict::Refused, false));
    assert_eq!(verdict(", refused: [404]", [status(422)]), (Verdict::Unknown, true));
}

#[test]
fn a_409_can_mean_that_the_first_try_is_still_running() {
    assert_eq!(verdict("", [retry_after(409, 1)]), (Verdict::Unknown, true));
    assert_eq!(verdict("", [timed_out(), status(409)]), (Verdict::Unknown, true));
    assert_eq!(verdict("", [timed_out(), marked_final(409)]), (Verdict::Refused, false));
}

#[test]
fn a_call_that_was_turned_away_is_retried_and_never_cancels_the_order() {
    let turned_away = [301, 304, 307, 401, 403, 404, 425, 429].map(status);
    for response in turned_away.into_iter().chain([fault(Fault::NoConnection)]) {
        assert_eq!(verdict("", [response.clone()]), (Verdict::NotApplied, false), "{response:?}");
        assert_eq!(Run::new(&["pay"], "{}").answer(response).finish(), Status::Completed);
    }
}

#[test]
fn anything_else_leaves_the_call_in_doubt() {
    let others = [101, 302, 303, 405, 408, 418, 500, 502, 503, 504, 999].map(status);
    for response in others.into_iter().chain([timed_out(), fault(Fault::BrokenConnection)]) {
        assert_eq!(verdict("", [response.clone()]), (Verdict::Unknown, true), "{response:?}");
    }
}

#[test]
fn a_call_whose_node_died_is_in_doubt_and_goes_out_again() {
    let mut run = Run::new(&["pay"], "{}");
    run.wake().give(Input::Orphaned).unwrap();
    assert!(run.in_doubt());
    assert_eq!(run.finish(), Status::Completed);
    assert_eq!(run.keys(), "aa");
}

#[test]
fn an_input_that_does_not_fit_changes_nothing() {
    let mut run = Run::new(&["pay"], "{}");
    let before = run.answer(status(429)).workflow.state.clone();
    for input in [Input::Due, Input::Orphaned, Input::Response(status(200))] {
        run.give(input).unwrap();
    }
    assert_eq!((run.workflow.state, run.sent.len()), (before, 1));
}

#[test]
fn a_failure_is_summed_up_by_its_code_or_first_line() {
    let summaries = [
        (r#"{"message":"No stock.","code":"out_of_stock"}"#, "out_of_stock"),
        (r#"{"error":{"message":"Declined"}}"#, "Declined"),
        ("pool exhausted\n  at Pool.java", "pool exhausted"),
        ("<html>Bad Gateway</html>", ""),
        ("a\0b", "a\u{fffd}b"),
    ];
    for (body, summary) in summaries {
        assert_eq!(Run::new(&["pay"], "{}").answer(reply(500, body)).workflow.failure().unwrap().summary, summary);
    }
}
