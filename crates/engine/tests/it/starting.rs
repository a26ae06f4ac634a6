//! Starting workflows.

use std::time::Duration;

use coordinator::Start;
use model::{access::Role, problem::ProblemKind, status::Status};

use crate::harness::{Answer, Rig, caller, flow, order, problem};

#[tokio::test]
async fn a_key_starts_one_workflow_and_only_the_first_payload_matches_it() {
    let (rig, shop) = (Rig::new(&flow(&["pay"])).await, caller(Role::Service));
    rig.service.on("/pay", [Answer::ok().body(r#"{"id":1}"#)]);
    let start = |payload| rig.engine.starter.start(&shop, order("1001", payload));

    let (one, twin) = tokio::try_join!(start(r#"{"a":1,"b":2}"#), start(r#"{"a":1,"b":2}"#)).unwrap();
    assert!(one.created != twin.created && one.workflow.id == twin.workflow.id);
    rig.until(one.workflow.id, Status::Completed).await;

    let again = start(r#"{ "b": 2.0, "a": 1 }"#).await.unwrap();
    assert!(!again.created && again.workflow.status == Status::Completed);
    assert_eq!(problem(start(r#"{"a":1,"b":2,"id":1}"#).await).kind, ProblemKind::PayloadDiffers);
    assert_eq!(rig.service.paths(), ["/pay"]);
}

#[tokio::test]
async fn wait_holds_the_answer_until_the_workflow_settles_or_the_time_is_up() {
    let rig = Rig::new(&flow(&["pay", "ship"])).await;
    let started = async |key, wait| {
        rig.engine.starter.start(&caller(Role::Service), Start { wait, ..order(key, "{}") }).await.unwrap().workflow
    };
    let long = Duration::from_secs(60);

    let completed = started("1", long).await;
    assert_eq!(completed.status, Status::Completed);
    assert_eq!(completed.timeline, rig.view(completed.id).await.timeline);

    rig.service.on("/ship", [Answer::status(422)]);
    rig.service.on("/pay/undo", [Answer::status(503), Answer::ok()]);
    assert_eq!(started("2", long).await.status, Status::Compensated);

    rig.service.on("/ship", [Answer::status(503), Answer::never()]);
    assert_eq!(started("3", long).await.status, Status::Blocked);
    assert_eq!(started("4", Duration::from_millis(50)).await.status, Status::Running);
}

#[tokio::test]
async fn a_bad_start_is_told_why_and_stores_nothing() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let rows = [
        (Start { flow: "ordr".into(), ..order("1", "{}") }, "Did you mean \"order\"?"),
        (Start { flow: "a\0".into(), ..order("1", "{}") }, "There is no flow"),
        (order(" ", "{}"), "The key is empty"),
        (order("a\0b", "{}"), "control character"),
        (order(&"k".repeat(513), "{}"), "512 bytes"),
        (order("1", "[]"), "not a JSON object"),
        (order("1", &format!(r#"{{"a":"{}"}}"#, "x".repeat(1 << 20))), "1 MiB"),
    ];
    for (start, told) in rows {
        let problem = problem(rig.engine.starter.start(&caller(Role::Service), start).await);
        assert!(problem.detail.contains(told), "{problem}");
    }
    assert_eq!(rig.database.count("select count(*) from workflows").await, 0);
}
