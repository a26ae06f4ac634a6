//! People's actions on a team's workflows.

use model::{
    access::Role,
    action::{Action, WhyNot},
    problem::ProblemKind,
    status::Status,
    view::{AuditFilter, BulkRequest, CallState, CaseFilter, WorkflowView},
};

use crate::{
    harness::{action, caller, json, problem},
    team::{MAPPED, Team},
    watching::why_not,
};

async fn audited(team: &Team, view: &WorkflowView) -> Vec<String> {
    let filter = AuditFilter { workflow: Some(view.id), ..AuditFilter::default() };
    team.engine
        .desk
        .audit
        .list(&caller(Role::Manager), &filter)
        .await
        .unwrap()
        .items
        .into_iter()
        .rev()
        .map(|it| it.action)
        .collect()
}

#[tokio::test]
async fn a_retry_that_fails_again_keeps_the_count_and_one_after_a_restock_completes() {
    let team = Team::open(MAPPED, &["reserve"]).await;
    let blocked = team.blocked("1").await;
    assert_eq!(team.act(&blocked, Action::Retry).await.status, Status::Blocked);
    let is_resting = |view: &WorkflowView| {
        view.situation.as_ref().unwrap().next_try_at.is_some_and(|at| (at - view.started_at).num_seconds() > 600)
    };
    let again = team.until_view(blocked.id, is_resting).await;
    assert_eq!((again.steps[1].tries, again.revision), (4, blocked.revision + 1));
    assert_eq!(problem(team.send(blocked.id, action(Action::Retry, &blocked)).await).kind, ProblemKind::Stale);
    team.shop.failing.lock().clear();
    team.act(&again, Action::Retry).await;
    team.until(blocked.id, Status::Completed).await;
    assert_eq!(team.done(), ["charge", "reserve", "book"]);
    assert_eq!(audited(&team, &blocked).await, ["retry", "temporal_confirmed", "retry", "temporal_confirmed"]);
}

#[tokio::test]
async fn a_whole_cause_is_retried_in_bulk() {
    let team = Team::open(MAPPED, &["reserve"]).await;
    let blocked = futures::future::join_all(["1", "2", "3"].map(|name| team.blocked(name))).await;
    team.shop.failing.lock().clear();
    let request = BulkRequest {
        action: Action::Retry,
        reason: "restocked".into(),
        workflows: Vec::new(),
        filter: Some(CaseFilter::default()),
        on_version: None,
        preview: None,
        started_before: None,
        per_second: None,
    };
    team.engine.desk.bulk.begin(&caller(Role::Operator), &request).await.unwrap();
    for view in blocked {
        team.until(view.id, Status::Completed).await;
    }
    team.database.until_some_row("select from bulk_items where result = 'done' having count(*) = 3").await;
    assert_eq!(team.done().len(), 9);
}

#[tokio::test]
async fn work_by_hand_begins_with_a_pause_and_carries_the_persons_name() {
    let team = Team::open(MAPPED, &["reserve"]).await;
    let blocked = team.blocked("1").await;
    assert_eq!(why_not(&blocked, Action::MarkDone), Some(WhyNot::NotStuck));
    let paused = team.act(&blocked, Action::Pause).await;
    assert_eq!((paused.status, &paused.steps[1].last_error), (Status::Stuck, &blocked.steps[1].last_error));
    team.act(&paused, Action::MarkDone).await;
    let view = team.until(blocked.id, Status::Completed).await;
    assert_eq!((view.situation.unwrap().calls[1].state, team.done()), (CallState::DoneByHand, vec!["charge", "book"]));
    assert!(team.history("1").await.contains("operator-1 (sagadesk)"));
}

#[tokio::test]
async fn a_cancelled_order_that_undoes_and_returns_is_compensated_and_is_not_cancelled_twice() {
    let team = Team::open(MAPPED, &["reserve", "refund"]).await;
    let blocked = team.blocked("1").await;
    team.act(&blocked, Action::Compensate).await;
    let undoing =
        team.until_view(blocked.id, |view| view.steps[0].tries == 2 && view.steps[0].last_error.is_some()).await;
    assert_eq!(
        (undoing.status, why_not(&undoing, Action::Compensate)),
        (Status::Compensating, Some(WhyNot::AlreadyUndoing))
    );
    let paused = team.act(&undoing, Action::Pause).await;
    team.shop.failing.lock().clear();
    team.act(&paused, Action::Retry).await;
    team.until(blocked.id, Status::Compensated).await;
    assert_eq!(team.done(), ["charge", "refund"]);
    let history = team.history("1").await;
    assert!(history.contains("WORKFLOW_EXECUTION_COMPLETED") && history.contains("ticket 7"), "{history}");
}

#[tokio::test]
async fn a_fix_goes_as_the_named_signal_and_one_that_nothing_listens_for_is_not_called_done() {
    let fix = async |settings: &str| {
        let team = Team::open(settings, &[]).await;
        team.order("1", &["-i", r#"{"zip":"00000"}"#]).await;
        let waiting = team.listed("1", Status::Blocked).await;
        assert_eq!(why_not(&waiting, Action::Retry), Some(WhyNot::NoActivity));
        (team.fix(&waiting, r#"{"zip":"04524"}"#).await, waiting, team)
    };
    let misspelt = MAPPED.replace("fix_signal: fix", "fix_signal: fxi");
    let (named, misspelt, unnamed) = tokio::join!(fix(MAPPED), fix(&misspelt), fix("writable: true"));

    let (fixed, _, team) = named;
    assert_eq!(team.until(fixed.unwrap().id, Status::Completed).await.payload, json(r#"{"zip":"04524"}"#));

    let (result, waiting, team) = misspelt;
    assert_eq!(problem(result).kind, ProblemKind::Unconfirmed);
    assert_eq!(audited(&team, &waiting).await, ["retry", "temporal_unconfirmed"]);
    assert_eq!(team.view(waiting.id).await.payload, waiting.payload);

    let (result, waiting, _) = unnamed;
    assert_eq!(
        (problem(result).subject.as_str(), why_not(&waiting, Action::Compensate)),
        ("no-fix-signal", Some(WhyNot::UndosUnknown))
    );
}

#[tokio::test]
async fn a_retry_that_would_time_out_at_once_is_refused() {
    let team = Team::open(MAPPED, &["reserve"]).await;
    let paused = team.act(&team.blocked("1").await, Action::Pause).await;
    let limit = ["--activity-id", "2", "--schedule-to-close-timeout", "1s"];
    crate::server::SHARED.cli(&[&["activity", "update-options", "-w", &team.id("1")][..], &limit].concat()).await;

    let paused = team.until_view(paused.id, |view| !view.actions.contains(&Action::Retry)).await;

    assert_eq!(problem(team.send(paused.id, action(Action::Retry, &paused)).await).subject, "past-time-limit");
    assert!(paused.status == Status::Stuck && paused.actions.contains(&Action::MarkDone));
}
