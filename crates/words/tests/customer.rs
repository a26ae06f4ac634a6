//! The customer's text, in both languages.

#![allow(clippy::unwrap_used)]

use model::{
    flow::Flow,
    ids::WorkflowId,
    json::Json,
    machine::{self, Input, Reply, Response, Rules, World},
    time::{Span, Time},
    view::Surroundings,
};
use sagadesk_words::Language;

const FLOW: &str = "
name: order_saga
title: { en: Order, ko: 주문 }
steps:
  - { name: pay, run: { call: POST s/pay, save: { payment_id: $.id } }, undo: none, says: { done: { en: Charged., ko: 결제되었습니다. } } }
  - { name: erp, run: POST s/erp }
";

#[test]
fn a_stuck_order_gives_a_neutral_sentence_and_only_what_the_flow_wrote() {
    let flow = Flow::check(FLOW.as_bytes(), None).unwrap().flow.into();
    let world = World {
        now: Time::default(),
        keys_last: &|_| Span::seconds(60),
        replies: model::flow::NO_SERVICE_RULES,
        rules: Rules::CURRENT,
    };
    let started = machine::start(WorkflowId(Default::default()), flow, "1042", Json::empty_object(), "shop", world);
    let without_id = Input::Response(Response::Reply(Reply { status: 200, body: "{}".into(), ..Reply::default() }));
    let stuck = started.then(Input::Due, world).unwrap().then(without_id, world).unwrap().workflow;
    let situation = stuck.situation(&Surroundings::default());

    assert_eq!(
        Language::English.for_customer(&situation, "1042"),
        "Order 1042: It is taking longer than usual.\nCharged."
    );
    assert_eq!(
        Language::Korean.for_customer(&situation, "1042"),
        "주문 1042: 처리가 평소보다 늦어지고 있습니다.\n결제되었습니다."
    );
}
