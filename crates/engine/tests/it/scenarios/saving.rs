//! Values that are saved from replies, and values that people fix.

use model::{machine::Stop, status::Status};

use crate::harness::{Answer, Rig, flow, json};

#[tokio::test]
async fn a_step_whose_undo_needs_a_value_that_nothing_saves_is_never_called() {
    let rig = Rig::new(&flow(&["order", "pay, undo: 'POST shop/refund/{id}'"])).await;
    rig.service.on("/order", [Answer::ok().body(r#"{"id":7}"#)]);

    let view = rig.until_view(rig.start("1042", "{}").await, |view| view.status.is_settled()).await;

    assert!(view.steps[1].last_error.as_ref().is_some_and(|error| error.contains("save: { id: $.id }")), "{view:?}");
    assert_eq!((view.status, rig.service.paths()), (Status::Stuck, vec!["/order".to_owned()]));
}

#[tokio::test]
async fn a_compressed_reply_is_read() {
    /// `{"id":7}`
    const GZIPPED: &[u8] = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xab\x56\xca\x4c\x51\xb2\x32\xaf\x05\x00\x43\x5f\x07\x12\x08\x00\x00\x00";
    let rig = Rig::new(&flow(&["pay, run: { call: POST shop/pay, save: { id: $.id } }"])).await;
    rig.service.on("/pay", [Answer::ok().header("content-encoding", "gzip").body(GZIPPED)]);

    let view = rig.until_view(rig.start("1042", "{}").await, |view| view.status.is_settled()).await;

    assert_eq!((view.status, view.payload), (Status::Completed, json(r#"{"id":7}"#)));
}

#[tokio::test]
async fn the_payload_stops_growing_at_its_limit_and_a_small_fix_is_still_taken() {
    let steps: Vec<String> =
        (0..6).map(|n| format!("s{n}, run: {{ call: POST shop/doc, body: {{}}, save: {{ d{n}: $.doc }} }}")).collect();
    let rig = Rig::new(&flow(&steps.iter().map(String::as_str).collect::<Vec<_>>())).await;
    rig.service.on("/doc", [Answer::ok().body(format!(r#"{{"doc":"{}"}}"#, "x".repeat(200_000)))]);

    let view = rig.until_view(rig.start("1042", "{}").await, |view| view.status.is_settled()).await;

    assert_eq!(view.situation.as_ref().unwrap().stop, Some(Stop::PayloadFull(vec!["d5".parse().unwrap()])));
    rig.fix(&view, r#"{"d5":"on paper"}"#).await.unwrap();
    rig.until(view.id, Status::Completed).await;
    assert_eq!(rig.service.calls("/doc").len(), 6);
}

#[tokio::test]
async fn a_hundred_steps_that_each_save_ten_kilobytes_complete_and_can_be_read() {
    let steps: Vec<String> = (0..100)
        .map(|n| format!("s{n}, run: {{ call: POST shop/doc, body: {{}}, save: {{ d{n}: $.doc }} }}"))
        .collect();
    let rig = Rig::new(&flow(&steps.iter().map(String::as_str).collect::<Vec<_>>())).await;
    rig.service.on("/doc", [Answer::ok().body(format!(r#"{{"doc":"{}"}}"#, "x".repeat(10_000)))]);
    let id = rig.start("1042", "{}").await;
    rig.service.until_called("/doc", 100).await;

    let view = rig.until(id, Status::Completed).await;

    assert_eq!((view.payload.object().unwrap().iter().len(), rig.service.calls("/doc").len()), (100, 100));
}

#[tokio::test]
async fn a_fix_supplies_null_and_the_page_keeps_what_was_sent_before_it() {
    let rig = Rig::new(&flow(&["pay", "ship, run: { call: POST shop/ship, body: { coupon: $.coupon } }"])).await;
    let stuck = rig.until(rig.start("1042", r#"{"total":12000}"#).await, Status::Stuck).await;

    rig.fix(&stuck, r#"{"coupon":null,"total":60000}"#).await.unwrap();

    let used = rig.until(stuck.id, Status::Completed).await.situation.unwrap().used;
    assert_eq!(rig.service.calls("/ship")[0].body, r#"{"coupon":null}"#);
    assert_eq!(used[0].changes.iter().map(|change| change.before.as_deref()).collect::<Vec<_>>(), [Some("12000")]);
}
