//! Recognising a private value however it is written, and leaving all else whole.

use sagadesk_model::{
    access::{Caller, Role},
    json::Pattern,
    privacy::Mask,
    view::Header,
};
use serde_json::{Value, json};

use crate::run::Run;

const PAYLOAD: &str = r#"{"name":"Mina Park","phone":"+82 10-4821-7310","unit":"101","total":101000,"quantity":101,
    "to":[{"name":"김민아","street":"12 Rue Élysée"},{"name":"Li Na"}],"gift":"For Mina Park, from Joon","sku":"PARK-BENCH"}"#;

fn private() -> Vec<Pattern> {
    ["name", "phone", "unit", "to[*].name", "to[*].street"].map(|path| path.parse().unwrap()).into()
}

#[test]
fn a_value_is_hidden_whatever_its_case_separators_accents_or_escapes() {
    let (run, private) = (Run::new(&["ship"], PAYLOAD), private());
    let mask = Mask::new(&private, &run.workflow.payload);
    for (text, masked) in [
        ("Recipient MINA PARK (01048217310) is unknown", "Recipient •••• (••••) is unknown"),
        ("PARK, Mina; tel. 010.4821.7310", "••••, ••••; tel. ••••"),
        ("/to?n=mina+park&s=12%20Rue%20%C3%89lys%C3%A9e", "/to?n=••••&s=••••"),
        (r"Dear \uae40\ubbfc\uc544!", "Dear ••••!"),
        ("김 민 아님, 12 RUE ELYSEE", "••••님, ••••"),
        ("Mina&nbsp;Park&#44; ｍｉｎａ", "••••&#44; ••••"),
        ("Unit 101 owes 101000, or 101,000", "Unit •••• owes 101000, or 101,000"),
        ("The terminal is parked", "The terminal is parked"),
        ("cut at +82 10-48…", "cut at +••••…"),
        (r"cut at \uae40\ubb…", "cut at ••••…"),
        (r#"422 {"Phone":"0082/1048","note":"to LI NA","na…"#, r#"422 {"Phone":"••••","note":"to ••••"}…"#),
        (r#"{"Mina Park":1048217310}"#, r#"{"••••":"••••"}"#),
    ] {
        assert_eq!(mask.text(text), masked);
    }
}

#[test]
fn other_fields_of_the_payload_are_left_whole_but_for_copies() {
    let (run, private) = (Run::new(&["ship"], PAYLOAD), private());
    let header = Header { source: "sagadesk".into(), version: 1, key: "1042".into(), started_at: run.now };
    let view = run.workflow.view(&header, Vec::new(), &Caller::new("support-1", Role::Support));

    let masked = view.masked(Mask::new(&private, &run.workflow.payload), &["to[1].name".parse().unwrap()]).unwrap();

    let expected = json!({
        "name": "••••", "phone": "••••", "unit": "••••", "total": 101000, "quantity": 101,
        "to": [{ "name": "••••", "street": "••••" }, { "name": "Li Na" }], "gift": "For ••••, from Joon", "sku": "PARK-BENCH",
    });
    assert_eq!(serde_json::from_str::<Value>(masked.payload.as_str()).unwrap(), expected);
}

#[test]
fn a_member_that_nobody_has_declared_safe_is_masked() {
    let (run, private) = (Run::new(&["ship"], PAYLOAD), private());
    let view = json!({ "step": "park", "added_later": [{ "words": "Mina Park" }] });
    let masked = Mask::new(&private, &run.workflow.payload).whole(&view).unwrap();
    assert_eq!(masked, json!({ "step": "park", "added_later": [{ "words": "••••" }] }));
}

#[test]
fn a_pattern_with_a_mistake_is_refused() {
    for wrong in ["to[*]name", "to[*", "to[**]", "to.*"] {
        assert!(wrong.parse::<Pattern>().unwrap_err().contains("lines[*].sku"), "{wrong}");
    }
}

#[test]
fn a_name_of_two_letters_and_a_mailbox_are_hidden_and_common_words_are_not() {
    let payload = r#"{"name":"Wu","to":[{"name":"No"},{"name":"mina.park@example.com"}]}"#;
    let (run, private) = (Run::new(&["ship"], payload), private());
    let mask = Mask::new(&private, &run.workflow.payload);
    for (text, masked) in [
        ("cardholder WU, no funds in Wuhan", "cardholder ••••, no funds in Wuhan"),
        ("No address for No", "No address for ••••"),
        ("user mina.park is unknown", "user •••• is unknown"),
    ] {
        assert_eq!(mask.text(text), masked);
    }
}
