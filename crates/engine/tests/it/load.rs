//! Many workflows at once: they share commits and services, and do not share each other's faults.

use futures::future::join_all;
use model::{access::Role, problem::ProblemKind, status::Status};

use crate::harness::{Answer, CONFIG, Gate, Rig, caller, flow, order, problem};

#[tokio::test]
async fn a_row_that_the_database_refuses_does_not_fail_those_in_its_commit() {
    let rig = Rig::new(&format!("search: [email]\n{}", flow(&["pay"]))).await;
    rig.database.execute("alter table workflows add check (key <> '7')").await;
    let shop = caller(Role::Service);

    let mut starts =
        join_all((0..32).map(|key| rig.engine.starter.start(&shop, order(&key.to_string(), r#"{"email":"a"}"#)))).await;
    assert_eq!(problem(starts.remove(7)).kind, ProblemKind::Internal);
    for started in starts {
        rig.until(started.unwrap().workflow.id, Status::Completed).await;
    }
    assert_eq!(rig.service.calls("/pay").len(), 31);
    let commits = rig.database.count("select count(distinct xmin::text) from search_terms").await;
    assert!((1..31).contains(&commits), "the starts did not share commits");
}

#[tokio::test]
async fn a_workflow_that_cannot_be_read_holds_up_no_other() {
    let config = "services: { shop: { url: SERVICE, max_in_flight: 1 } }";
    let (rig, gate) = (Rig::with_config(config, &flow(&["pay"])).await, Gate::default());
    rig.service.on("/pay", [Answer::ok().behind(&gate)]);
    rig.start("in flight", "{}").await;
    let (damaged, behind) = (rig.start("damaged", "{}").await, rig.start("behind it", "{}").await);

    rig.database.execute(&format!("update open_workflows set state = 'x' where id = '{damaged}'")).await;
    gate.open();

    rig.until(behind, Status::Completed).await;
}

#[tokio::test]
async fn a_slow_service_gets_no_more_than_its_limit_and_starves_no_other() {
    let config = "services: { shop: { url: SERVICE, max_in_flight: 2 }, other: { url: SERVICE } }";
    let (rig, gate) = (Rig::with_config(config, &flow(&["slow"])).await, Gate::default());
    rig.service.on("/slow", [Answer::ok().behind(&gate)]);
    // The retry makes it wake from the same table in which the others are waiting.
    rig.service.on("/quick", [Answer::status(503), Answer::ok()]);
    join_all((0..150).map(async |key| rig.start(&key.to_string(), "{}").await)).await;
    rig.service.until_called("/slow", 2).await;

    rig.load(&flow(&["quick, run: POST other/quick"])).await;
    rig.until(rig.start("quick", "{}").await, Status::Completed).await;

    assert_eq!(rig.service.calls("/slow").len(), 2);
    gate.open();
    rig.database.until_some_row("select where not exists (select from open_workflows)").await;
    assert_eq!(rig.service.calls("/slow").len(), 150);
}

#[tokio::test]
async fn two_nodes_that_race_for_the_same_retries_never_repeat_a_finished_step() {
    let rig = Rig::new(&flow(&["pay, on_refusal: fix", "ship"])).await;
    let other = rig.another_node(CONFIG).await;
    rig.service.on("/pay", std::iter::repeat_n(Answer::status(422), 300).chain([Answer::ok()]));

    for (one, same) in join_all((0..100).map(async |key| {
        let key = key.to_string();
        tokio::join!(rig.start(&key, "{}"), other.start(&key, "{}"))
    }))
    .await
    {
        assert_eq!(one, same);
        rig.until(one, Status::Completed).await;
    }

    assert_eq!((rig.service.calls("/pay").len(), rig.service.calls("/ship").len()), (400, 100));
}

#[tokio::test]
async fn a_commit_locks_its_workflows_in_one_order_so_that_nodes_cannot_deadlock() {
    let rig = Rig::new(&flow(&["pay, on_refusal: fix"])).await;
    let record = "create table locked (place serial, tx xid8 default pg_current_xact_id(), id uuid);
        create function record() returns trigger language plpgsql as
            $$ begin insert into locked (id) values (new.id); return new; end $$;
        create trigger record before update of state on open_workflows for each row execute function record()";
    rig.database.execute(record).await;
    rig.service.on("/pay", [Answer::status(422)]);
    join_all((0..50).map(async |key| rig.start(&key.to_string(), "{}").await)).await;

    let pairs = "(select id, lag(id) over (partition by tx order by place) as before from locked) pairs";
    rig.database.until_some_row(&format!("select from {pairs} having count(before) > 200")).await;
    assert_eq!(rig.database.count(&format!("select count(*) from {pairs} where before > id")).await, 0);
}
