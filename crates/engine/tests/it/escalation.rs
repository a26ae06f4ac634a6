//! Owners, snoozes and notes, and who hears of a case.

use model::{
    access::{Caller, Role},
    action::Action,
    ids::WorkflowId,
    problem::ProblemKind,
    status::Status,
    view::{Case, CaseAction, CaseFilter, CaseRequest},
};
use serde_json::Value;

use crate::harness::{Answer, CONFIG, Rig, caller, eventually, flow, problem};

const STUCK_AT_ONCE: &str = "pay, run: 'POST shop/{id}'";

fn config(levels: &str) -> String {
    format!(
        "{CONFIG}public_url: https://ops.example.com/sagas\nsinks: {{ ops: {{ webhook: SERVICE/ops, secret: s3cret }} }}\nescalation: {levels}"
    )
}

fn request(action: CaseAction) -> CaseRequest {
    CaseRequest { action, reason: "ticket 7".into(), to: None, span: None }
}

async fn case(rig: &Rig, id: WorkflowId) -> Case {
    rig.view(id).await.situation.unwrap().case.unwrap()
}

async fn heard(rig: &Rig, times: usize) -> Vec<Value> {
    rig.service.until_called("/ops", times).await.iter().map(|call| serde_json::from_str(&call.body).unwrap()).collect()
}

/// Escalates a fresh workflow and waits for its message. Any message that was due before it has then gone out too.
async fn heard_before_a_marker(rig: &Rig) -> Vec<Value> {
    let marker = rig.start("marker", r#"{"id": 1}"#).await;
    rig.until(marker, Status::Completed).await;
    rig.engine.desk.cases.add_note(&caller(Role::Support), marker, "marker", true).await.unwrap();
    let all = eventually(async || {
        let all = heard(rig, 1).await;
        let has_marker = all.iter().any(|message| message["text"].as_str().unwrap().contains("marker"));
        if has_marker { Ok(all) } else { Err(format!("{all:?}")) }
    });
    all.await.into_iter().filter(|message| !message["text"].as_str().unwrap().contains("marker")).collect()
}

#[tokio::test]
async fn five_thousand_cases_with_one_cause_make_one_message_across_two_nodes() {
    let config = config("[{ after: 0s, team: operations, notify: ops }]");
    let rig = Rig::with_config(&config, &flow(&[STUCK_AT_ONCE])).await;
    let _second = rig.another_node(&config).await;

    for hundred in 0..50 {
        let keys: Vec<String> = (0..100).map(|n| format!("{hundred}-{n}")).collect();
        futures::future::join_all(keys.iter().map(|key| rig.start(key, "{}"))).await;
    }
    heard(&rig, 1).await;
    rig.start("a latecomer", "{}").await;

    let messages = heard_before_a_marker(&rig).await;
    assert_eq!(messages.len(), 1, "{messages:?}");
    let group = &rig.engine.desk.cases.queue(&caller(Role::Support), &CaseFilter::default()).await.unwrap().groups[0];
    assert_eq!(group.count, 5001);
    assert_eq!(messages[0]["url"], format!("https://ops.example.com/sagas/queue?cause={}", group.id));
}

#[tokio::test]
async fn a_level_that_falls_due_while_every_node_is_down_fires_after_the_restart() {
    let config = config("[{ after: 0s, team: operations }, { after: 2s, team: managers, notify: ops }]");
    let rig = Rig::with_config(&config, &flow(&[STUCK_AT_ONCE])).await;
    let id = rig.start("1042", "{}").await;
    rig.engine.shutdown().await;
    rig.database.until_some_row("select from cases where opened_at < now() - interval '2 seconds'").await;

    let _restarted = rig.another_node(&config).await;

    let message = &heard(&rig, 1).await[0];
    assert_eq!((&message["team"], &message["cases"]), (&"managers".into(), &1.into()));
    assert_eq!(message["url"], format!("https://ops.example.com/sagas/workflows/{id}"));
}

#[tokio::test]
async fn an_order_that_recovers_before_its_escalation_pages_nobody() {
    let config = config("[{ after: 0s, team: operations }, { after: 4s, team: managers, notify: ops }]");
    let levels = "escalate_after: 10ms\n";
    let rig = Rig::with_config(&config, &format!("{levels}{}", flow(&["pay"]))).await;
    rig.service.on("/pay", [Answer::status(503)]);
    let id = rig.start("1042", "{}").await;
    rig.database.until_some_row("select from cases where opened_at < now() - interval '3 seconds'").await;

    rig.service.on("/pay", [Answer::ok()]);
    rig.until(id, Status::Completed).await;

    assert!(case(&rig, id).await.closed_at.is_some());
    assert_eq!(heard_before_a_marker(&rig).await, Vec::<Value>::new());
}

#[tokio::test]
async fn a_message_that_waits_for_its_sink_is_withdrawn_when_its_case_closes() {
    let rig =
        Rig::with_config(&config("[{ after: 0s, team: operations, notify: ops }]"), &flow(&[STUCK_AT_ONCE])).await;
    rig.service.on("/ops", [Answer::status(503)]);
    let stuck = rig.until(rig.start("1042", "{}").await, Status::Stuck).await;
    heard(&rig, 1).await;

    rig.act(&stuck, Action::Resolve).await;

    rig.database.until_some_row("select where not exists (select from announcements)").await;
}

#[tokio::test]
async fn a_flows_own_levels_replace_those_of_the_configuration() {
    let own = format!("escalation: [{{ after: 0s, team: billing, notify: ops }}]\n{}", flow(&[STUCK_AT_ONCE]));
    let rig = Rig::with_config(&config("[{ after: 0s, team: operations, notify: ops }]"), &own).await;
    rig.start("1042", "{}").await;
    assert_eq!(heard(&rig, 1).await[0]["team"], "billing");

    let refusal = problem(
        rig.engine
            .desk
            .flows
            .put(&caller(Role::Admin), "order", own.replace("notify: ops", "notify: opps").as_bytes())
            .await,
    );
    assert!(refusal.detail.starts_with("line 1: ") && refusal.detail.contains("opps"), "{refusal}");
}

#[tokio::test]
async fn escalating_by_hand_opens_a_case_on_an_ended_workflow_then_hands_it_on_until_a_person_closes_it() {
    let levels = "[{ after: 0s, team: operations }, { after: 30m, team: managers, notify: ops }]";
    let rig = Rig::with_config(&config(levels), &flow(&["pay"])).await;
    let id = rig.until(rig.start("1042", "{}").await, Status::Completed).await.id;

    let empty = problem(rig.engine.desk.cases.add_note(&caller(Role::Support), id, " ", true).await);
    assert!(empty.detail.starts_with("The note is empty."), "{empty}");
    for text in ["It never arrived", "They called again"] {
        rig.engine.desk.cases.add_note(&caller(Role::Support), id, text, true).await.unwrap();
    }

    assert_eq!(heard(&rig, 1).await[0]["text"], "For managers: order 1042: support-1 escalated it.");
    let situation = rig.view(id).await.situation.unwrap();
    assert_eq!(
        situation.notes.iter().map(|note| &*note.text).collect::<Vec<_>>(),
        ["It never arrived", "They called again"]
    );
    let queue = rig.engine.desk.cases.queue(&caller(Role::Support), &CaseFilter::default()).await.unwrap();
    assert_eq!((queue.open_cases, &*queue.groups[0].id), (1, "escalated"));
    let closed = rig
        .engine
        .desk
        .cases
        .act(&caller(Role::Operator), situation.case.unwrap().id, request(CaseAction::Close))
        .await;
    assert!(closed.unwrap().closed_at.is_some());
}

#[tokio::test]
async fn a_case_has_one_owner_and_only_a_manager_gives_it_to_another() {
    let rig = Rig::new(&flow(&[STUCK_AT_ONCE])).await;
    let id = case(&rig, rig.start("1042", "{}").await).await.id;
    let act = async |caller: &Caller, request| rig.engine.desk.cases.act(caller, id, request).await;
    let (first, second) = (caller(Role::Operator), Caller::new("operator-2", Role::Operator));
    rig.engine
        .desk
        .accounts
        .add_user(&caller(Role::Admin), "operator-2", Role::Operator, "correct horse")
        .await
        .unwrap();
    let assign = |to: &str| CaseRequest { to: Some(to.into()), ..request(CaseAction::Assign) };

    assert_eq!(problem(act(&caller(Role::Support), request(CaseAction::Take)).await).kind, ProblemKind::Forbidden);
    assert_eq!(act(&first, request(CaseAction::Take)).await.unwrap().owner.unwrap(), "operator-1");
    assert!(problem(act(&second, request(CaseAction::Take)).await).detail.contains("Its owner is operator-1"));
    assert_eq!(problem(act(&second, assign("operator-2")).await).kind, ProblemKind::Forbidden);
    assert_eq!(problem(act(&caller(Role::Manager), assign("nobody")).await).kind, ProblemKind::InvalidRequest);
    assert_eq!(act(&caller(Role::Manager), assign("Operator-2")).await.unwrap().owner.unwrap(), "operator-2");
    assert_eq!(problem(act(&second, request(CaseAction::Close)).await).kind, ProblemKind::NotOpen);
    assert_eq!(rig.engine.desk.cases.queue(&second, &CaseFilter::default()).await.unwrap().mine, 1);
}

#[tokio::test]
async fn a_snoozed_case_leaves_the_queue_and_comes_back() {
    let rig = Rig::new(&flow(&[STUCK_AT_ONCE])).await;
    let id = case(&rig, rig.start("1042", "{}").await).await.id;
    let awake = CaseFilter { snoozed: Some(false), ..CaseFilter::default() };
    let listed = async || rig.engine.desk.cases.list(&caller(Role::Support), &awake).await.unwrap().items.len();
    let snooze = |span: &str| CaseRequest { span: span.parse().ok(), ..request(CaseAction::Snooze) };

    rig.engine.desk.cases.act(&caller(Role::Operator), id, snooze("1h")).await.unwrap();
    assert_eq!(listed().await, 0);
    rig.engine.desk.cases.act(&caller(Role::Operator), id, request(CaseAction::Wake)).await.unwrap();
    assert_eq!(listed().await, 1);

    rig.engine.desk.cases.act(&caller(Role::Operator), id, snooze("1s")).await.unwrap();
    eventually(async || if listed().await == 1 { Ok(()) } else { Err("still snoozed".into()) }).await;
}

#[tokio::test]
async fn a_name_makes_no_cause_of_its_own_and_many_causes_make_a_digest() {
    let step = "ship, title: Book the shipment, on_refusal: fix, fix_within: 1ms";
    let rig = Rig::with_config(&config("[{ after: 0s, team: operations, notify: ops }]"), &flow(&[step])).await;
    let word = |n: u8| format!("{}{}x", char::from(b'a' + n / 26), char::from(b'a' + n % 26));
    // Holds every message back until all the cases are there.
    let mut lock = rig.database.pool.begin().await.unwrap();
    sqlx::query("select pg_advisory_xact_lock(hashtext('sagadesk.notices'))").execute(&mut *lock).await.unwrap();
    for n in 0..50 {
        let error = if n < 20 { format!("No address on file for {}", word(n)) } else { format!("fault_{}", word(n)) };
        rig.service.on("/ship", [Answer::status(422).body(error)]);
        let payload = format!(r#"{{"name": "{}"}}"#, word(n).to_uppercase());
        rig.until(rig.start(&n.to_string(), &payload).await, Status::Stuck).await;
    }
    rig.database
        .until_some_row("select from notices having count(*) = 50 and max(due_at) < now() - interval '5 seconds'")
        .await;
    drop(lock);
    rig.service.on("/ship", [Answer::ok()]);

    let messages = heard_before_a_marker(&rig).await;

    assert_eq!((messages.len(), messages.iter().map(|it| it["cases"].as_i64().unwrap()).sum()), (11, 50));
    let text = |cases: i64| messages.iter().find(|it| it["cases"] == cases).unwrap()["text"].as_str().unwrap();
    assert_eq!(
        text(20),
        "For operations: 20 cases: “Book the shipment” refused · order · 422 from shop · No address on file for #."
    );
    assert!(text(21).contains("21 causes") && text(21).lines().count() == 6, "{}", text(21));
}
