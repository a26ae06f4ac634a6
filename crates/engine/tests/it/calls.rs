//! What a service receives, and what is made of its replies.

use std::time::Duration;

use coordinator::Start;
use model::{
    access::Role,
    machine::{Fault, Stop},
    status::Status,
    view::WorkflowView,
};

use crate::harness::{Answer, Gate, Rig, caller, flow, order};

#[tokio::test]
async fn a_call_carries_its_names_and_the_configured_headers() {
    let config = "services: { shop: { url: SERVICE/v2/, headers: { Authorization: Bearer abc } } }";
    let step = "pay, run: { call: 'PUT shop/pay/{id}?n={id}', headers: { X-Order: $.id } }";
    let rig = Rig::with_config(config, &flow(&[step])).await;

    let view = rig.until(rig.start("1001", r#"{"id":"../7 #"}"#).await, Status::Completed).await;

    assert_eq!(rig.service.paths(), ["/v2/pay/..%2F7%20%23?n=..%2F7%20%23"]);
    let call = &rig.service.calls(&rig.service.paths()[0])[0];
    let names = ["authorization", "x-order", "content-type", "sagadesk-step", "sagadesk-workflow"];
    let id = view.id.to_string();
    assert_eq!(names.map(|name| call.header(name)), ["Bearer abc", "../7 #", "application/json", "pay", &id]);
    assert_eq!(call.key(), view.situation.unwrap().calls[0].key.unwrap().to_string());
    assert!(!call.headers.contains_key("sagadesk-forward-key"));
}

#[tokio::test]
async fn the_callers_trace_reaches_every_call_and_a_malformed_one_is_replaced() {
    let rig = Rig::new(&flow(&["a", "b"])).await;
    rig.service.on("/b", [Answer::status(503), Answer::ok()]);
    let trace = "00-4bf92f3577b34da6a3ce929d0e0e4736";
    let started = async |key: &str, traceparent: String| {
        let start = Start { traceparent: Some(traceparent), ..order(key, "{}") };
        rig.until(rig.engine.starter.start(&caller(Role::Service), start).await.unwrap().workflow.id, Status::Completed)
            .await
            .id
    };

    started("1", format!("{trace}-00f067aa0ba902b7-00")).await;
    let calls = [rig.service.calls("/a"), rig.service.calls("/b")].concat();
    let sent: Vec<&str> = calls.iter().map(|call| call.header("traceparent")).collect();
    assert!(sent.iter().all(|sent| sent.starts_with(trace) && sent.ends_with("-00") && sent.len() == 55), "{sent:?}");
    assert!(sent[0] != sent[1] && sent[1] == sent[2]);

    for malformed in ["-0000000000000000-01", "-00f067aa0ba902b7-01-more", ""] {
        let id = started(&format!("key{malformed}"), format!("{trace}{malformed}")).await;
        let call = rig.service.calls("/a").pop().unwrap();
        assert!(call.header("traceparent").starts_with(&format!("00-{}-", id.0.simple())), "{call:?}");
    }
}

#[tokio::test]
async fn replies_with_nul_or_broken_text_are_recorded_and_the_workflows_go_on() {
    let saving = "a, run: { call: POST shop/a, save: { note: $.note, text: $.lone } }";
    let rig = Rig::new(&format!("search: [note]\n{}", flow(&[saving, "b"]))).await;
    rig.service.on("/a", [Answer::ok().body(r#"{"note":"a\u0000b","lone":"\ud800"}"#)]);
    rig.service.on("/b", [Answer::status(500).body(b"no\0\xff"), Answer::ok().body(b"\0\xff")]);

    let (one, other) = tokio::join!(rig.start("1", "{}"), rig.start("2", "{}"));
    let views = [rig.until(one, Status::Completed).await, rig.until(other, Status::Completed).await];

    let errors: Vec<_> = views.iter().filter_map(|view| view.steps[1].last_error.as_deref()).collect();
    assert_eq!(errors, ["500 no\u{fffd}\u{fffd}"]);
    assert!(rig.service.calls("/b").iter().all(|call| call.body == r#"{"note":"a\u0000b","text":"\ud800"}"#));
}

#[tokio::test]
async fn a_charge_that_timed_out_keeps_its_key_through_a_gateways_refusal() {
    let rig = Rig::new(&flow(&["pay, on_refusal: fix, timeout: 2s"])).await;
    rig.service.on("/pay", [Answer::never(), Answer::status(400), Answer::status(400), Answer::ok()]);

    let view = rig.until(rig.start("1001", r#"{ "total": 5.0 }"#).await, Status::Completed).await;

    assert_eq!(view.timeline[1].detail.failure.as_ref().unwrap().fault, Some(Fault::TimedOut));
    let calls = rig.service.calls("/pay");
    assert_eq!(calls.len(), 4);
    assert!(calls.iter().all(|call| call.headers == calls[0].headers && call.body == r#"{ "total": 5.0 }"#));
}

#[tokio::test]
async fn a_final_refusal_lifts_the_doubt() {
    let rig = Rig::new(&flow(&["pay"])).await;
    rig.service.on("/pay", [Answer::status(500), Answer::status(409).header("Sagadesk-Final", "true")]);

    rig.until(rig.start("1001", "{}").await, Status::Compensated).await;

    assert_eq!(rig.service.paths(), ["/pay", "/pay"]);
}

#[tokio::test]
async fn retry_after_is_honoured_in_seconds_and_as_a_date() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let date = rig.engine.desk.clock.now() + Duration::from_secs(1800);
    let later = |when: &str| Answer::status(429).header("Retry-After", when);
    rig.service.on("/pay", [later("1"), later(&date.format("%a, %d %b %Y %T GMT").to_string())]);
    let next_try = |view: &WorkflowView| view.situation.as_ref().unwrap().next_try_at;

    let id = rig.start("1001", "{}").await;
    let view = rig.until_view(id, |view| view.steps[0].tries == 2 && next_try(view).is_some()).await;

    let calls = rig.service.calls("/pay");
    // Times are kept in whole milliseconds.
    assert!(calls[1].at - calls[0].at >= Duration::from_millis(995));
    assert!(next_try(&view).unwrap() >= date - Duration::from_secs(1));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let rig = Rig::new(&flow(&["pay"])).await;
    rig.service.on("/pay", [Answer::status(307).header("Location", "/elsewhere"), Answer::ok()]);

    rig.until(rig.start("1001", "{}").await, Status::Completed).await;

    assert_eq!(rig.service.paths(), ["/pay", "/pay"]);
}

#[tokio::test]
async fn a_service_that_is_down_leaves_no_doubt_and_its_password_stays_out_of_the_error() {
    // Bound but not listening, so the port refuses connections and nothing else can take it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let config = format!("services: {{ shop: {{ url: 'http://kim:hunter2@{}' }} }}", closed.local_addr().unwrap());
    let rig = Rig::with_config(&config, &flow(&["pay"])).await;

    let view = rig.until(rig.start("1001", "{}").await, Status::Blocked).await;

    assert!(view.steps[0].last_error.as_ref().unwrap().starts_with("no connection: "));
    assert!(!format!("{view:?}").contains("hunter2"));
    assert!(!view.situation.unwrap().calls[0].in_doubt);
}

#[tokio::test]
async fn a_reply_is_taken_up_to_its_limit_and_no_further() {
    let steps = ["a", "b"].map(|name| format!("{name}, run: {{ call: POST shop/{name}, save: {{ id: $.id }} }}"));
    let rig = Rig::new(&flow(&steps.each_ref().map(String::as_str))).await;
    let sized = |bytes: usize| Answer::ok().body(format!(r#"{{"id":1,"a":"{}"}}"#, "x".repeat(bytes - 15)));
    rig.service.on("/a", [sized(1 << 20)]);
    rig.service.on("/b", [sized((1 << 20) + 1)]);

    let view = rig.until(rig.start("1001", "{}").await, Status::Stuck).await;

    assert_eq!((view.step.as_deref(), view.situation.unwrap().stop), (Some("b"), Some(Stop::ReplyTooLarge)));
}

#[tokio::test]
async fn automatic_retries_count_tries_and_leave_the_revision_and_the_timeline_alone() {
    let (rig, restock) = (Rig::new(&flow(&["pay", "reserve, on_refusal: fix"])).await, Gate::default());
    let short = |left: u8| Answer::status(409).body(format!("{left} left"));
    rig.service.on("/reserve", [short(1), short(2), short(3), Answer::ok().behind(&restock)]);

    let first = rig.until(rig.start("1001", "{}").await, Status::Blocked).await;
    let later = rig.until_view(first.id, |view| view.steps[1].tries == 4).await;

    assert_eq!((later.revision, &later.timeline), (first.revision, &first.timeline));
    assert_eq!(later.steps[1].last_error.as_deref(), Some("409 3 left"));
    restock.open();
    rig.until(first.id, Status::Completed).await;
    assert_eq!(rig.service.calls("/pay").len(), 1);
}

#[tokio::test]
async fn tracestate_follows_a_valid_parent_and_a_new_trace_is_not_marked_as_sampled() {
    let rig = Rig::new(&flow(&["a"])).await;
    rig.service.on("/a", [Answer::status(503), Answer::ok()]);
    let parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-ff";
    let long = format!("a=1, long={} ,b=2", "x".repeat(600));
    for (key, traceparent, state, expected) in [
        ("1", Some(parent.to_owned()), "a=1,b=2", ("03", Some("a=1,b=2"))),
        ("2", Some(parent.to_owned()), &long, ("03", Some("a=1,b=2"))),
        ("3", Some(parent.to_uppercase()), "a=1", ("00", None)),
        ("4", None, "a=1", ("00", None)),
    ] {
        let start = Start { traceparent, tracestate: Some(state.to_owned()), ..order(key, "{}") };
        rig.until(
            rig.engine.starter.start(&caller(Role::Service), start).await.unwrap().workflow.id,
            Status::Completed,
        )
        .await;

        let call = rig.service.calls("/a").pop().unwrap();
        let state = call.headers.get("tracestate").map(|state| state.to_str().unwrap());
        assert_eq!((&call.header("traceparent")[53..], state), expected, "{key}");
    }
}
