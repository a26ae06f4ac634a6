//! People's actions, their roles and their audit records.

use model::{
    access::Role,
    action::Action,
    machine::EntryKind,
    problem::ProblemKind,
    status::Status,
    view::{AuditFilter, WorkflowView},
};
use strum::VariantArray;

use crate::{
    harness::{Answer, CONFIG, Gate, Rig, action, caller, flow, order, problem},
    host,
};

/// Shipping refuses once, and is not tried again unless a person asks.
async fn refused_postcode(payload: &str) -> (Rig, WorkflowView) {
    let rig = Rig::new(&flow(&["pay", "ship, on_refusal: fix, retry: { first: 30m }"])).await;
    rig.service.on("/ship", [Answer::status(422), Answer::ok()]);
    let blocked = rig.until(rig.start("1001", payload).await, Status::Blocked).await;
    (rig, blocked)
}

#[tokio::test]
async fn a_fix_of_one_field_leaves_every_digit_of_the_others() {
    let payload = |zip| format!(r#"{{"id":9007199254740993,"to":{{"lat":0.12345678901234567891,"zip":"{zip}"}}}}"#);
    let (rig, blocked) = refused_postcode(&payload("0000")).await;

    rig.fix(&blocked, r#"{"to":{"zip":"04524"}}"#).await.unwrap();

    assert_eq!(rig.until(blocked.id, Status::Completed).await.payload.as_str(), payload("04524"));
    let calls = rig.service.calls("/ship");
    assert_eq!(calls[1].body, payload("04524"));
    assert_ne!(calls[0].key(), calls[1].key());
    assert_eq!(rig.service.paths(), ["/pay", "/ship", "/ship"]);
}

#[tokio::test]
async fn of_two_fixes_at_once_one_wins_and_only_that_one_is_audited() {
    for nodes in [1, 2] {
        let (rig, blocked) = refused_postcode(r#"{"zip":0}"#).await;
        let second = rig.another_node(CONFIG).await;
        let other = if nodes == 1 { &rig.first } else { &second };

        let (one, two) = tokio::join!(rig.fix(&blocked, r#"{"zip":1}"#), other.fix(&blocked, r#"{"zip":2}"#));

        let (zip, lost) = if one.is_ok() { (1, two) } else { (2, one) };
        assert_eq!(problem(lost).kind, ProblemKind::Stale);
        rig.until(blocked.id, Status::Completed).await;
        let bodies: Vec<String> = rig.service.calls("/ship").into_iter().map(|call| call.body).collect();
        assert_eq!(bodies[1..], [format!(r#"{{"zip":{zip}}}"#)]);

        let filter = AuditFilter { workflow: Some(blocked.id), ..AuditFilter::default() };
        let audit = rig.engine.desk.audit.list(&caller(Role::Manager), &filter).await.unwrap().items;
        let [record] = &audit[..] else { panic!("{audit:?}") };
        let told = [&record.actor, &record.action, &record.subject, record.reason.as_ref().unwrap()];
        assert_eq!(told, ["operator-1", "retry", "order 1001", "ticket 7"]);
        assert!(record.detail.as_str().contains(&format!(r#"{{"path":"zip","before":"0","after":"{zip}"}}"#)));
    }
}

#[tokio::test]
async fn an_action_waits_for_the_call_in_flight_and_is_stale_if_that_call_succeeds() {
    let (rig, gate) = (Rig::new(&flow(&["pay"])).await, Gate::default());
    rig.service.on("/pay", [Answer::status(503), Answer::ok().behind(&gate)]);
    let id = rig.start("1001", "{}").await;
    rig.service.until_called("/pay", 2).await;

    let compensate = rig.send(id, action(Action::Compensate, &rig.view(id).await));
    let (result, ()) = tokio::join!(compensate, async {
        host::until_an_action_waits(&rig, id).await;
        gate.open();
    });

    assert_eq!(problem(result).kind, ProblemKind::Stale);
    assert_eq!(rig.view(id).await.status, Status::Completed);
    assert_eq!(rig.service.paths(), ["/pay", "/pay"]);
}

#[tokio::test]
async fn an_action_takes_account_of_the_failure_that_it_waited_for() {
    let (rig, gate) = (Rig::new(&flow(&["order", "pay"])).await, Gate::default());
    rig.service.on("/pay", [Answer::status(429), Answer::status(500).behind(&gate)]);
    let id = rig.start("1001", "{}").await;
    rig.service.until_called("/pay", 2).await;
    let seen = rig.view(id).await;
    assert_eq!(seen.situation.as_ref().unwrap().undo_plan.len(), 1);

    tokio::join!(rig.act(&seen, Action::Compensate), async {
        host::until_an_action_waits(&rig, id).await;
        gate.open();
    });

    rig.until(id, Status::Compensated).await;
    assert_eq!(rig.service.course(), ["/order", "/pay", "/pay/undo", "/order/undo"]);
}

#[tokio::test]
async fn a_paused_workflow_is_resolved_as_it_stands() {
    let (rig, blocked) = refused_postcode("{}").await;

    let resolved = rig.act(&rig.act(&blocked, Action::Pause).await, Action::Resolve).await;

    let view = rig.view(blocked.id).await;
    assert_eq!((view.status, view.ended_at), (Status::Resolved, Some(resolved.timeline.last().unwrap().at)));
    assert_eq!(view.timeline.last().unwrap().kind, EntryKind::Resolve);
    assert_eq!(problem(rig.send(view.id, action(Action::Retry, &view)).await).subject, "ended");
    assert_eq!(rig.service.paths(), ["/pay", "/ship"]);
}

#[tokio::test]
async fn a_role_without_the_right_is_refused_and_changes_nothing() {
    let (rig, blocked) = refused_postcode("{}").await;
    let (engine, stuck) = (&rig.engine, rig.act(&blocked, Action::Pause).await);
    let audited = rig.database.count("select count(*) from audit").await;

    let mut refusals = vec![
        problem(engine.starter.start(&caller(Role::Support), order("1002", "{}")).await),
        problem(engine.desk.audit.list(&caller(Role::Operator), &AuditFilter::default()).await),
        problem(engine.desk.flows.put(&caller(Role::Manager), "order", flow(&["a"]).as_bytes()).await),
        problem(
            engine
                .desk
                .accounts
                .create_token(&caller(Role::Manager), &model::view::NewToken::new("mine", Role::Admin))
                .await,
        ),
        problem(engine.desk.accounts.add_user(&caller(Role::Manager), "me", Role::Admin, "long enough").await),
    ];
    for reader in [caller(Role::Support), caller(Role::Service)] {
        assert_eq!(engine.desk.workflows.show(&reader, stuck.id).await.unwrap().actions, []);
        for &what in Action::VARIANTS {
            refusals.push(problem(engine.desk.actions.act(&reader, stuck.id, action(what, &stuck)).await));
        }
    }

    assert!(refusals.iter().all(|refusal| refusal.kind == ProblemKind::Forbidden), "{refusals:?}");
    assert_eq!(rig.view(stuck.id).await.timeline, stuck.timeline);
    assert_eq!(rig.database.count("select count(*) from audit").await, audited);
}
