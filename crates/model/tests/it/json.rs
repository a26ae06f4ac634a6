//! JSON that keeps its bytes.

use proptest::prelude::*;
use sagadesk_model::json::{FieldKind, Json, Path, Segment};
use serde_json::Value;

use crate::run::json;

#[test]
fn a_patch_keeps_the_bytes_of_what_it_does_not_touch() {
    let awkward =
        r#""id":9007199254740993,"rate":0.12345678901234567891,"big":1e999,"nul":"a\u0000b","\ud800":"\udc00""#;
    let patched =
        json(&format!(r#"{{{awkward},"in":{{{awkward},"zip":1}}}}"#)).patched(&json(r#"{"in":{"zip":2.50}}"#));
    assert_eq!(patched.as_str(), format!(r#"{{{awkward},"in":{{{awkward},"zip":2.50}}}}"#));
}

#[test]
fn a_patch_merges_objects_removes_nulls_and_replaces_the_rest() {
    let rows = [
        (r#"{"a":1,"b":2}"#, r#"{"a":null,"c":3}"#, r#"{"b":2,"c":3}"#),
        (r#"{"a":{"b":1,"c":2}}"#, r#"{"a":{"b":null}}"#, r#"{"a":{"c":2}}"#),
        (r#"{"a":[{"b":1},2]}"#, r#"{"a":[null]}"#, r#"{"a":[null]}"#),
        (r#"{"a":1,"e":null}"#, r#"{"a":{"b":{"c":null}}}"#, r#"{"a":{"b":{}},"e":null}"#),
        (r#"{"\u0061":1}"#, r#"{"a":2}"#, r#"{"a":2}"#),
        (r#"{"\ud800":1}"#, r#"{"\ud800":2}"#, r#"{"\ud800":2}"#),
    ];
    for (before, patch, after) in rows {
        assert_eq!(json(before).patched(&json(patch)).as_str(), after);
    }
}

#[test]
fn equality_ignores_spelling_and_sees_every_digit() {
    let same = [(r#"{"a":1,"b":[2]}"#, r#"{ "b": [2.0], "a": 10e-1 }"#), (r#""é""#, r#""\u00e9""#), ("-0", "0.0")];
    for (a, b) in same {
        assert_eq!(json(a), json(b));
    }
    let different = [
        ("9007199254740993", "9007199254740992"),
        ("0.12345678901234567891", "0.12345678901234567892"),
        ("10", "1"),
        ("-1", "1"),
        ("1", r#""1""#),
        ("[1,2]", "[2,1]"),
        ("{}", r#"{"a":null}"#),
        (r#""\ud800""#, r#""\ud801""#),
    ];
    for (a, b) in different {
        assert_ne!(json(a), json(b));
    }
}

#[test]
fn pretty_changes_only_the_space_between_values() {
    let pretty = json(r#"{"a" :[1.10,{ },[]],"b":"{, \"}: \\"}"#).pretty();
    assert_eq!(pretty, "{\n  \"a\": [\n    1.10,\n    {},\n    []\n  ],\n  \"b\": \"{, \\\"}: \\\\\"\n}");
}

#[test]
fn a_field_that_a_form_would_damage_is_read_only() {
    let fields = json(r#"{"n":9007199254740993,"t":"x","nul":"a\u0000","lone":"\ud800","none":null}"#).fields(10);
    use FieldKind::{Empty, Number, ReadOnly, Text};
    assert_eq!(fields.iter().map(|field| field.kind).collect::<Vec<_>>(), [Number, Text, ReadOnly, ReadOnly, Empty]);
    assert_eq!(fields[0].text, "9007199254740993");
}

#[test]
fn a_payload_is_refused_just_past_each_limit() {
    let nested = |levels: usize| json(&(r#"{"[":"#.repeat(levels) + "1" + &"}".repeat(levels)));
    let long = |bytes: usize| json(&format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8)));
    assert_eq!((nested(64).check_as_payload("It"), long(1 << 20).check_as_payload("It")), (Ok(()), Ok(())));
    assert_eq!(nested(65).check_as_payload("It").unwrap_err().subject, "64 levels of nesting");
    assert_eq!(long((1 << 20) + 1).check_as_payload("It").unwrap_err().subject, "1 MiB");
}

/// With no null, which a merge patch cannot set.
fn value() -> impl Strategy<Value = Value> {
    let text = "[a\"\\\\{}\\[\\],: \0가]{0,3}";
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text.prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 20, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((prop_oneof!["[ab]", text], inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn the_patch_between_two_documents_turns_one_into_the_other(before in value(), after in value()) {
        let patched = Json::of(&before).patched(&Json::of(&before).patch_to(&Json::of(&after)));
        prop_assert_eq!(serde_json::from_str::<Value>(patched.as_str()).unwrap(), after);
    }

    #[test]
    fn pretty_agrees_with_serde_and_is_the_same_value(value in value()) {
        let pretty = Json::of(&value).pretty();
        prop_assert_eq!(&pretty, &serde_json::to_string_pretty(&value).unwrap());
        prop_assert_eq!(json(&pretty), Json::of(&value));
    }

    #[test]
    fn a_path_reads_back_as_it_is_written(names in prop::collection::vec("[a0$.\"\\[\\] 가]{0,3}", 0..4)) {
        let path = names.into_iter().fold(Path::default(), |path, name| path.then(Segment::Name(name)));
        prop_assert_eq!(path.to_string().parse(), Ok(path));
    }
}
