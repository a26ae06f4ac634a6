//! Our own outbox.

use model::{action::Action, status::Status};

use crate::harness::{Answer, CONFIG, Rig, flow};

#[tokio::test]
async fn a_workflow_is_announced_when_it_gets_stuck_and_when_it_ends_without_its_payload() {
    let config = format!("{CONFIG}sinks: {{ hook: {{ webhook: SERVICE/hook, secret: s3cret }} }}\nevents: hook");
    let rig = Rig::with_config(&config, &flow(&["pay", "ship"])).await;
    rig.service.on("/ship", [Answer::status(422)]);
    rig.service.on("/pay/undo", [Answer::status(422), Answer::ok()]);

    let stuck = rig.until(rig.start("1042", r#"{"phone": "5550101"}"#).await, Status::Stuck).await;
    assert_eq!(rig.database.count("select count(*) from announcements").await, 1, "it is in the same commit");
    rig.act(&stuck, Action::Retry).await;

    let heard = rig.service.until_called("/hook", 2).await;
    let said: Vec<_> = heard.iter().map(|call| (call.header("ce-type"), call.header("ce-subject"))).collect();
    assert_eq!(said, [("workflow.stuck", "1042"), ("workflow.compensated", "1042")]);
    assert!(heard[0].body.contains(&stuck.id.to_string()) && !heard[0].body.contains("5550101"));
}
