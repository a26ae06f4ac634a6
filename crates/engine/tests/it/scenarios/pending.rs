//! Rules, answers that come later, messages and optional steps.

use model::{
    access::Role,
    action::Action,
    machine::{EntryKind, Stop},
    problem::ProblemKind,
    status::Status,
    view::CaseFilter,
};

use crate::harness::{Answer, Gate, Rig, caller, flow, problem};

const CONFIG: &str = "
services:
  shop:
    url: SERVICE
    replies:
      - { if: { header.X-Again: true }, then: retry }
      - { if: { $.state: FAILED }, then: refused }
      - { if: { $.state: PENDING }, then: pending }
sinks: { bus: { webhook: SERVICE/bus } }
";

fn says(state: &str) -> Answer {
    Answer::ok().body(format!(r#"{{"id": "b1", "state": "{state}"}}"#))
}

fn ship(pending: &str) -> String {
    format!("ship, run: {{ call: POST shop/ship, save: {{ booking: $.id }}, pending: {{ {pending} }} }}")
}

#[tokio::test]
async fn a_pending_order_is_polled_without_a_case_or_a_longer_history() {
    let step = ship("poll: 'GET shop/bookings/{booking}', every: 300ms, within: 1h");
    let rig = Rig::with_config(CONFIG, &format!("escalate_after: 3s\n{}", flow(&[&step]))).await;
    rig.service.on("/ship", [Answer::status(400).header("x-again", "true"), says("PENDING")]);
    rig.service.on("/bookings/b1", [says("PENDING"), Answer::status(503), says("PENDING")]);
    let id = rig.start("1042", "{}").await;

    rig.service.until_called("/bookings/b1", 15).await;
    let view = rig.view(id).await;
    let kinds: Vec<_> = view.timeline.iter().map(|entry| entry.kind).collect();
    assert_eq!(
        (view.status, kinds),
        (Status::Running, vec![EntryKind::Started, EntryKind::Failed, EntryKind::Pending])
    );
    assert_eq!(rig.database.count("select count(*) from open_workflows where late_at is null").await, 1);

    rig.service.on("/bookings/b1", [says("BOOKED")]);
    rig.until(id, Status::Completed).await;
    let calls = rig.service.calls("/ship");
    assert!(calls.len() == 2 && calls[0].key() != calls[1].key());
}

#[tokio::test]
async fn signals_that_overtake_the_reply_count_in_order_and_a_later_no_gets_a_case() {
    let (rig, gate) = (Rig::with_config(CONFIG, &flow(&[&ship("signal: booked, within: 1h")])).await, Gate::default());
    rig.service.on("/ship", [says("PENDING").behind(&gate)]);
    let id = rig.start("1042", "{}").await;
    rig.service.until_called("/ship", 1).await;
    assert!(rig.signal(id, "booked", r#"{"state": "PENDING"}"#).await.unwrap());
    assert!(!rig.signal(id, "booked", r#"{ "state":"PENDING" }"#).await.unwrap());
    gate.open();
    rig.until_view(id, |view| view.timeline.last().unwrap().kind == EntryKind::Signal).await;

    assert!(rig.signal(id, "booked", r#"{"state": "BOOKED"}"#).await.unwrap());
    rig.until(id, Status::Completed).await;
    assert!(!rig.signal(id, "booked", r#"{"state": "PENDING"}"#).await.unwrap());
    assert_eq!(rig.engine.desk.cases.count_open_cases().await.unwrap(), 0);

    assert_eq!(problem(rig.signal(id, "booked", r#"{"state": "FAILED"}"#).await).kind, ProblemKind::NotOpen);
    let queue = rig.engine.desk.cases.queue(&caller(Role::Support), &CaseFilter::default()).await.unwrap();
    assert_eq!(queue.groups[0].cause.as_ref().unwrap().stop, Some(Stop::ContrarySignal("booked".into())));
    assert_eq!(rig.view(id).await.timeline.last().unwrap().kind, EntryKind::ContrarySignal);
}

#[tokio::test]
async fn a_call_that_is_a_message_goes_through_the_outbox_under_its_key() {
    let stock = "stock, run: { emit: reserve, to: bus, body: { sku: $.sku }, pending: { signal: reserved, within: 1h } }, undo: { emit: release, to: bus }";
    let rig = Rig::with_config(CONFIG, &flow(&[stock, "pay"])).await;
    rig.service.on("/pay", [says("FAILED")]);
    let id = rig.start("1042", r#"{"sku": "MUG"}"#).await;
    let reserve = rig.service.until_called("/bus", 1).await.remove(0);
    assert!(rig.service.calls("/pay").is_empty());

    rig.signal(id, "reserved", "{}").await.unwrap();

    rig.until(id, Status::Compensated).await;
    let release = rig.service.until_called("/bus", 2).await.remove(1);
    assert_eq!((reserve.header("ce-type"), release.header("ce-type")), ("reserve", "release"));
    let key = reserve.header("ce-id");
    assert!(reserve.body.starts_with(r#"{"sku":"MUG","sagadesk""#) && reserve.body.contains(key), "{}", reserve.body);
    assert!(release.body.contains(&format!(r#""forward_key":"{key}""#)), "{}", release.body);
}

#[tokio::test]
async fn an_operator_skips_an_optional_step_which_is_undone_first() {
    let rig = Rig::new(&flow(&["pay", "gift, optional: true, retry: { first: 30m }", "ship"])).await;
    rig.service.on("/gift", [Answer::status(500)]);
    let blocked = rig.until(rig.start("1042", "{}").await, Status::Blocked).await;
    assert!(blocked.actions.contains(&Action::Skip));

    rig.act(&blocked, Action::Skip).await;

    rig.until(blocked.id, Status::Completed).await;
    assert_eq!(rig.service.paths(), ["/pay", "/gift", "/gift/undo", "/ship"]);
    assert_eq!(rig.database.count("select count(*) from audit where action = 'skip'").await, 1);
}

#[tokio::test]
async fn a_no_that_comes_while_a_later_call_is_out_keeps_the_next_from_going() {
    let steps = [&ship("signal: booked, within: 1h"), "label", "hand_over"];
    let (rig, gate) = (Rig::with_config(CONFIG, &flow(&steps)).await, Gate::default());
    rig.service.on("/ship", [says("BOOKED")]);
    rig.service.on("/label", [Answer::ok().behind(&gate)]);
    let id = rig.start("1042", "{}").await;
    rig.service.until_called("/label", 1).await;

    rig.signal(id, "booked", r#"{"state": "FAILED"}"#).await.unwrap();
    gate.open();

    let stuck = rig.until(id, Status::Stuck).await;
    assert_eq!(stuck.situation.unwrap().stop, Some(Stop::ContrarySignal("booked".into())));
    assert_eq!(rig.service.paths(), ["/ship", "/label"]);
}
