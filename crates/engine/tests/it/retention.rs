//! `keep_for`.

use model::{
    access::Role,
    action::Action,
    problem::ProblemKind,
    status::Status,
    view::{DashboardFilter, HistoryFilter},
};

use crate::harness::{Answer, CONFIG, Rig, caller, flow, problem};

#[tokio::test]
async fn ended_workflows_go_and_open_ones_open_cases_the_audit_and_the_figures_stay() {
    let rig = Rig::new(&format!("search: [email]\n{}", flow(&["pay, retry: { first: 30m }"]))).await;
    let (manager, payload) = (caller(Role::Manager), r#"{"email":"kim@example.com"}"#);
    rig.service.on("/pay", [Answer::status(503), Answer::status(503), Answer::ok()]);
    let open = rig.until(rig.start("open", payload).await, Status::Blocked).await;
    let paused = rig.act(&rig.until(rig.start("resolved", payload).await, Status::Blocked).await, Action::Pause).await;
    rig.engine.desk.cases.add_note(&manager, paused.id, "Refunded by hand", false).await.unwrap();
    rig.act(&paused, Action::Resolve).await;
    let escalated = rig.until(rig.start("escalated", payload).await, Status::Completed).await;
    rig.engine.desk.cases.add_note(&manager, escalated.id, "It never arrived", true).await.unwrap();
    let done = rig.until(rig.start("done", payload).await, Status::Completed).await;
    let figures = async || rig.engine.desk.dashboard.figures(&manager, &DashboardFilter::default()).await.unwrap();
    let (before, audited) = (figures().await, rig.database.count("select count(*) from audit").await);

    let patient = rig.another_node(&format!("{CONFIG}keep_for: 1h")).await;
    rig.database.until_some_row("select from jobs where job = 'retention' and ran_at is not null").await;
    patient.engine.shutdown().await;
    assert_eq!(rig.database.count("select count(*) from workflows").await, 4);
    let _node = rig.another_node(&format!("{CONFIG}keep_for: 1s")).await;
    rig.database.until_some_row("select from workflows having count(*) = 2").await;

    assert_eq!(
        (rig.view(open.id).await.timeline, rig.view(escalated.id).await.timeline),
        (open.timeline, escalated.timeline)
    );
    assert_eq!(problem(rig.engine.desk.workflows.show(&manager, done.id).await).kind, ProblemKind::NotFound);
    let left = "select count(*) from (select workflow_id from timeline union select workflow_id from search_terms union select workflow_id from notes) as rows";
    assert_eq!(rig.database.count(left).await, 2);
    let after = figures().await;
    assert_eq!(
        (after.flows, after.time_to_resolve, after.causes.len()),
        (before.flows, before.time_to_resolve, before.causes.len())
    );
    assert_eq!(
        rig.engine.desk.dashboard.case_history(&manager, &HistoryFilter::default()).await.unwrap().items.len(),
        2
    );
    assert_eq!(rig.database.count("select count(*) from audit").await, audited);
    assert_ne!(rig.start("done", "{}").await, done.id);
}

#[tokio::test]
async fn branches_go_with_their_whole_workflow_and_not_before_it() {
    let lines =
        "{ name: lines, for_each: $.lines, optional: true, steps: [{ name: line, run: POST shop/line, undo: none }] }";
    let rig = Rig::new(&format!(
        "name: order\nsteps: [{lines}, {{ name: ship, run: POST shop/ship, retry: {{ first: 30m }} }}]"
    ))
    .await;
    rig.service.on("/line", [Answer::status(409)]);
    rig.service.on("/ship", [Answer::status(503), Answer::ok()]);
    let open = rig.until(rig.start("open", r#"{"lines": [1]}"#).await, Status::Blocked).await;
    rig.until(rig.start("done", r#"{"lines": [1, 2, 3]}"#).await, Status::Completed).await;

    let _node = rig.another_node(&format!("{CONFIG}keep_for: 1s")).await;
    rig.database.until_some_row("select from workflows having count(*) = 2").await;

    assert_eq!(rig.view(open.branches[0].id).await.status, Status::Compensated);
    assert_eq!(rig.database.count("select count(*) from branches").await, 1);
    assert_eq!(
        rig.database.count("select count(*) from timeline where workflow_id not in (select id from workflows)").await,
        0
    );
}
