//! What reaches the payload from replies, signals and fixes.

use sagadesk_model::{
    action::Action,
    json::Path,
    machine::{Rules, Stop},
    status::Status,
};

use crate::run::{Run, reply, status, timed_out};

const ORDER: &str = r#"{"order_id":1042,"total":39000}"#;
const REFUND_BY_ID: &str = "pay, undo: 'POST shop/refund/{id}'";

#[test]
fn neither_a_reply_nor_a_signal_changes_the_payload_without_a_save() {
    let mut run = Run::new(&["order", "paid, wait: { for: paid, within: 1h }", "pay", "ship"], ORDER);
    run.answer(reply(200, r#"{"total":390,"order_id":7,"client_secret":"s"}"#)).signal("paid", r#"{"total":1}"#);

    run.answer(status(200)).answer(status(422)).finish();

    assert_eq!(run.bodies(), [ORDER; 5]);
}

#[test]
fn a_step_whose_undo_could_not_be_built_does_not_begin_and_says_which_save_to_add() {
    let mut run = Run::new(&["order", REFUND_BY_ID, "ship"], ORDER);
    assert_eq!(run.answer(reply(200, r#"{"id":7}"#)).wake().stop(), Some(Stop::UndoNeeds(vec![Path::member("id")])));
    assert!(run.try_action(Action::Retry, None, false).unwrap_err().detail.contains("`save: { id: $.id }`"));
    assert_eq!(run.targets(), ["/order"]);

    run.move_to(&["order", &format!("{REFUND_BY_ID}, run: {{ call: POST shop/pay, save: {{ id: $.id }} }}"), "ship"])
        .unwrap();
    run.act(Action::Retry).answer(reply(200, r#"{"id":8}"#)).answer(status(422)).finish();

    assert_eq!(run.targets()[3], "/refund/8");
}

#[test]
fn an_id_that_was_merged_under_the_first_rules_never_stands_in_for_a_later_steps() {
    let after_a_merge = || {
        let mut run = Run::new(&["order", REFUND_BY_ID], ORDER);
        run.rules = Rules::V1;
        run.answer(reply(200, r#"{"id":7}"#));
        run
    };
    let mut not_begun = after_a_merge();
    not_begun.rules = Rules::CURRENT;
    assert_eq!(not_begun.wake().stop(), Some(Stop::UndoNeeds(vec![Path::member("id")])));

    let mut in_doubt = after_a_merge();
    in_doubt.answer(timed_out()).rules = Rules::CURRENT;
    in_doubt.answer(timed_out()).act(Action::Compensate);
    assert_eq!((in_doubt.keys().as_str(), in_doubt.bodies()[2]), ("abb", in_doubt.bodies()[1]));
    assert_eq!(in_doubt.wake().stop(), Some(Stop::Needs(vec![Path::member("id")])));
}

#[test]
fn the_reply_that_would_take_the_payload_over_its_limit_stops_it_and_keeps_its_id() {
    let saving =
        |step: &str| format!("{step}, run: {{ call: POST shop/{step}, save: {{ {step}: $.doc, {step}_id: $.id }} }}");
    let large = || reply(200, format!(r#"{{"id":1,"doc":"{}"}}"#, "x".repeat(600_000)));
    let mut run = Run::new(&[&saving("a"), &saving("b"), "ship"], "{}");

    assert_eq!(run.answer(large()).answer(large()).stop(), Some(Stop::PayloadFull(vec![Path::member("b")])));
    run.fix(r#"{"b":"too large"}"#).unwrap();

    assert_eq!((run.finish(), run.targets()), (Status::Completed, vec!["/a", "/b", "/ship"]));
    assert!(run.bodies()[2].ends_with(r#""b_id":1,"b":"too large"}"#));
}

#[test]
fn a_fix_can_give_null_to_a_value_that_a_body_names_and_removes_any_other() {
    let mut run = Run::new(&["pay, run: { call: POST shop/pay, body: { coupon: $.cart.coupon } }"], r#"{"note":1}"#);
    run.wake().fix(r#"{"cart":{"coupon":null},"note":null}"#).unwrap();

    assert_eq!((run.finish(), run.bodies()), (Status::Completed, vec![r#"{"coupon":null}"#]));
    assert_eq!(run.workflow.payload.current().as_str(), r#"{"cart":{"coupon":null}}"#);
}

#[test]
fn a_finished_step_still_shows_what_it_sent_after_a_fix() {
    let pay = "pay, run: { call: POST shop/pay, body: { amount: $.total } }";
    let mut run = Run::new(&[pay, "ship, on_refusal: fix"], r#"{"total":12000,"zip":0}"#);
    run.answer(status(200)).answer(status(422)).fix(r#"{"total":60000,"zip":1}"#).unwrap();
    run.finish();

    let used = run.workflow.situation(&Default::default()).used;

    let changes = serde_json::to_string(&used.iter().map(|used| &used.changes).collect::<Vec<_>>()).unwrap();
    assert_eq!(changes, r#"[[{"path":"total","before":"12000","after":"60000"}],[]]"#);
    assert_eq!(used[0].paths, [Path::member("total")]);
}
