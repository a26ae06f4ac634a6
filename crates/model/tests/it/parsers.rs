//! Properties of the parsers that are our own, on text that is nearly right.

use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use sagadesk_model::{
    flow::{Endpoint, Flow},
    json::{Json, Path},
    search,
    time::Span,
};
use serde_json::json;

const FLOW: &str = r#"name: order
title: { en: Order, ko: 주문 }
search: [id, "items[0].sku"]
steps:
  - name: pay
    when: $.due
    try: { call: "POST shop/holds/{id}", body: { amount: $.total }, save: { hold: $.id }, headers: { X-Id: $.id } }
    confirm: { emit: paid }
    cancel: POST shop/release
    hold_for: 7d
    retry: &quick { first: 1s, max: 1m }
  - { name: ship, run: POST shop/ship, retry: *quick, refused: [404], says: { done: "Sent to {city}." } }
  - name: picked
    wait: { for: picked, within: 2d }
"#;

/// Up to four runs of characters replaced by a few that mean something to some parser.
fn damaged(sound: &'static str) -> impl Strategy<Value = String> {
    let change = (any::<prop::sample::Index>(), 0..4_usize, r#"[-{}\[\]"'$.:,*&!#%?/\\ \t\r\n\x00a9가\u{feff}]{0,3}"#);
    prop::collection::vec(change, 0..4).prop_map(move |changes| {
        let mut text: Vec<char> = sound.chars().collect();
        for (place, length, new) in changes {
            let from = place.index(text.len() + 1);
            text.splice(from..(from + length).min(text.len()), new.chars());
        }
        text.into_iter().collect()
    })
}

#[test]
fn the_flow_is_sound_before_it_is_damaged() {
    assert_eq!(Flow::check(FLOW.as_bytes(), Some(&["shop"])).unwrap().flow.steps.len(), 3);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn a_flow_can_be_stored_and_read_back_or_its_fault_has_a_line(text in damaged(FLOW)) {
        match Flow::check(text.as_bytes(), Some(&["shop"])) {
            Ok(checked) => prop_assert_eq!(Flow::from_content(&checked.content).unwrap().steps.len(), checked.flow.steps.len()),
            Err(findings) => {
                let lines = 1..=text.split(['\n', '\r']).count() as u64 + 1;
                prop_assert!(!findings.is_empty() && findings.iter().all(|finding| lines.contains(&finding.line)), "{findings:?}");
            }
        }
    }

    #[test]
    fn a_call_reads_back_as_it_is_shown(text in damaged("post shop/orders/{items[0].id}/x?y={total}")) {
        if let Ok(shown) = text.parse::<Endpoint>().map(|endpoint| endpoint.to_string()) {
            prop_assert_eq!(shown.parse::<Endpoint>().map(|endpoint| endpoint.to_string()), Ok(shown));
        }
    }

    #[test]
    fn a_value_stays_in_its_segment(value in prop_oneof![".*", "[./%2eE?#\\\\]{0,4}"]) {
        let endpoint: Endpoint = "POST shop/a/{value}/b".parse().unwrap();
        match endpoint.fill(&Json::of(&json!({ "value": value }))) {
            Ok(target) => {
                let segments: Vec<_> = target.split(['/', '?', '#', '\\']).map(|it| percent_decode_str(it).decode_utf8_lossy()).collect();
                prop_assert_eq!(segments, ["", "a", &value, "b"]);
            }
            Err(_) => prop_assert!(["", ".", ".."].contains(&&*value)),
        }
    }

    #[test]
    fn a_path_reads_back_as_it_is_shown(text in damaged(r#"$.items[10]["first name"].sku"#)) {
        if let Ok(path) = text.parse::<Path>() {
            prop_assert_eq!(path.to_string().parse(), Ok(path));
        }
    }

    #[test]
    fn a_time_reads_back_as_it_is_shown(text in damaged("40d 1h 30 min 500ms")) {
        if let Ok(span) = text.parse::<Span>() {
            prop_assert_eq!(span.to_string().parse(), Ok(span));
        }
    }

    #[test]
    fn json_is_taken_apart_as_serde_does(text in damaged(r#"{ "a" : [1, {"b": "}\""}], "\u0063": {"d": null}, "e": -1.5e3 }"#)) {
        if let Ok(serde_json::Value::Object(members)) = serde_json::from_str(&text) {
            let json = Json::parse(&text).unwrap();
            prop_assert_eq!(json.object().unwrap().iter().len(), members.len());
            for (name, value) in members {
                let found = json.at(&Path::member(&name)).unwrap();
                prop_assert_eq!(serde_json::from_str::<serde_json::Value>(found.as_str()).unwrap(), value);
            }
        }
    }

    #[test]
    fn a_search_term_can_be_stored_and_ignores_the_space_around_it(text in ".*") {
        let term = search::term(&text);
        prop_assert!(!term.contains('\0') && term.chars().count() <= 200);
        prop_assert_eq!(search::term(&format!(" {text}\t")), term);
    }
}
