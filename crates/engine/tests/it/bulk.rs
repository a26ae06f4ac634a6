//! One action on many workflows.

use model::{
    access::Role,
    action::{Action, WhyNot},
    problem::ProblemKind,
    status::Status,
    view::{
        Bulk, BulkFilter, BulkOutcome, BulkRequest, BulkResult, CaseFilter, Chosen, ServiceAction, ServiceRequest,
        WorkflowView,
    },
};

use crate::harness::{Answer, CONFIG, Gate, Node, Rig, caller, eventually, flow, problem};

/// That many orders, each paid for and then refused by `/ship`, which is mended but would not be asked for an hour.
async fn blocked(count: usize) -> (Rig, Vec<WorkflowView>) {
    let rig = Rig::new(&flow(&["pay", "ship, on_refusal: fix, fix_within: 2h, retry: { first: 1h, max: 1h }"])).await;
    rig.service.on("/ship", [Answer::status(409)]);
    let mut views = Vec::new();
    for key in 0..count {
        views.push(rig.until(rig.start(&key.to_string(), "{}").await, Status::Blocked).await);
    }
    rig.service.on("/ship", [Answer::ok()]);
    (rig, views)
}

fn whole_queue(action: Action, per_second: u16) -> BulkRequest {
    let (filter, per_second) = (Some(CaseFilter::default()), Some(per_second));
    BulkRequest {
        action,
        reason: "restocked".into(),
        workflows: Vec::new(),
        filter,
        on_version: None,
        preview: None,
        started_before: None,
        per_second,
    }
}

async fn begin(node: &Node, request: &BulkRequest) -> i64 {
    node.engine.desk.bulk.begin(&caller(Role::Operator), request).await.unwrap().id
}

async fn until(node: &Node, id: i64, holds: impl Fn(&Bulk) -> bool) -> Bulk {
    eventually(async || {
        let bulk = node.engine.desk.bulk.show(&caller(Role::Operator), id, &BulkFilter::default()).await.unwrap();
        if holds(&bulk) { Ok(bulk) } else { Err(format!("{bulk:?}")) }
    })
    .await
}

#[tokio::test]
async fn of_thirteen_the_six_that_moved_on_are_skipped_with_their_reasons() {
    let (rig, views) = blocked(13).await;
    let workflows = views.iter().map(|view| Chosen { id: view.id, revision: Some(view.revision) }).collect();
    for view in &views[..4] {
        rig.act(view, Action::Retry).await;
        rig.until(view.id, Status::Completed).await;
    }
    rig.service.on("/ship", [Answer::status(409)]);
    rig.act(&views[4], Action::Retry).await;
    rig.until(views[4].id, Status::Blocked).await;
    rig.service.on("/ship", [Answer::ok()]);
    rig.act(&views[5], Action::Pause).await;

    let id = begin(&rig, &BulkRequest { workflows, filter: None, ..whole_queue(Action::Retry, 100) }).await;

    let bulk = until(&rig, id, |bulk| bulk.ended_at.is_some()).await;
    assert_eq!((bulk.done, bulk.skipped, bulk.total()), (7, 6, 13));
    let why = |view: &WorkflowView| bulk.items.iter().find(|item| item.id == view.id).unwrap().problem.clone();
    assert!(views[..4].iter().all(|view| why(view) == Some(WhyNot::Ended.refusal_of(Action::Retry))));
    assert_eq!(why(&views[4]).unwrap().kind, ProblemKind::Stale);
    assert_eq!(why(&views[5]), Some(WhyNot::Paused.refusal_of(Action::Retry)));
    for view in &views[6..] {
        rig.until(view.id, Status::Completed).await;
    }
    assert_eq!(rig.view(views[5].id).await.status, Status::Stuck);
}

#[tokio::test]
async fn a_preview_changes_nothing_and_later_workflows_are_left_out() {
    let (rig, views) = blocked(3).await;
    let request = whole_queue(Action::Compensate, 100);
    let preview = rig.engine.desk.bulk.preview(&caller(Role::Operator), &request).await.unwrap();
    assert_eq!((preview.count, preview.sample.len()), (3, 3));
    rig.service.on("/ship", [Answer::status(409)]);
    let later = rig.until(rig.start("later", "{}").await, Status::Blocked).await;
    assert!(rig.service.calls("/pay/undo").is_empty());

    let id = begin(&rig, &BulkRequest { started_before: Some(preview.at), ..request }).await;

    assert_eq!(until(&rig, id, |bulk| bulk.ended_at.is_some()).await.total(), 3);
    for view in views {
        rig.until(view.id, Status::Compensated).await;
    }
    assert_eq!((rig.service.calls("/pay/undo").len(), rig.view(later.id).await.status), (3, Status::Blocked));
}

#[tokio::test]
async fn two_nodes_together_keep_to_the_pace() {
    let (rig, _) = blocked(12).await;
    let _second = rig.another_node(CONFIG).await;
    let began = std::time::Instant::now();

    begin(&rig, &whole_queue(Action::Retry, 4)).await;

    // A slow machine can only make the calls later.
    for (place, call) in rig.service.until_called("/ship", 24).await[12..].iter().enumerate() {
        assert!((call.at - began).as_secs_f64() >= (place / 4) as f64, "call {place} came after {:?}", call.at - began);
    }
}

#[tokio::test]
async fn it_goes_on_after_a_restart_and_acts_on_each_once() {
    let (rig, _) = blocked(8).await;
    let id = begin(&rig, &whole_queue(Action::Retry, 2)).await;
    until(&rig, id, |bulk| bulk.done > 0).await;

    rig.engine.shutdown().await;
    assert!(rig.database.count("select count(*) from bulk_items where result = 'waiting'").await > 0);
    let restarted = rig.another_node(CONFIG).await;

    assert_eq!(until(&restarted, id, |bulk| bulk.ended_at.is_some()).await.done, 8);
    assert_eq!(rig.database.count("select count(*) from audit where action = 'retry'").await, 8);
}

#[tokio::test]
async fn cancelling_leaves_the_rest_as_they_were() {
    let (rig, _) = blocked(20).await;
    let id = begin(&rig, &whole_queue(Action::Retry, 1)).await;
    until(&rig, id, |bulk| bulk.done > 0).await;

    rig.engine.desk.bulk.cancel(&caller(Role::Manager), id, "too soon").await.unwrap();

    let bulk = until(&rig, id, |bulk| bulk.ended_at.is_some()).await;
    assert_eq!((bulk.done + bulk.cancelled, bulk.cancelled_by.as_deref()), (20, Some("manager-1")));
    let left: Vec<_> = bulk.items.iter().filter(|item| item.result == BulkResult::Cancelled).collect();
    assert!(!left.is_empty() && left.iter().all(|item| item.workflow.as_ref().unwrap().status == Status::Blocked));
}

#[tokio::test]
async fn support_and_wrong_requests_are_refused() {
    let (rig, _) = blocked(1).await;
    let refusal = async |role, request| problem(rig.engine.desk.bulk.begin(&caller(role), &request).await).kind;

    assert_eq!(refusal(Role::Support, whole_queue(Action::Retry, 1)).await, ProblemKind::Forbidden);
    assert_eq!(refusal(Role::Operator, whole_queue(Action::Resolve, 1)).await, ProblemKind::InvalidRequest);
    assert_eq!(refusal(Role::Operator, whole_queue(Action::Retry, 0)).await, ProblemKind::InvalidRequest);
    assert_eq!(rig.database.count("select count(*) from bulk_actions").await, 0);
}

fn whys(bulk: &Bulk) -> Vec<&str> {
    bulk.items.iter().map(|item| item.problem.as_ref().map_or("", |problem| &*problem.subject)).collect()
}

/// The scripted service does not ignore a second refund: each call counts.
#[tokio::test]
async fn a_refund_that_a_colleague_has_stopped_is_not_sent_and_the_preview_says_whose_it_is() {
    let rig = Rig::new(&flow(&["pay", "ship"])).await;
    rig.service.on("/ship", [Answer::status(422)]);
    rig.service.on("/pay/undo", [Answer::status(422), Answer::status(422), Answer::ok()]);
    let by_hand = rig.until(rig.start("by hand", "{}").await, Status::Stuck).await;
    let other = rig.until(rig.start("other", "{}").await, Status::Stuck).await;
    rig.act(&by_hand, Action::Pause).await;

    let (manager, request) = (caller(Role::Manager), whole_queue(Action::Retry, 100));
    let preview = rig.engine.desk.bulk.preview(&manager, &request).await.unwrap();
    let pause = preview.handling[0].1.pause.clone().unwrap();
    assert_eq!((preview.held_back, preview.sample[0].1), (1, Some(WhyNot::Paused)));
    assert_eq!((&*pause.author, &*pause.text), ("operator-1", "ticket 7"));
    let rows = rig.engine.desk.cases.list(&manager, &CaseFilter::default()).await.unwrap().items;
    assert_eq!((&rows[0].handling.pause, &rows[1].handling.pause), (&Some(pause), &None));

    let bulk = until(&rig, begin(&rig, &request).await, |bulk| bulk.ended_at.is_some()).await;
    rig.until(other.id, Status::Compensated).await;
    assert_eq!(whys(&bulk), ["paused", ""]);
    assert_eq!((rig.service.calls("/pay/undo").len(), rig.view(by_hand.id).await.status), (3, Status::Stuck));
}

#[tokio::test]
async fn a_request_for_approval_is_left_alone_though_it_came_after_the_preview() {
    let rig = Rig::new(&flow(&["pay, approval: true, on_refusal: fix, fix_within: 2h, retry: { first: 1h }"])).await;
    rig.service.on("/pay", [Answer::status(422)]);
    let seen = rig.until(rig.start("1", "{}").await, Status::Blocked).await;
    let request = whole_queue(Action::Retry, 100);
    let preview = rig.engine.desk.bulk.preview(&caller(Role::Operator), &request).await.unwrap();
    let asked = rig.fix(&seen, r#"{"amount": 90}"#).await.unwrap().situation.unwrap().approval;

    let id = begin(&rig, &BulkRequest { preview: Some(preview.id), ..request }).await;

    assert_eq!(whys(&until(&rig, id, |bulk| bulk.ended_at.is_some()).await), ["awaits-approval"]);
    assert_eq!(rig.view(seen.id).await.situation.unwrap().approval, asked);
}

#[tokio::test]
async fn an_older_order_that_joins_the_cause_after_the_preview_is_not_compensated() {
    for by_id in [true, false] {
        let (rig, views) = blocked(2).await;
        let gate = Gate::default();
        rig.service.on("/ship", [Answer::status(409).behind(&gate)]);
        let third = rig.start("third", "{}").await;
        let request = whole_queue(Action::Compensate, 100);
        let preview = rig.engine.desk.bulk.preview(&caller(Role::Operator), &request).await.unwrap();
        gate.open();
        rig.until(third, Status::Blocked).await;
        rig.act(&views[1], Action::Retry).await;
        rig.service.until_called("/ship", 4).await;

        let (preview, started_before) = if by_id { (Some(preview.id), None) } else { (None, Some(preview.at)) };
        let id = begin(&rig, &BulkRequest { preview, started_before, ..request }).await;

        let bulk = until(&rig, id, |bulk| bulk.ended_at.is_some() && bulk.went_on == 1).await;
        assert_eq!((bulk.total(), bulk.skipped, rig.service.calls("/pay/undo").len()), (2, 1, 1));
    }
}

#[tokio::test]
async fn each_retry_is_reported_as_waiting_and_then_as_gone_on_or_failed_again() {
    let (rig, _) = blocked(8).await;
    let switch = async |action| {
        let request = ServiceRequest { action, reason: "outage".into() };
        rig.engine.desk.services.act(&caller(Role::Operator), "shop", request).await.unwrap();
    };
    rig.service.on("/ship", std::iter::repeat_n(Answer::ok(), 4).chain([Answer::status(409)]));
    switch(ServiceAction::Pause).await;

    let id = begin(&rig, &whole_queue(Action::Retry, 100)).await;
    let bulk = until(&rig, id, |bulk| bulk.ended_at.is_some()).await;
    assert_eq!((bulk.went_on, bulk.failed_again, bulk.pending), (0, 0, 8));
    switch(ServiceAction::Resume).await;

    let bulk = until(&rig, id, |bulk| bulk.pending == 0).await;
    assert_eq!((bulk.went_on, bulk.failed_again), (4, 4));
    let filter = BulkFilter { outcome: Some(BulkOutcome::FailedAgain), ..BulkFilter::default() };
    let failed = rig.engine.desk.bulk.show(&caller(Role::Operator), id, &filter).await.unwrap().items;
    assert_eq!(
        failed.iter().map(|item| item.workflow.as_ref().unwrap().status).collect::<Vec<_>>(),
        [Status::Blocked; 4]
    );
}

#[tokio::test]
async fn support_does_not_read_a_reason_that_was_given_for_many_customers() {
    let (rig, views) = blocked(2).await;
    let request = BulkRequest { reason: "Mina Park complained".into(), ..whole_queue(Action::Retry, 100) };
    until(&rig, begin(&rig, &request).await, |bulk| bulk.ended_at.is_some()).await;

    for (role, is_read) in [(Role::Support, false), (Role::Operator, true)] {
        let view = rig.engine.desk.workflows.show(&caller(role), views[0].id).await.unwrap();
        assert_eq!(serde_json::to_string(&view).unwrap().contains("Mina Park"), is_read);
    }
}
