//! Holds, signals, dry runs and moves.

use model::{
    access::Role,
    action::Action,
    problem::ProblemKind,
    status::Status,
    view::{BulkRequest, OnVersion, StepState},
};

use crate::harness::{Answer, CONFIG, Gate, Rig, action, caller, flow, json, problem};

const CARD: &str =
    "{ name: card, try: POST shop/card, confirm: POST shop/confirm, cancel: POST shop/cancel, hold_for: 2s }";

fn of(steps: &[&str]) -> String {
    format!("{{ name: order, escalate_after: 1s, steps: [{}] }}", steps.join(", "))
}

#[tokio::test]
async fn a_confirm_that_answers_409_for_ever_has_a_case_and_is_never_cancelled() {
    let rig = Rig::new(&of(&[&CARD.replace("2s", "1h")])).await;
    rig.service.on("/confirm", [Answer::status(409)]);

    let stuck = rig.until(rig.start("1042", "{}").await, Status::Stuck).await;

    assert_eq!(problem(rig.send(stuck.id, action(Action::Compensate, &stuck)).await).subject, "confirming");
    assert_eq!((stuck.steps[0].state, stuck.situation.unwrap().case.is_some()), (StepState::Held, true));
    assert_eq!(rig.service.paths(), ["/card", "/confirm"]);
    assert_eq!(rig.service.calls("/card")[0].header("sagadesk-hold-for"), "3600");
}

#[tokio::test]
async fn a_hold_is_cancelled_on_time_while_the_workflow_waits() {
    let rig =
        Rig::new(&of(&[CARD, "{ name: ok, wait: { for: ok, within: 1h } }", "{ name: ship, run: POST shop/ship }"]))
            .await;
    rig.until(rig.start("1042", "{}").await, Status::Compensated).await;
    assert_eq!(rig.service.paths(), ["/card", "/cancel"]);
}

#[tokio::test]
async fn an_emitted_confirm_reaches_the_sink_with_its_holds_key() {
    let config = format!("{CONFIG}sinks: {{ bus: {{ webhook: SERVICE/bus, secret: s3cret }} }}\nevents: bus");
    let emitting =
        of(&["{ name: seat, try: POST shop/seat, confirm: { emit: seat.confirmed }, cancel: POST shop/free }"]);
    let rig = Rig::with_config(&config, &emitting).await;

    rig.until(rig.start("1042", r#"{"row": 14}"#).await, Status::Completed).await;

    let event: serde_json::Value = serde_json::from_str(&rig.service.until_called("/bus", 1).await[0].body).unwrap();
    assert_eq!(
        (&event["row"], &event["sagadesk"]["forward_key"]),
        (&14.into(), &rig.service.calls("/seat")[0].key().into())
    );
    let without_sink = rig.another_node(CONFIG).await;
    let refusal = problem(without_sink.engine.desk.flows.put(&caller(Role::Admin), "order", emitting.as_bytes()).await);
    assert!(refusal.detail.contains("Set `events`"), "{refusal}");
}

#[tokio::test]
async fn a_signal_that_comes_during_the_call_before_its_wait_counts_once() {
    let steps = [
        "{ name: book, run: POST shop/book, undo: none }",
        "{ name: w, wait: { for: picked_up, within: 1h, save: { van: $.van } } }",
        "{ name: bill, run: POST shop/bill }",
    ];
    let (rig, gate) = (Rig::new(&of(&steps)).await, Gate::default());
    rig.service.on("/book", [Answer::ok().behind(&gate)]);
    let id = rig.start("1042", "{}").await;
    rig.service.until_called("/book", 1).await;

    assert!(rig.signal(id, "picked_up", r#"{"van": 7}"#).await.unwrap());
    assert!(!rig.signal(id, "picked_up", r#"{"van": 8}"#).await.unwrap());
    assert_eq!(problem(rig.signal(id, "pickd_up", "{}").await).kind, ProblemKind::NotFound);
    gate.open();

    rig.until(id, Status::Completed).await;
    assert_eq!(rig.service.calls("/bill")[0].body, r#"{"van":7}"#);
    assert!(!rig.signal(id, "picked_up", "{}").await.unwrap());
}

#[tokio::test]
async fn a_wait_is_not_late_until_its_deadline_and_a_late_signal_waits_for_a_retry() {
    let rig = Rig::new(&of(&["{ name: w, wait: { for: ok, within: 3s } }"])).await;
    let id = rig.start("1042", "{}").await;
    let stuck = rig.until(id, Status::Stuck).await;
    assert!(
        (stuck.situation.as_ref().unwrap().case.as_ref().unwrap().opened_at - stuck.started_at).num_milliseconds()
            > 2500
    );

    rig.signal(id, "ok", "{}").await.unwrap();
    let seen = rig.view(id).await;
    assert_eq!((seen.status, &seen.situation.as_ref().unwrap().signals[..]), (Status::Stuck, &["ok".to_owned()][..]));
    rig.act(&seen, Action::Retry).await;

    rig.until(id, Status::Completed).await;
}

#[tokio::test]
async fn a_workflow_whose_steps_are_all_skipped_ends_as_it_starts() {
    let rig = Rig::new(&flow(&["gift, when: $.is_gift"])).await;
    let view = rig.view(rig.start("1042", r#"{"is_gift": false}"#).await).await;
    assert_eq!((view.status, view.steps[0].state), (Status::Completed, StepState::Skipped));
    assert_eq!(rig.database.count("select count(*) from open_workflows").await, 0);
}

#[tokio::test]
async fn a_dry_run_makes_only_the_checks_and_stores_nothing() {
    let steps = [
        "a, check: POST shop/a/check",
        "b, check: POST shop/b/check, says: { refused: 'Only {left} left.' }",
        "c, check: POST shop/c/check",
    ];
    let rig = Rig::new(&flow(&steps)).await;
    rig.service.on("/b/check", [Answer::status(409).body(r#"{"left": 2}"#), Answer::ok()]);
    let dry_run = async || rig.engine.starter.dry_run(&caller(Role::Service), "order", json("{}")).await.unwrap();

    let results = dry_run().await;

    assert_eq!(results.iter().map(|result| result.passed).collect::<Vec<_>>(), [true, false]);
    assert_eq!(results[1].says.as_ref().unwrap().in_language("en"), "Only 2 left.");
    assert_eq!(dry_run().await.iter().filter(|result| result.passed).count(), 3);
    assert!(rig.service.paths().iter().all(|path| path.ends_with("/check")));
    assert_eq!(rig.database.count("select count(*) from workflows").await, 0);
}

#[tokio::test]
async fn workflows_stranded_by_a_typo_are_moved_singly_and_in_bulk() {
    let rig = Rig::new(&flow(&["pay, undo: POST shop/refnud, undo_within: 1ms", "ship"])).await;
    rig.service.on("/ship", [Answer::status(422)]);
    rig.service.on("/refnud", [Answer::status(404)]);
    let mut stuck = Vec::new();
    for key in ["1", "2", "3"] {
        stuck.push(rig.until(rig.start(key, "{}").await, Status::Stuck).await);
    }
    assert!(!stuck[0].actions.contains(&Action::Move));
    assert_eq!(rig.load(&flow(&["pay, undo_within: 1ms", "ship"])).await, 2);
    let versions = async || rig.engine.desk.flows.show(&caller(Role::Support), "order", None).await.unwrap().versions;
    let [new, old] = &versions().await[..] else { panic!() };
    assert_eq!((old.open, old.is_movable, new.changes[0].path.to_string().as_str()), (3, true, "steps.pay.undo"));

    assert_eq!(rig.act(&stuck[0], Action::Move).await.version, 2);
    let on_version = Some(OnVersion { flow: "order".into(), version: 1 });
    let request = BulkRequest {
        action: Action::Move,
        reason: "typo".into(),
        workflows: Vec::new(),
        filter: None,
        on_version,
        preview: None,
        started_before: None,
        per_second: None,
    };
    assert_eq!(rig.engine.desk.bulk.begin(&caller(Role::Operator), &request).await.unwrap().total(), 2);

    for view in stuck {
        rig.act(&rig.until_view(view.id, |view| view.version == 2).await, Action::Retry).await;
        rig.until(view.id, Status::Compensated).await;
    }
    assert_eq!(rig.database.count("select count(*) from audit where action = 'move'").await, 3);
}
