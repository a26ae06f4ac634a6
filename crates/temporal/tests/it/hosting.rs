//! What is particular to running our flows on Temporal.

use std::time::Duration;

use coordinator::Start;
use model::{
    access::Role,
    action::Action,
    problem::ProblemKind,
    status::Status,
    view::{ServiceAction, ServiceRequest},
};

use crate::{
    harness::{Answer, CONFIG, Gate, Rig, caller, eventually, flow, order, problem},
    host,
    server::{SHARED, Server},
};

#[tokio::test]
async fn a_workflow_that_goes_well_is_written_when_it_starts_and_when_it_ends() {
    let rig = Rig::with_config(&format!("{CONFIG}lease: 10m"), &flow(&["a", "b", "c", "d"])).await;
    rig.database.execute("create table writes (); create function count_write() returns trigger language plpgsql as 'begin insert into writes select; return null; end';
         create trigger counted after insert or update or delete on open_workflows for each row execute function count_write()").await;
    let start = Start { wait: Duration::from_secs(60), ..order("1001", "{}") };
    let view = rig.engine.starter.start(&caller(Role::Service), start).await.unwrap().workflow;
    assert_eq!((view.status, view.timeline.len(), view.source.as_str()), (Status::Completed, 6, "sagadesk"));
    assert_eq!(rig.database.count("select count(*) from writes").await, 2);
    assert_eq!(host::history(view.id).await.matches("ACTIVITY_TASK_COMPLETED").count(), 5);
}

#[tokio::test]
async fn a_key_is_used_once_though_the_flow_changes_engines() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let id = rig.until(rig.start("1001", "{}").await, Status::Completed).await.id;
    rig.engine.desk.flows.put(&caller(Role::Admin), "order", flow(&["pay"]).as_bytes()).await.unwrap();
    assert_eq!(rig.start("1001", "{}").await, id);
    assert_eq!(rig.service.paths(), ["/pay"]);
}

#[tokio::test]
async fn a_long_failure_is_continued_as_new_under_the_same_key() {
    let rig = Rig::new(&flow(&["order, run: { call: POST shop/order, save: { id: $.id } }", "pay"])).await;
    rig.service.on("/order", [Answer::ok().body(r#"{"id":9007199254740993}"#)]);
    rig.service.on("/pay", std::iter::repeat_n(Answer::status(500), 25).chain([Answer::ok()]));
    let view = rig.until(rig.start("1001", "{}").await, Status::Completed).await;
    let (calls, history) = (rig.service.calls("/pay"), host::history(view.id).await);
    assert!(history.contains("continuedExecutionRunId") && history.matches("\"eventId\"").count() < 120, "{history}");
    assert!(calls.iter().all(|call| call.key() == calls[0].key() && call.body == r#"{"id":9007199254740993}"#));
    assert_eq!((view.steps[1].tries, view.timeline.len(), rig.service.calls("/order").len()), (26, 5, 1));
}

#[tokio::test]
async fn a_start_while_temporal_is_down_is_kept_and_runs_when_it_is_back() {
    let port = sink_rig::free_port();
    let config = format!("{CONFIG}lease: 1s\nsources: {{ prod: {{ temporal: 'http://127.0.0.1:{port}' }} }}");
    let rig = Rig::with_config(&config, &flow(&["pay"])).await;
    let waiting = rig.view(rig.start("1001", "{}").await).await;
    assert_eq!((waiting.status, waiting.situation.unwrap().is_out_of_date), (Status::Running, true));
    let _server = Server::start(port);
    rig.database.until_some_row("select from workflows where status = 'completed'").await;
    assert_eq!(rig.service.paths(), ["/pay"]);
}

#[tokio::test]
async fn one_that_was_terminated_on_temporal_goes_on_from_where_it_stood_when_a_person_acts() {
    let rig = Rig::new(&flow(&["order", "pay"])).await;
    rig.service.on("/pay", [Answer::ok().behind(&Gate::default())]);
    let id = rig.start("1001", "{}").await;
    rig.service.until_called("/pay", 1).await;
    SHARED.cli(&["workflow", "terminate", "-w", &format!("sagadesk-{id}")]).await;
    rig.service.on("/pay", [Answer::ok()]);
    // The action starts it again, and may then find that it has moved on.
    let _ = rig.send(id, crate::harness::action(Action::Retry, &rig.view(id).await)).await;
    rig.until(id, Status::Completed).await;
    assert_eq!(rig.service.paths(), ["/order", "/pay", "/pay"]);
    assert_eq!(rig.service.calls("/pay")[0].key(), rig.service.calls("/pay")[1].key());
}

#[tokio::test]
async fn a_run_sleeps_while_its_service_is_paused_and_no_try_is_counted() {
    let rig = Rig::new(&flow(&["order, run: POST other/order", "pay"])).await;
    let request = |action| ServiceRequest { action, reason: "outage".into() };
    rig.engine.desk.services.act(&caller(Role::Operator), "shop", request(ServiceAction::Pause)).await.unwrap();
    tokio::time::sleep(Duration::from_secs(2)).await;
    let id = rig.start("1001", "{}").await;
    crate::harness::eventually(async || {
        host::history(id).await.contains("TIMER_STARTED").then_some(()).ok_or("no timer".to_owned())
    })
    .await;
    let asleep = host::history(id).await;
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert_eq!(host::history(id).await, asleep);
    assert_eq!(rig.service.paths(), ["/order"]);
    rig.engine.desk.services.act(&caller(Role::Operator), "shop", request(ServiceAction::Resume)).await.unwrap();
    assert_eq!(rig.until(id, Status::Completed).await.steps[1].tries, 1);
}

#[tokio::test]
async fn a_deadline_that_a_pause_puts_off_is_not_asked_about_until_the_pause_ends() {
    let rig = Rig::new("name: order\nsteps:\n  - { name: paid, wait: { for: paid, within: 2s } }").await;
    let switch = async |action| {
        rig.engine
            .desk
            .services
            .act(&caller(Role::Operator), "*", ServiceRequest { action, reason: "outage".into() })
            .await
            .unwrap()
    };
    switch(ServiceAction::Pause).await;
    let id = rig.start("1001", "{}").await;
    eventually(async || host::history(id).await.contains("3600s").then_some(()).ok_or("awake".to_owned())).await;

    switch(ServiceAction::Resume).await;

    rig.until_view(id, |view| view.status != Status::Running).await;
}

#[tokio::test]
async fn a_service_that_hangs_leaves_the_worker_room_for_the_others() {
    let rig = Rig::new(&flow(&["hang"])).await;
    rig.service.on("/hang", [Answer::never()]);
    for key in 0..110 {
        rig.start(&key.to_string(), "{}").await;
    }
    rig.service.until_called("/hang", 110).await;

    rig.load(&flow(&["pay, run: POST other/pay"])).await;

    rig.until(rig.start("healthy", "{}").await, Status::Completed).await;
}

#[tokio::test]
async fn what_temporal_could_not_carry_is_refused() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let large = format!(r#"{{"note":"{}"}}"#, "x".repeat(300_000));
    assert_eq!(
        problem(rig.engine.starter.start(&caller(Role::Service), order("1001", &large)).await).kind,
        ProblemKind::TooLarge
    );
    let misspelt = format!("engine: prdo\n{}", flow(&["pay"]));
    let refusal = problem(rig.engine.desk.flows.put(&caller(Role::Admin), "order", misspelt.as_bytes()).await);
    assert!(refusal.detail.starts_with("line 1: there is no Temporal source \"prdo\""), "{refusal}");
}

async fn pause_and_resume_everything(rig: &Rig, meanwhile: &str) {
    for (action, statements) in [(ServiceAction::Pause, meanwhile), (ServiceAction::Resume, "")] {
        let request = ServiceRequest { action, reason: "restored".into() };
        rig.engine.desk.services.act(&caller(Role::Operator), "*", request).await.unwrap();
        rig.database.execute(statements).await;
    }
}

#[tokio::test]
async fn a_run_that_a_restore_has_forgotten_ends_without_another_call() {
    let flow = "name: order\nsteps:\n  - { name: pay, run: POST shop/pay, undo: POST shop/refund }
  - { name: paid, wait: { for: paid, within: 8s }, on_deadline: undo }";
    let rig = Rig::new(flow).await;
    let id = rig.start("1001", "{}").await;
    rig.service.until_called("/pay", 1).await;

    pause_and_resume_everything(&rig, "delete from open_workflows; delete from workflows").await;

    eventually(async || {
        host::history(id).await.contains("EXECUTION_COMPLETED").then_some(()).ok_or("running".to_owned())
    })
    .await;
    assert_eq!(rig.service.paths(), ["/pay"]);
}

#[tokio::test]
async fn a_run_that_ended_after_the_backup_ends_in_the_restored_database_too() {
    let rig = Rig::new(&flow(&["pay, on_refusal: fix"])).await;
    rig.service.on("/pay", [Answer::status(422)]);
    let id = rig.until(rig.start("1001", "{}").await, Status::Blocked).await.id;
    rig.database
        .execute("create table backup as select id, fence, step, cause, late_at, state from open_workflows")
        .await;
    rig.service.on("/pay", [Answer::ok()]);
    eventually(async || {
        host::history(id).await.contains("EXECUTION_COMPLETED").then_some(()).ok_or("running".to_owned())
    })
    .await;

    let restore = "insert into open_workflows (id, fence, step, cause, late_at, state) table backup;
        update workflows set status = 'blocked', ended_at = null, state = null, recent = null";
    pause_and_resume_everything(&rig, restore).await;

    assert_eq!(rig.view(id).await.status, Status::Completed);
    assert_eq!(rig.database.count("select count(*) from open_workflows").await, 0);
}
