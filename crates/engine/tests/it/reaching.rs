//! PagerDuty, working hours, a step's team, approvers and test notices.

use chrono::{Days, NaiveTime, Utc};
use model::{
    access::Role,
    action::Action,
    ids::WorkflowId,
    status::Status,
    view::{ApprovalAction, ApprovalRequest, Case, CaseAction, CaseRequest},
};
use serde_json::Value;

use crate::harness::{Answer, CONFIG, Rig, caller, flow};

const STUCK_AT_ONCE: &str = "pay, run: 'POST shop/{id}'";

/// The hours `later` are closed until the day after tomorrow.
fn config(rest: &str) -> String {
    let (today, tomorrow) = (Utc::now().date_naive(), Utc::now().date_naive() + Days::new(1));
    format!(
        "{CONFIG}public_url: https://ops.example.com
sinks:
  pager: {{ pagerduty: R0UT1NGKEY, url: SERVICE/enqueue }}
  chat: {{ webhook: SERVICE/chat }}
  depot: {{ webhook: SERVICE/depot }}
hours: {{ later: {{ zone: UTC, from: '09:00', to: '18:00', except: [{today}, {tomorrow}] }} }}
{rest}"
    )
}

async fn heard(rig: &Rig, path: &str, times: usize) -> Vec<Value> {
    rig.service.until_called(path, times).await.iter().map(|call| serde_json::from_str(&call.body).unwrap()).collect()
}

async fn case(rig: &Rig, id: WorkflowId) -> Case {
    rig.view(id).await.situation.unwrap().case.unwrap()
}

#[tokio::test]
async fn one_incident_is_triggered_acknowledged_on_take_and_resolved_with_its_last_case() {
    let config = config("escalation: [{ after: 0s, team: operations, notify: [pager, chat] }]");
    let flow = format!("amount: {{ value: $.total, currency: KRW }}\n{}", flow(&[STUCK_AT_ONCE]));
    let rig = Rig::with_config(&config, &flow).await;
    let (one, other) = tokio::join!(rig.start("1", r#"{"total": 1890000}"#), rig.start("2", r#"{"total": 39000}"#));

    let trigger = heard(&rig, "/enqueue", 1).await.remove(0);
    assert_eq!((&trigger["routing_key"], &trigger["event_action"]), (&"R0UT1NGKEY".into(), &"trigger".into()));
    let summary = trigger["payload"]["summary"].as_str().unwrap();
    assert!(summary.starts_with("For operations: 2 cases (₩1,929,000 at stake): "), "{summary}");
    assert_eq!(heard(&rig, "/chat", 1).await[0]["text"], summary);

    let take = CaseRequest { action: CaseAction::Take, reason: String::new(), to: None, span: None };
    for id in [one, other] {
        rig.engine.desk.cases.act(&caller(Role::Operator), case(&rig, id).await.id, take.clone()).await.unwrap();
    }
    rig.act(&rig.view(one).await, Action::Resolve).await;
    rig.database.until_some_row("select from notices having count(*) = 2").await;
    assert_eq!(rig.database.count("select count(*) from pages").await, 1);
    rig.act(&rig.view(other).await, Action::Resolve).await;

    let events = heard(&rig, "/enqueue", 3).await;
    assert_eq!(events.iter().map(|it| &it["event_action"]).collect::<Vec<_>>(), ["trigger", "acknowledge", "resolve"]);
    assert!(events.iter().all(|event| event["dedup_key"] == trigger["dedup_key"]));
    assert_eq!(rig.service.calls("/chat").len(), 1);
}

#[tokio::test]
async fn a_level_waits_for_its_hours_and_says_so_until_a_person_escalates() {
    let levels = "escalation:
  - { after: 0s, team: operations, notify: chat }
  - { after: 1s, team: managers, notify: pager, hours: later }";
    let rig = Rig::with_config(&config(levels), &flow(&[STUCK_AT_ONCE])).await;
    let id = rig.start("1", "{}").await;

    heard(&rig, "/chat", 1).await;
    let morning =
        (Utc::now().date_naive() + Days::new(2)).and_time(NaiveTime::from_hms_opt(9, 0, 0).unwrap()).and_utc();
    assert_eq!(case(&rig, id).await.escalation[1].at, morning);
    rig.database.until_some_row(&format!("select from cases where level = 1 and next_level_at = '{morning}'")).await;
    assert!(rig.service.calls("/enqueue").is_empty());

    rig.engine.desk.cases.add_note(&caller(Role::Support), id, "It cannot wait.", true).await.unwrap();
    heard(&rig, "/enqueue", 1).await;
    assert!(case(&rig, id).await.escalation[1].at <= Utc::now());
}

#[tokio::test]
async fn a_team_that_was_overtaken_in_the_night_is_not_woken() {
    let levels = "escalation:
  - { after: 0s, team: warehouse, notify: depot, hours: later }
  - { after: 1s, team: on-call, notify: chat }";
    let rig = Rig::with_config(&config(levels), &flow(&[STUCK_AT_ONCE])).await;
    let id = rig.start("1", "{}").await;

    assert_eq!(heard(&rig, "/chat", 1).await[0]["team"], "on-call");
    assert_eq!(case(&rig, id).await.escalation.len(), 1);
    assert_eq!(rig.database.count("select count(*) from notices where sink = 'depot' and sent_at is null").await, 1);
}

#[tokio::test]
async fn a_case_is_with_the_team_of_the_step_that_fails() {
    let config =
        config("teams: { warehouse: { notify: depot } }\nescalation: [{ after: 0s, team: operations, notify: chat }]");
    let steps =
        flow(&["pay, on_refusal: fix, fix_within: 1h", "ship, team: warehouse, on_refusal: fix, fix_within: 1h"]);
    let rig = Rig::with_config(&config, &format!("escalate_after: 500ms\n{steps}")).await;
    rig.service.on("/pay", [Answer::status(409)]);
    rig.service.on("/ship", [Answer::status(409)]);
    let id = rig.start("1", "{}").await;
    assert_eq!(heard(&rig, "/chat", 1).await[0]["team"], "operations");

    rig.service.on("/pay", [Answer::ok()]);

    assert_eq!(heard(&rig, "/depot", 1).await[0]["team"], "warehouse");
    assert_eq!(case(&rig, id).await.escalation[0].team, "warehouse");
    rig.database.until_some_row("select from cases where team = 'warehouse'").await;
}

#[tokio::test]
async fn approvers_hear_of_a_request_and_its_page_ends_with_the_decision() {
    let levels = "escalation: [{ after: 0s, team: operations }, { after: 1h, team: managers, notify: pager }]";
    let steps = flow(&["pay, approval: true", "ship, run: 'POST shop/{id}'"]);
    let rig = Rig::with_config(&config(levels), &steps).await;
    let stuck = rig.until(rig.start("1042", "{}").await, Status::Stuck).await;
    let approval = rig.act(&stuck, Action::Compensate).await.situation.unwrap().approval.unwrap();

    let summary = heard(&rig, "/enqueue", 1).await[0]["payload"]["summary"].to_string();
    assert!(
        summary.contains("For managers: order 1042: ") && summary.contains("asks for approval: Compensate"),
        "{summary}"
    );

    let decline = ApprovalRequest { action: ApprovalAction::Decline, reason: "Not yet.".into() };
    rig.engine.desk.actions.act_on_approval(&caller(Role::Manager), approval.id, decline).await.unwrap();
    assert_eq!(heard(&rig, "/enqueue", 2).await[1]["event_action"], "resolve");
}

#[tokio::test]
async fn a_test_notice_says_whether_the_sink_took_it() {
    let rig = Rig::with_config(&config(""), &flow(&["pay"])).await;
    let (sinks, admin) = (&rig.engine.desk.sinks, caller(Role::Admin));
    rig.service.on("/enqueue", [Answer::status(400).body("Invalid routing key")]);

    sinks.test(&admin, "chat").await.unwrap();
    sinks.test(&admin, "pager").await.unwrap();

    let states = sinks.list(&admin).await.unwrap();
    let states: Vec<_> = states.iter().map(|it| (&*it.name, it.tested_at.is_some(), it.error.as_deref())).collect();
    assert_eq!(
        states,
        [("chat", true, None), ("depot", false, None), ("pager", true, Some("HTTP 400: Invalid routing key"))]
    );
    assert_eq!(rig.service.calls("/chat")[0].header("ce-type"), "sagadesk.test");
}
