//! Equal faults have one cause, unlike ones do not, and no cause holds a customer's value.

use sagadesk_model::machine::Cause;

use crate::run::{Run, reply};

const PAYLOAD: &str = r#"{"name": "Mina Park", "이름": "김민아", "sku": "TEA_GREEN", "city": "São Paulo"}"#;

fn cause(error: &str) -> String {
    Cause::of(&Run::new(&["pay, on_refusal: fix"], PAYLOAD).answer(reply(422, error)).workflow).unwrap().error
}

#[test]
fn unlike_errors_differ_whatever_their_shape() {
    let shapes = [
        r#"{"code":400N,"message":"WHY"}"#,
        r#"{"code":"400N"}"#,
        r#"{"code":"INVALID_REQUEST","message":"because of WHY"}"#,
        r#"{"error":{"type":"card_error","code":"card_declined","decline_code":"WHY"}}"#,
        r#"{"errors":[{"extensions":{"code":"WHY"}}]}"#,
        r#"{"status":402,"error":"WHY"}"#,
        r#"{"header":{"resultCode":"E400N"},"body":null}"#,
        r#"{"사유":"WHY"}"#,
        r#"["WHY"]"#,
        r#"Payment failed: {"reason":"WHY"} (try 3)"#,
        "gateway error 400N",
        "ORA-0000N: something went wrong",
        "WHY",
    ];
    for shape in shapes {
        let fill = |why: &str, n: &str| cause(&shape.replace("WHY", why).replace("0N", &format!("0{n}")));
        assert_ne!(fill("card_stolen", "1"), fill("insufficient_funds", "8"), "{shape}");
    }
    for (one, other) in [
        ("在庫が3個不足しています", "残高が3円不足しています"),
        ("재고가 3개 부족합니다", "잔액이 3원 부족합니다"),
        ("Insufficient Funds", "Insufficient Stock"),
        ("Ungültige Postleitzahl", "Ungültige Kartennummer"),
    ] {
        assert_ne!(cause(one), cause(other));
    }
}

#[test]
fn an_error_too_long_to_keep_whole_is_still_read() {
    let long = format!(r#"{{"code":4011,"message":"card_stolen","trace":"{}"}}"#, "x".repeat(5000));
    assert_eq!(cause(&long), "4011: card_stolen");
}

#[test]
fn equal_errors_lose_their_ids_numbers_and_names() {
    for (error, general) in [
        ("refund pay_5 for a@example.com failed: (502)", "refund # for # failed: (#)"),
        (r#"{"message":"No address on file for MINA PARK","request_id":"r7"}"#, "No address on file for #"),
        ("No address on file for Park, Mina", "No address on file for #, #"),
        ("No address on file for Joon Lee", "No address on file for #"),
        ("김민아의 주소가 없습니다", "#의 주소가 없습니다"),
        ("이서준님의 주소가 없습니다", "#님의 주소가 없습니다"),
        ("TEA_GREEN is out of stock in SAO PAULO", "# is out of stock in #"),
        ("在庫が12個不足しています", "在庫が#個不足しています"),
        (r#"{"code":"NoRoute","postcode":"04524"}"#, "NoRoute"),
        ("<html>Bad Gateway, Mina Park</html>", ""),
    ] {
        assert_eq!(cause(error), general);
    }
}
