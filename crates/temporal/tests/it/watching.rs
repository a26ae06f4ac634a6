//! A team's workflows in search, the timeline, the queue and the dashboard.

use model::{
    access::Role,
    action::{Action, WhyNot},
    machine::Stop,
    status::Status,
    view::{CaseFilter, DashboardFilter, StepState, WorkflowView},
};
use temporalio_client::{grpc::WorkflowService, tonic::IntoRequest};
use temporalio_common::protos::temporal::api::{
    common::v1::WorkflowType, taskqueue::v1::TaskQueue, workflowservice::v1::StartWorkflowExecutionRequest,
};

use crate::{
    harness::{Database, Node, caller},
    server::SHARED,
    team::{MAPPED, Team, config},
};

pub fn why_not(view: &WorkflowView, action: Action) -> Option<WhyNot> {
    view.situation.as_ref().unwrap().unavailable.iter().find(|it| it.action == action).map(|it| it.why)
}

fn states(view: &WorkflowView) -> Vec<StepState> {
    view.steps.iter().map(|step| step.state).collect()
}

#[tokio::test]
async fn a_failing_activity_is_blocked_in_the_queue_with_no_configuration_at_all() {
    let team = Team::open("", &["reserve"]).await;
    let view = team.blocked("1").await;
    let (situation, step) = (view.situation.as_ref().unwrap(), &view.steps[1]);
    assert_eq!((step.name.as_str(), step.last_error.as_deref()), ("reserve", Some("Shortage: cannot reserve 2")));
    assert!(matches!((situation.next_try_at.unwrap() - view.started_at).num_seconds(), 700..1100));
    assert!(matches!((situation.fix_by.unwrap() - view.started_at).num_seconds(), 3600..3660));
    assert_eq!((&view.actions[..], why_not(&view, Action::Retry)), (&[][..], Some(WhyNot::OnlyWatched)));
    let groups = team.engine.desk.cases.queue(&caller(Role::Operator), &CaseFilter::default()).await.unwrap().groups;
    assert_eq!(groups[0].cause.as_ref().unwrap().error, "Shortage: cannot reserve #");
}

#[tokio::test]
async fn more_workflows_than_a_page_are_all_found_and_counted() {
    let team = Team::open(MAPPED, &[]).await;
    for n in 0..7 {
        team.order(&n.to_string(), &["-i", &format!(r#"{{"email":"{n}@example.com"}}"#)]).await;
    }
    team.database.until_some_row("select from workflows where status = 'completed' having count(*) = 7").await;
    let id = team.engine.desk.search.only_match(&caller(Role::Support), "3@example.com").await.unwrap().unwrap();
    let view = team.view(id).await;
    let situation = view.situation.as_ref().unwrap();
    assert_eq!((view.key.clone(), states(&view)), (team.id("3"), vec![StepState::Done; 3]));
    assert_eq!(situation.facts[0].says.as_ref().unwrap().in_language("en"), "The card was charged.");
    assert_eq!(situation.facts[2].title.in_language("en"), "Shipping::book");
    let flows =
        team.engine.desk.dashboard.figures(&caller(Role::Manager), &DashboardFilter::default()).await.unwrap().flows;
    assert_eq!((flows[0].source.as_str(), flows[0].started, flows[0].completed), ("theirs", 7, 7));
}

#[tokio::test]
async fn runs_that_continue_one_another_are_one_workflow_and_a_reused_id_is_another() {
    let team = Team::open(MAPPED, &[]).await;
    team.order("1", &["-i", r#"{"continues":true}"#]).await;
    let first = team.listed("1", Status::Completed).await;
    assert_eq!(states(&first), [StepState::Done; 3]);
    team.shop.failing.lock().insert("reserve");
    let second = team.blocked("1").await;
    assert!(second.key.starts_with(&format!("{} (", first.key)), "{}", second.key);
    assert_eq!(team.view(first.id).await.status, Status::Completed);
    assert_eq!(team.database.count("select count(*) from workflows").await, 2);
}

#[tokio::test]
async fn a_terminated_order_that_was_charged_is_stuck_until_a_person_resolves_it() {
    let team = Team::open(MAPPED, &["reserve"]).await;
    team.blocked("1").await;
    SHARED.cli(&["workflow", "terminate", "-w", &team.id("1")]).await;
    let view = team.listed("1", Status::Stuck).await;
    let situation = view.situation.as_ref().unwrap();
    assert_eq!((&situation.stop, situation.next_try_at), (&Some(Stop::Abandoned("Terminated".into())), None));
    assert!(situation.case.is_some() && situation.facts[0].outstanding);
    assert_eq!(view.actions, [Action::Resolve]);
    assert_eq!(team.act(&view, Action::Resolve).await.status, Status::Resolved);
}

#[tokio::test]
async fn an_encrypted_input_is_described_and_a_workflow_that_fails_in_its_own_code_is_found() {
    let team = Team::open(MAPPED, &[]).await;
    team.order("1", &["--input-base64", "--input-meta", "encoding=binary/encrypted", "-i", "AP8AgA=="]).await;
    let view = team.listed("1", Status::Blocked).await;
    assert_eq!(view.payload, crate::harness::json(r#"{"arguments":[{"bytes":4,"encoding":"binary/encrypted"}]}"#));
    assert_eq!(
        (view.step.as_deref(), why_not(&view, Action::Retry)),
        (Some("workflow-code"), Some(WhyNot::NoActivity))
    );
    assert_eq!(view.situation.unwrap().watch.unwrap().temporal.unwrap().why_no_fix, Some(WhyNot::Unreadable));
    SHARED.cli(&["workflow", "delete", "-w", &team.id("1")]).await;
    team.until_view(view.id, |view| view.status != Status::Blocked).await;
}

#[tokio::test]
async fn a_search_for_an_id_asks_temporal() {
    let team = Team::open("", &[]).await;
    team.order("it's", &["-i", "{}"]).await;
    team.listed("it's", Status::Completed).await;
    // Another node has the job of watching, so only the search can find it.
    let database = Database::create().await;
    database.execute("insert into jobs values ('theirs', 'watch_workflows', gen_random_uuid()); insert into nodes select holder, 'infinity' from jobs").await;
    let desk = Node::launch(database.options(), config(&format!("temporal: '{}'", SHARED.url()), "".as_ref())).await;
    let found = crate::harness::eventually(async || {
        desk.engine.desk.search.only_match(&caller(Role::Support), &team.id("it's")).await.unwrap().ok_or(String::new())
    })
    .await;
    assert_eq!(desk.view(found).await.status, Status::Completed);
    assert_eq!(database.count("select count(*) from workflows").await, 1);
}

#[tokio::test]
async fn a_workflow_that_the_team_resets_follows_its_new_run() {
    let team = Team::open(MAPPED, &["reserve"]).await;
    let run_of = |view: &WorkflowView| view.situation.clone().unwrap().watch.unwrap().temporal.unwrap().run;
    let before = team.blocked("1").await;

    SHARED
        .cli(&["workflow", "reset", "-w", &team.id("1"), "--type", "LastWorkflowTask", "--reason", "bad deploy"])
        .await;

    team.until_view(before.id, |view| run_of(view) != run_of(&before)).await;
    let looks = "select from watches where looked_at > (select max(at) from timeline) + interval '6 seconds'";
    team.database.until_some_row(looks).await;
    assert_eq!(team.database.count("select count(*) from timeline where kind in ('stuck', 'compensated')").await, 0);
    assert_eq!(team.database.count("select count(*) from workflows where status = 'blocked'").await, 1);
}

#[tokio::test]
async fn more_pages_than_the_server_lists_in_a_second_are_all_read() {
    let server = crate::server::Server::start_with(sink_rig::free_port(), &["frontend.namespaceRPS.visibility=1"]);
    let mut connection = server.client().await.connection().clone();
    for id in 0..60 {
        let request = StartWorkflowExecutionRequest {
            namespace: "default".into(),
            workflow_id: id.to_string(),
            request_id: id.to_string(),
            workflow_type: Some(WorkflowType { name: "Order".into() }),
            task_queue: Some(TaskQueue { name: "idle".into(), ..Default::default() }),
            ..Default::default()
        };
        connection.start_workflow_execution(request.into_request()).await.unwrap();
    }
    let database = Database::create().await;

    let _desk = Node::launch(database.options(), config(&format!("temporal: '{}'", server.url()), "".as_ref())).await;

    database.until_some_row("select from workflows having count(*) = 60").await;
}
