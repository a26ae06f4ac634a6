//! Putting payload values into a call.

use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use sagadesk_model::{flow::Endpoint, json::Json, machine::Stop, status::Status};

use crate::run::{Run, json};

fn filled(call: &str, value: &str) -> Option<String> {
    call.parse::<Endpoint>().unwrap().fill(&json(&format!(r#"{{"id":{value}}}"#))).ok()
}

#[test]
fn a_value_in_a_path_is_percent_encoded() {
    let encoded = [
        (r#""2026/12#7""#, "2026%2F12%237"),
        (r#""../admin?x=1""#, "..%2Fadmin%3Fx%3D1"),
        (r#""%2e%2e""#, "%252e%252e"),
        (r#""a\\b\r\n""#, "a%5Cb%0D%0A"),
        (r#""주""#, "%EC%A3%BC"),
        ("9007199254740993", "9007199254740993"),
    ];
    for (value, segment) in encoded {
        assert_eq!(filled("POST shop/orders/{id}/pay", value), Some(format!("/orders/{segment}/pay")));
    }
    assert_eq!(filled("GET shop/find?q={id}", r#""a&b=c""#).unwrap(), "/find?q=a%26b%3Dc");
}

#[test]
fn a_value_that_would_leave_its_segment_is_not_sent() {
    for value in [r#""""#, r#"".""#, r#""..""#, "null", "[1]", "{}"] {
        assert_eq!(filled("POST shop/orders/{id}/pay", value), None, "{value}");
    }
}

proptest! {
    #[test]
    fn any_text_arrives_whole_in_one_segment(text in "[./%\\\\?#2e \0가]{3,8}") {
        let target = filled("POST shop/{id}", Json::of(&text).as_str()).unwrap();
        prop_assert!(!target[1..].contains(['/', '\\', '?', '#', ' ']));
        prop_assert_eq!(percent_decode_str(&target[1..]).decode_utf8().unwrap(), text);
    }
}

#[test]
fn a_body_and_headers_mix_literals_and_payload_values() {
    let body = "{ sum: $.total, skus: ['$.items[0].sku', 7], price: $5, raw: $$.total, zip: 01234, country: no }";
    let step = format!("pay, run: {{ call: PUT shop/pay, body: {body}, headers: {{ X-Sum: $.total }} }}");
    let mut run = Run::new(&[&step], r#"{"total":1.10,"items":[{"sku":"A"}]}"#);
    let sent = r#"{"country":"no","price":"$5","raw":"$.total","skus":["A",7],"sum":1.10,"zip":"01234"}"#;
    assert_eq!(run.wake().bodies(), [sent]);
    assert_eq!(run.sent[0].headers, [("X-Sum".to_owned(), "1.10".to_owned())]);
}

#[test]
fn a_get_has_no_body() {
    assert!(Run::new(&["look, run: GET shop/look"], r#"{"a":1}"#).wake().sent[0].body.is_none());
}

#[test]
fn a_call_that_cannot_be_built_is_stuck_naming_each_value_until_a_fix_supplies_them() {
    let step = "pay, run: { call: 'POST shop/{id}', body: { sum: $.total }, headers: { X-Note: $.note } }";
    let mut run = Run::new(&[step], r#"{"note":"a\r\nX-Admin: 1"}"#);
    let needed = ["id", "note", "total"].map(|name| name.parse().unwrap());
    assert_eq!(run.wake().stop(), Some(Stop::Needs(needed.to_vec())));
    assert_eq!(run.fix(r#"{"id":1}"#).unwrap_err().subject, "note, total");

    run.fix(r#"{"id":1,"note":"a","total":5}"#).unwrap();

    assert_eq!((run.finish(), run.targets()), (Status::Completed, vec!["/1"]));
}
