//! Any condition can be put into words.

use sagadesk_words::Language;

#[test]
fn a_condition_reads_as_a_sentence_in_each_language() {
    let cases = [
        (r#"{"$.method": "card"}"#, "method is card", "method = card"),
        (
            r#"{"$.code": ["A", "B"], "status": 400}"#,
            "code is A or B and the HTTP status is 400",
            "code = A 또는 B, 그리고 HTTP 상태 = 400",
        ),
        (
            r#"{"$.total": {"above": 100}, "any": [{"$.a": {"present": false}}, {"$.b": {"not": ""}, "$.c": null}]}"#,
            r#"total is above 100 and (a is absent, or (b is not "" and c is null))"#,
            r#"total > 100, 그리고 (a 없음, 또는 (b ≠ "", 그리고 c = null))"#,
        ),
    ];
    for (condition, english, korean) in cases {
        let condition = serde_json::from_str(condition).unwrap();
        assert_eq!(Language::English.condition(&condition), english);
        assert_eq!(Language::Korean.condition(&condition), korean);
    }
}
