//! Actions that need a second person.

use model::{
    access::{Caller, Role},
    action::{Action, ActionRequest},
    problem::ProblemKind,
    status::Status,
    view::{Approval, ApprovalAction, ApprovalRequest, NewToken, WorkflowView},
};

use crate::harness::{Answer, Rig, action, caller, flow, problem};

async fn refused_refund() -> (Rig, WorkflowView) {
    let rig =
        Rig::new(&flow(&["refund, approval: true, on_refusal: fix, fix_within: 2h, retry: { first: 1h, max: 1h }"]))
            .await;
    rig.service.on("/refund", [Answer::status(422), Answer::ok()]);
    let seen = rig.until(rig.start("1042", r#"{"amount": 900}"#).await, Status::Blocked).await;
    (rig, seen)
}

fn asked(view: WorkflowView) -> Approval {
    view.situation.unwrap().approval.unwrap()
}

async fn decide(rig: &Rig, role: Role, approval: &Approval, action: ApprovalAction) -> store::Result<WorkflowView> {
    rig.engine
        .desk
        .actions
        .act_on_approval(&caller(role), approval.id, ApprovalRequest { action, reason: "checked".into() })
        .await
}

#[tokio::test]
async fn a_fix_waits_for_a_manager_and_is_then_carried_out_once() {
    let (rig, seen) = refused_refund().await;

    let approval = asked(rig.fix(&seen, r#"{"amount": 90}"#).await.unwrap());

    assert_eq!((approval.changes[0].after.as_deref(), rig.view(seen.id).await.revision), (Some("90"), seen.revision));
    assert_eq!(
        problem(decide(&rig, Role::Operator, &approval, ApprovalAction::Approve).await).kind,
        ProblemKind::Forbidden
    );
    let approve = |role| decide(&rig, role, &approval, ApprovalAction::Approve);
    let (one, other) = tokio::join!(approve(Role::Manager), approve(Role::Admin));
    assert_ne!(one.is_ok(), other.is_ok());
    let timeline = rig.until(seen.id, Status::Completed).await.timeline;
    let entry = timeline.iter().find(|entry| entry.detail.approved_by.is_some()).unwrap();
    assert_eq!(entry.actor.as_deref(), Some("operator-1"));
    assert_eq!(
        rig.service.calls("/refund")[1..].iter().map(|call| &*call.body).collect::<Vec<_>>(),
        [r#"{"amount":90}"#]
    );
}

#[tokio::test]
async fn nobody_approves_their_own_request() {
    let (rig, seen) = refused_refund().await;
    let approval = asked(
        rig.engine.desk.actions.act(&caller(Role::Manager), seen.id, action(Action::Compensate, &seen)).await.unwrap(),
    );

    assert_eq!(approval.actions, [ApprovalAction::Withdraw]);
    assert_eq!(
        problem(decide(&rig, Role::Manager, &approval, ApprovalAction::Approve).await).kind,
        ProblemKind::OwnRequest
    );
    decide(&rig, Role::Admin, &approval, ApprovalAction::Decline).await.unwrap();
    let after = rig.view(seen.id).await;
    assert_eq!((after.status, after.situation.unwrap().approval), (Status::Blocked, None));
}

#[tokio::test]
async fn a_request_lapses_when_the_workflow_moves_on_or_another_replaces_it() {
    let (rig, seen) = refused_refund().await;
    let first = asked(rig.fix(&seen, r#"{"amount": 90}"#).await.unwrap());
    let second = asked(rig.fix(&seen, r#"{"amount": 9000}"#).await.unwrap());
    assert_eq!(problem(decide(&rig, Role::Manager, &first, ApprovalAction::Approve).await).kind, ProblemKind::NotOpen);

    rig.act(&seen, Action::Pause).await;

    assert!(asked(rig.view(seen.id).await).has_lapsed);
    assert_eq!(problem(decide(&rig, Role::Manager, &second, ApprovalAction::Approve).await).kind, ProblemKind::Stale);
    assert_eq!(rig.service.calls("/refund").len(), 1);
}

#[tokio::test]
async fn an_earlier_fix_a_lifted_doubt_and_a_move_each_wait_for_approval() {
    const ORDER: &str = "order, on_refusal: fix, retry: { first: 1h, max: 1h }, fix_within: 2h";
    let rig = Rig::new(&flow(&[ORDER, "pay, approval: true"])).await;
    rig.service.on("/order", [Answer::status(422), Answer::ok()]);
    rig.service.on("/pay", [Answer::status(500)]);
    let seen = rig.until(rig.start("1042", r#"{"total":39000}"#).await, Status::Blocked).await;
    rig.load(&flow(&[ORDER, "pay"])).await;

    assert_eq!(asked(rig.fix(&seen, r#"{"total":100}"#).await.unwrap()).changes[0].after.as_deref(), Some("100"));
    assert_eq!(asked(rig.act(&seen, Action::Move).await).action, Action::Move);
    rig.act(&seen, Action::Retry).await;
    assert_eq!(rig.service.until_called("/pay", 1).await[0].body, r#"{"total":39000}"#);

    let paused = rig.act(&seen, Action::Pause).await;
    let lift = ActionRequest { not_applied: true, ..action(Action::Pause, &paused) };
    assert!(asked(rig.send(seen.id, lift).await.unwrap()).not_applied);
    assert!(rig.view(seen.id).await.situation.unwrap().calls[1].in_doubt);
    assert_eq!(
        problem(rig.engine.desk.actions.cancel(&caller(Role::Operator), seen.id, "asked").await).kind,
        ProblemKind::ApprovalNeeded
    );
}

#[tokio::test]
async fn the_history_has_each_request_and_its_end_and_the_dashboard_counts_those_that_wait() {
    let (rig, seen) = refused_refund().await;
    let waiting = async || {
        rig.engine.desk.dashboard.figures(&caller(Role::Manager), &Default::default()).await.unwrap().to_approve
    };
    rig.fix(&seen, r#"{"amount": 1}"#).await.unwrap();
    let second = asked(rig.fix(&seen, r#"{"amount": 2}"#).await.unwrap());
    assert_eq!(waiting().await, 1);
    decide(&rig, Role::Manager, &second, ApprovalAction::Decline).await.unwrap();
    assert_eq!(waiting().await, 0);

    // What was asked for can no longer be carried out by the time that it is approved.
    let third = asked(rig.fix(&seen, r#"{"amount": 3}"#).await.unwrap());
    rig.database.execute("update approvals set request = replace(request, '\"retry\"', '\"mark_done\"')").await;
    assert_eq!(
        problem(decide(&rig, Role::Manager, &third, ApprovalAction::Approve).await).kind,
        ProblemKind::NotApplicable
    );

    use model::view::ApprovalEvent::*;
    let history = rig.view(seen.id).await.situation.unwrap().requests;
    let events: Vec<_> = history.iter().map(|record| record.event).collect();
    assert_eq!(events, [AskApproval, RequestReplaced, AskApproval, Decline, AskApproval, Approve, ApprovedNotDone]);
    assert_eq!((&*history[3].actor, history[3].reason.as_deref()), ("manager-1", Some("checked")));
    assert!(history[6].reason.as_ref().unwrap().contains("not stuck"));
    let declined = model::view::AuditFilter { q: Some("DECLINED 1042".into()), ..Default::default() };
    assert_eq!(rig.engine.desk.audit.list(&caller(Role::Manager), &declined).await.unwrap().items.len(), 1);
}

#[tokio::test]
async fn a_token_counts_as_its_maker_and_cannot_pass_for_a_user() {
    let (rig, seen) = refused_refund().await;
    let (accounts, admin, other) =
        (&rig.engine.desk.accounts, caller(Role::Admin), Caller::new("admin-2", Role::Admin));
    accounts.add_user(&admin, "manager-1", Role::Manager, "long enough").await.unwrap();
    let token = async |maker: &Caller, name: &str| {
        let secret = accounts.create_token(maker, &NewToken::new(name, Role::Admin)).await.unwrap();
        accounts.bearer_of(&secret).await.unwrap().unwrap()
    };
    let own = token(&admin, "Manager-1").await;
    let (own_twice_removed, anothers) = (token(&own, "script").await, token(&other, "bot").await);
    let approval = asked(rig.engine.desk.actions.act(&admin, seen.id, action(Action::Retry, &seen)).await.unwrap());
    let approve = async |by: &Caller| {
        let request = ApprovalRequest { action: ApprovalAction::Approve, reason: "checked".into() };
        rig.engine.desk.actions.act_on_approval(by, approval.id, request).await
    };

    assert_eq!(own.name, "Manager-1 (token)");
    for by in [&own, &own_twice_removed] {
        assert_eq!(problem(approve(by).await).kind, ProblemKind::OwnRequest);
    }
    approve(&anothers).await.unwrap();
    let approved = rig.view(seen.id).await.situation.unwrap().requests.pop().unwrap();
    assert_eq!((&*approved.actor, approved.made_by.as_deref()), ("bot", Some("admin-2")));
}
