//! What the desk says of a service that is failing or paused.

use model::{
    access::Role,
    machine::Stop,
    status::Status,
    view::{CallCounts, CaseFilter, ServiceAction, ServiceRequest},
};

use crate::harness::{Answer, Rig, caller, eventually, flow};

#[tokio::test]
async fn a_service_shows_its_recent_results_and_the_workflows_that_are_stuck_on_it() {
    let rig = Rig::new(&flow(&["pay, fix_within: 1ms, retry: { first: 1h }"])).await;
    rig.service.on("/pay", [Answer::status(422), Answer::status(503)]);
    rig.until(rig.start("refused", "{}").await, Status::Compensated).await;
    rig.until(rig.start("failed", "{}").await, Status::Stuck).await;

    let expected = [
        ("other".to_owned(), 0, CallCounts::default()),
        ("shop".to_owned(), 1, CallCounts { succeeded: 0, refused: 1, failed: 2 }),
    ];
    eventually(async || {
        let services = rig.engine.desk.services.list(&caller(Role::Support)).await.unwrap();
        let seen: Vec<_> = services.into_iter().map(|it| (it.name, it.stuck, it.recent)).collect();
        if seen == expected { Ok(()) } else { Err(format!("{seen:?}")) }
    })
    .await;
}

#[tokio::test]
async fn a_pause_stops_the_timers_in_the_queue_and_is_the_cause_of_those_that_it_makes_late() {
    let rig =
        Rig::new(&format!("escalate_after: 1s\n{}", flow(&["pay, on_refusal: fix, retry: { first: 30m }"]))).await;
    let switch = async |action| {
        let request = ServiceRequest { action, reason: "outage".into() };
        rig.engine.desk.services.act(&caller(Role::Operator), "shop", request).await.unwrap();
    };
    let rows = async || rig.engine.desk.cases.list(&caller(Role::Support), &CaseFilter::default()).await.unwrap().items;
    rig.service.on("/pay", [Answer::status(422), Answer::never()]);
    rig.until(rig.start("failing", "{}").await, Status::Blocked).await;
    switch(ServiceAction::Pause).await;
    rig.start("waiting", "{}").await;

    rig.database.until_some_row("select from cases where cause like '%service_paused%'").await;
    let paused = rows().await;
    for (role, reason) in [(Role::Operator, "outage"), (Role::Support, "••••")] {
        assert_eq!(rig.engine.desk.services.paused_services(&caller(role)).await.unwrap()[0].reason, reason);
    }
    assert_eq!((paused[0].fix_by, paused[0].paused_service.as_deref()), (None, Some("shop")));
    assert_eq!(
        paused[1].workflow.as_ref().unwrap().cause.as_ref().unwrap().stop,
        Some(Stop::ServicePaused("shop".into()))
    );

    switch(ServiceAction::Resume).await;
    let resumed = rows().await;
    assert!(resumed[0].fix_by.is_some());
    assert_eq!((&*resumed[1].cause_id, &resumed[1].workflow.as_ref().unwrap().cause), ("late", &None));
}
