//! What the plain answer says in the states where it is easiest to say too much.

use sagadesk_model::{
    action::Action,
    view::{Situation, Standing, StepState, Surroundings},
};

use crate::run::{Run, marked_final, reply, status, timed_out};

const PAY: &str = "pay, says: { pending: Not charged., done: Charged., undone: Refunded., cleared: Any charge was reversed., \
    refused: The card is reported stolen. }";
const RESERVE: &str =
    "reserve, on_refusal: fix, says: { refused: 'Waiting for {n:,}.', refused_for_customer: Waiting. }";

fn situation(run: &Run) -> Situation {
    run.workflow.situation(&Surroundings { now: run.now, ..Surroundings::default() })
}

fn told(run: &Run) -> (Standing, Vec<String>) {
    let situation = situation(run);
    let (standing, sentences) = situation.for_customer();
    (standing, sentences.iter().map(|text| text.in_language("en").to_owned()).collect())
}

#[test]
fn a_charge_that_was_only_in_doubt_is_not_said_to_be_refunded() {
    let mut run = Run::new(&[PAY], "{}");
    run.answer(status(503)).answer(status(402)).finish();
    assert_eq!(told(&run), (Standing::Undone, vec!["Any charge was reversed.".to_owned()]));
    assert_eq!(situation(&run).refusal, None);
}

#[test]
fn the_reason_for_a_refusal_is_for_staff() {
    let mut run = Run::new(&[PAY], "{}");
    run.answer(marked_final(402));
    assert_eq!(situation(&run).refusal.unwrap().in_language("en"), "The card is reported stolen.");
    assert_eq!(told(&run), (Standing::Undone, vec!["Not charged.".to_owned()]));
}

#[test]
fn a_wait_for_stock_is_past_once_the_order_is_cancelled_and_a_refund_that_timed_out_is_in_doubt() {
    let mut run = Run::new(&[PAY, RESERVE], "{}");
    run.answer(status(200)).answer(reply(409, r#"{"n":1890000}"#));
    assert_eq!(situation(&run).refusal.unwrap().in_language("en"), "Waiting for 1,890,000.");
    assert_eq!(told(&run), (Standing::Delayed, vec!["Waiting.".to_owned(), "Charged.".to_owned()]));

    run.act(Action::Compensate).answer(timed_out());

    assert_eq!((situation(&run).refusal, situation(&run).facts[0].state), (None, StepState::Undoing));
    assert_eq!(told(&run), (Standing::Undoing, Vec::new()));
}

#[test]
fn of_an_order_closed_by_hand_the_customer_is_told_no_fact() {
    let mut run = Run::new(&[PAY, RESERVE], "{}");
    run.answer(status(200)).answer(status(409)).act(Action::Pause).act(Action::Resolve);
    assert_eq!(told(&run), (Standing::ClosedByHand, Vec::new()));
}
