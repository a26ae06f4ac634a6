//! When cases open and close, and how the queue lists them.

use std::time::Duration;

use model::{
    access::Role,
    action::Action,
    flow::OnDeadline,
    status::Status,
    view::{Case, CaseFilter, Queue, WorkflowView},
};

use crate::harness::{Answer, Gate, Rig, caller, flow};

fn case(view: &WorkflowView) -> Option<Case> {
    view.situation.as_ref().unwrap().case.clone()
}

async fn queue(rig: &Rig, group: Option<&str>) -> Queue {
    rig.engine
        .desk
        .cases
        .queue(&caller(Role::Support), &CaseFilter { cause: group.map(Into::into), ..CaseFilter::default() })
        .await
        .unwrap()
}

#[tokio::test]
async fn a_stuck_workflow_has_one_case_however_often_it_sticks_and_its_end_closes_it() {
    let rig = Rig::new(&flow(&["pay", "ship"])).await;
    rig.service.on("/ship", [Answer::status(422)]);
    rig.service.on("/pay/undo", [Answer::status(422), Answer::status(422), Answer::ok()]);

    let stuck = rig.until(rig.start("1001", "{}").await, Status::Stuck).await;
    let opened = case(&stuck).unwrap();
    let handovers: Vec<_> =
        opened.escalation.iter().map(|to| (&*to.team, (to.at - opened.opened_at).num_minutes())).collect();
    assert_eq!(handovers, [("operations", 0), ("managers", 30)]);

    rig.act(&stuck, Action::Retry).await;
    let again = rig.until(stuck.id, Status::Stuck).await;
    assert_eq!((case(&again).as_ref(), queue(&rig, None).await.open_cases), (Some(&opened), 1));

    rig.act(&again, Action::Retry).await;
    let ended = rig.until(stuck.id, Status::Compensated).await;
    assert_eq!(case(&ended), Some(Case { closed_at: ended.ended_at, actions: vec![], ..opened }));
    assert_eq!(queue(&rig, None).await, Queue::default());
}

#[tokio::test]
async fn a_workflow_that_is_stuck_from_its_start_has_a_case() {
    let rig = Rig::new(&flow(&["pay, run: 'POST shop/{id}'"])).await;

    let view = rig.view(rig.start("1001", "{}").await).await;

    assert!(view.status == Status::Stuck && case(&view).is_some());
}

#[tokio::test]
async fn a_late_workflow_gets_a_case_though_nothing_fails_and_the_case_closes_itself() {
    let (rig, gate) = (Rig::new(&format!("escalate_after: 100ms\n{}", flow(&["pay"]))).await, Gate::default());
    rig.service.on("/pay", [Answer::ok().behind(&gate)]);

    let late = rig.until_view(rig.start("1001", "{}").await, |view| case(view).is_some()).await;

    assert_eq!(case(&late).unwrap().opened_at, late.started_at + Duration::from_millis(100));
    let group = &queue(&rig, None).await.groups[0];
    assert_eq!((&group.cause, &group.step_title, group.count), (&None, &None, 1));
    gate.open();
    assert!(case(&rig.until(late.id, Status::Completed).await).unwrap().closed_at.is_some());
}

#[tokio::test]
async fn the_queue_groups_by_cause_from_the_first_failure_with_stuck_workflows_first() {
    let step = "reserve, on_refusal: fix, on_deadline: undo, retry: { first: 30m }";
    let rig = Rig::new(&flow(&[step])).await;
    let mut views = Vec::new();
    for key in 0..8 {
        let error = if key < 7 { format!("sku-{key} is out of stock") } else { "warehouse closed".to_owned() };
        rig.service.on("/reserve", [Answer::status(409).body(error)]);
        views.push(rig.until(rig.start(&key.to_string(), "{}").await, Status::Blocked).await);
    }
    rig.act(&views[7], Action::Pause).await;

    let Queue { open_cases, not_yet_late, groups, .. } = queue(&rig, None).await;

    let listed: Vec<_> = groups.iter().map(|g| (&*g.cause.as_ref().unwrap().error, g.count, g.rows.len())).collect();
    assert_eq!(listed, [("warehouse closed", 1, 1), ("# is out of stock", 7, 5)]);
    assert_eq!((open_cases, not_yet_late), (1, 7));
    let row = &groups[1].rows[0];
    assert_eq!((&*row.workflow.as_ref().unwrap().key, &row.case, row.on_deadline), ("0", &None, OnDeadline::Undo));
    assert_eq!(row.late_at, Some(views[0].started_at + Duration::from_secs(300)));
    assert_eq!(row.fix_by, Some(views[0].timeline[1].at + Duration::from_secs(3600)));

    assert_eq!(queue(&rig, Some(&groups[1].id)).await.groups[0].rows.len(), 7);
    let filter =
        CaseFilter { cause: Some(groups[1].id.clone()), after: Some(views[4].id.to_string()), ..CaseFilter::default() };
    let rest = rig.engine.desk.cases.list(&caller(Role::Support), &filter).await.unwrap().items;
    assert_eq!(rest.iter().map(|row| &row.workflow.as_ref().unwrap().key).collect::<Vec<_>>(), ["5", "6"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_view_that_is_read_as_a_workflow_sticks_has_both_that_and_the_case_or_neither() {
    let rig = Rig::new(&flow(&["ship, on_refusal: fix, fix_within: 100ms"])).await;
    rig.service.on("/ship", [Answer::status(422)]);

    for key in 1001..1021 {
        let id = rig.start(&key.to_string(), "{}").await;
        loop {
            let view = rig.view(id).await;
            assert_eq!(view.status == Status::Stuck, case(&view).is_some(), "{view:#?}");
            if view.status == Status::Stuck {
                break;
            }
        }
    }
}
