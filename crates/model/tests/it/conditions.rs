//! Conditions, and the text that holds values.

use sagadesk_model::{
    action::{Action, ActionRequest},
    flow::{Condition, Flow},
    machine::Stop,
    status::Status,
};

use crate::run::{Run, json, status};

fn holds(condition: &str, payload: &str) -> Option<bool> {
    serde_json::from_str::<Condition>(condition).unwrap().holds_for(&json(payload)).ok()
}

#[test]
fn conditions_are_exact_and_say_when_they_cannot_tell() {
    let above = r#"{"$.n": {"above": 9007199254740992}}"#;
    let cases = [
        (r#"{"$.a": "card", "$.b": [1, 2]}"#, r#"{"a": "card", "b": 2.0}"#, Some(true)),
        (r#"{"$.a": "card", "$.b": [1, 2]}"#, r#"{"a": "card", "b": "2"}"#, Some(false)),
        (r#"{"$.a": "card"}"#, r#"{"a": "Card"}"#, Some(false)),
        (r#"{"$.a": {"not": ["x", "y"]}}"#, "{}", Some(true)),
        (r#"{"$.a": {"present": true}}"#, r#"{"a": null}"#, Some(false)),
        (r#"{"$.a": "12345678901234567890123"}"#, r#"{"a": 12345678901234567890123}"#, Some(true)),
        (r#"{"$.a": "12345678901234567890123"}"#, r#"{"a": 12345678901234567890124}"#, Some(false)),
        (above, r#"{"n": 9007199254740993}"#, Some(true)),
        (above, r#"{"n": 9007199254740992.000}"#, Some(false)),
        (above, r#"{"n": "1e400"}"#, Some(true)),
        (above, "{}", Some(false)),
        (above, r#"{"n": "1,000"}"#, None),
        (r#"{"$.n": {"above": -1.5, "below": 0}}"#, r#"{"n": -0.25}"#, Some(true)),
        (r#"{"$.n": {"below": 0}}"#, r#"{"n": -0}"#, Some(false)),
        (r#"{"any": [{"$.n": {"above": 1}}, {"$.b": 2}]}"#, r#"{"n": [], "b": 2}"#, Some(true)),
        (r#"{"any": [{"$.n": {"above": 1}}, {"$.b": 2}]}"#, r#"{"n": [], "b": 3}"#, None),
    ];
    for (condition, payload, expected) in cases {
        assert_eq!(holds(condition, payload), expected, "{condition} of {payload}");
    }
}

#[test]
fn a_bad_setting_gets_its_line_and_a_remedy() {
    let cases = [
        ("when: { method: card }", "$.method"),
        ("when: { $.n: { abve: 1 } }", "Did you mean \"above\"?"),
        ("when: { $.n: { above: '1,000' } }", "no commas"),
        ("when: { $.n: 1.5e30 }", "quotes"),
        ("when: { status: 200 }", "$.status"),
        ("when: { $.n: '> 100' }", "above: 100"),
        ("when: { $.a: $.b }", "fixed value"),
        ("check: { call: GET a/b, replies: [{ then: done }, { then: stuck }] }", "Move it last"),
        ("when: {}", "such as"),
        ("approval: yes", "true or false"),
        ("check: { call: GET a/b, replies: [{ if: { status: DONE }, then: done }] }", "$.status"),
        ("check: { call: GET a/b, replies: [{ then: refuse }] }", "Did you mean \"refused\"?"),
        ("check: { call: GET a/b, replies: [{ then: pending }] }", "pending: { poll"),
        ("check: { call: GET a/b, pending: { within: 1h } }", "`poll` or a `signal`"),
        ("check: { call: GET a/b, pending: { signal: s } }", "within: 1h"),
        ("check: { call: GET a/b, pending: { poll: GET b/c, within: 1h } }", "not a declared service"),
        ("check: { call: GET a/b, emit: c }", "HTTP call or a message"),
        ("undo: { emit: c, save: { a: $.a } }", "pending: { signal"),
    ];
    for (line, remedy) in cases {
        let file = format!("name: order\nsteps:\n  - name: pay\n    run: POST a/b\n    {line}\n");
        let found = Flow::check(file.as_bytes(), Some(&["a"])).unwrap_err().remove(0);
        assert!(found.line == 5 && found.message.contains(remedy), "{line}: {found:?}");
    }
}

#[test]
fn a_condition_chooses_the_steps_and_one_that_cannot_be_told_stops_them() {
    let steps = ["card, when: { $.method: card }", "review, when: { $.total: { above: 100 } }"];
    let mut run = Run::new(&steps, r#"{"method": "points", "total": 101}"#);
    assert_eq!((run.finish(), run.targets()), (Status::Completed, vec!["/review"]));

    let run = Run::new(&steps, r#"{"total": "a lot"}"#);
    assert_eq!(run.stop(), Some(Stop::Condition("total".parse().unwrap())));
}

#[test]
fn no_fix_gets_an_order_past_the_condition_of_an_approval() {
    let needs_approval = |total: u32, patch: &str| {
        let steps = ["stock, on_refusal: fix", "pay, approval: { $.total: { above: 100 } }"];
        let mut run = Run::new(&steps, &format!(r#"{{"total": {total}}}"#));
        let before = run.answer(status(422)).workflow.clone();
        let request = ActionRequest { patch: Some(json(patch)), ..run.asking(Action::Retry) };
        run.request(request.clone()).unwrap();
        before.needs_approval_for(&request, &run.workflow)
    };
    assert!(!needs_approval(50, r#"{"total": 60}"#));
    assert!(needs_approval(50, r#"{"total": 500}"#));
    assert!(needs_approval(500, r#"{"total": 50}"#));
    assert!(needs_approval(50, r#"{"total": "much"}"#));
}

#[test]
fn text_takes_values_once_and_a_body_that_is_only_text_stays_an_object() {
    let mail = r#"mail, run: { call: POST shop/mail, headers: { X-Note: { text: "No. {id}" } },
        body: { subject: { text: "{{{name}} {id} {}" }, plain: { text: Hello } } }"#;
    let chat = r#"chat, run: { call: POST shop/chat, body: { text: "Order {id}" } }"#;
    let mut run = Run::new(&[mail, chat], r#"{"id": 12345678901234567890123, "name": "{id}\""}"#);
    run.finish();
    let subject = r#"{"plain":{"text":"Hello"},"subject":"{{id}\"} 12345678901234567890123 {}"}"#;
    assert_eq!(run.bodies(), [subject, r#"{"text":"Order {id}"}"#]);
    assert_eq!(run.sent[0].headers[0].1, "No. 12345678901234567890123");

    let mut run = Run::new(&[mail], r#"{"name": "Kim"}"#);
    assert_eq!(run.wake().stop(), Some(Stop::Needs(vec!["id".parse().unwrap()])));
}
