//! Flow files as people write them.

use sagadesk_model::flow::{Checked, Flow, OnDeadline, OnRefusal};

const FLOW: &str = "name: order\nsteps:\n  - name: pay\n    run: POST shop/pay\n    fix_within: 5m\n";

#[track_caller]
fn checked(file: &str) -> Checked {
    Flow::check(file.as_bytes(), Some(&["shop"])).unwrap()
}

#[test]
fn layout_comments_and_format_are_not_content() {
    let json = r#"{"steps": [{"fix_within": "5m", "run": "POST shop\/pay", "name": "pay"}], "name": "order"}"#;
    let files = [
        format!("\u{feff}{FLOW}"),
        FLOW.replace('\n', "\r\n"),
        format!("# 주문\n---\n{FLOW}\n\n"),
        json.to_owned(),
        format!("\u{feff}{}", json.replace(", ", ",\r\n\t")),
    ];
    for file in files {
        assert_eq!(checked(&file).content, checked(FLOW).content, "{file}");
    }
    assert_ne!(checked(&FLOW.replace("5m", "6m")).content, checked(FLOW).content);
}

#[test]
fn a_json_flow_may_escape_characters_as_surrogate_pairs() {
    let file = r#"{"name": "order", "title": "\ud83d\udce6", "steps": [{"name": "a", "run": "GET shop/a"}]}"#;
    assert_eq!(checked(file).flow.title().in_language("en"), "📦");
}

#[test]
fn times_and_methods_are_read_as_people_type_them() {
    for time in ["5 min", "5min", "5 Minutes", "300s", "4m 60s"] {
        assert_eq!(checked(&FLOW.replace("5m", time)).flow.steps[0].fix_within.duration().as_secs(), 300);
    }
    let flow = checked(&FLOW.replace("POST ", "post   ")).flow;
    assert_eq!(flow.steps[0].run.as_ref().unwrap().target.to_string(), "POST shop/pay");
}

#[test]
fn what_is_left_out_has_its_default() {
    let flow = checked("name: order\nsteps: [{ name: pay, run: POST shop/pay }]").flow;
    let step = &flow.steps[0];
    let times =
        [flow.escalate_after, step.timeout, step.retry.first, step.retry.max, step.fix_within, step.undo_within];
    assert_eq!(times.map(|time| time.to_string()), ["5m", "10s", "1s", "1m", "1h", "5m"]);
    assert_eq!((step.on_refusal, step.on_deadline), (OnRefusal::Undo, OnDeadline::Stuck));
    assert_eq!(step.title().in_language("ko"), "pay");
}

#[test]
fn steps_may_share_settings_by_an_alias() {
    let file = format!("{FLOW}    retry: &slow {{ first: 9s }}\n  - {{ name: b, run: GET shop/b, retry: *slow }}");
    assert_eq!(checked(&file).flow.steps[1].retry.first.to_string(), "9s");
}

#[test]
fn an_undo_that_needs_its_own_steps_reply_gets_a_warning() {
    let refund = format!("{FLOW}    undo: POST shop/refund/{{id}}\n");
    let saving = refund.replace("POST shop/pay", "{ call: POST shop/pay, save: { id: $.id } }");
    let warnings = checked(&saving).warnings;
    assert!(warnings[0].line == 6 && warnings[0].message.contains("which comes from its own reply"), "{warnings:?}");
    assert_eq!(checked(&refund).warnings, []);
}

#[test]
fn whatever_depth_passes_the_check_can_be_read_back() {
    let nested = |levels: usize| {
        let call = format!("{{ call: POST shop/pay, body: {}{} }}", "[".repeat(levels), "]".repeat(levels));
        Flow::check(FLOW.replace("POST shop/pay", &call).as_bytes(), None)
    };
    let deepest = (1..300).map_while(|levels| nested(levels).ok()).last().unwrap();
    assert_eq!(Flow::from_content(&deepest.content).unwrap().name, "order");
}

#[test]
fn the_examples_in_the_reference_are_valid() {
    let reference = [include_str!("../../../../docs/flows.md"), include_str!("../../../../docs/branches.md")].concat();
    let examples = reference.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let flows: Vec<&str> = examples.filter(|example| example.starts_with("name:")).collect();
    assert!(!flows.is_empty());
    for flow in flows {
        assert_eq!(Flow::check(flow.as_bytes(), None).unwrap().warnings, []);
    }
}
