//! A database whose clock is set back, or that is away for a while.

use std::time::Duration;

use model::{status::Status, view::StepState};

use crate::harness::{Answer, CONFIG, Database, Node, Proxy, Service, flow};

/// Sessions that have this schema first in their path read a clock that the test can move.
const MOVABLE_CLOCK: &str = "
    create schema movable;
    create table movable.clock as select interval '0' as behind;
    create function movable.now() returns timestamptz language sql stable return pg_catalog.now() - (table movable.clock);
    create function movable.clock_timestamp() returns timestamptz language sql return pg_catalog.clock_timestamp() - (table movable.clock);";

#[tokio::test]
async fn retries_and_waits_go_on_time_when_the_clock_is_set_back_an_hour() {
    for restarts in [false, true] {
        let (database, service) = (Database::create().await, Service::start().await);
        database.execute(MOVABLE_CLOCK).await;
        let launch = || {
            Node::launch(
                database.options().options([("search_path", "movable,pg_catalog,public")]),
                service.config(CONFIG),
            )
        };
        let mut node = launch().await;
        node.load("{ name: order, steps: [{ name: paid, wait: { for: paid, within: 5s }, on_deadline: undo }] }").await;
        let waiting = node.start("waiting", "{}").await;
        node.load(&flow(&["pay, retry: { first: 2s, max: 2s }"])).await;
        service.on("/pay", [Answer::status(503), Answer::status(503), Answer::ok()]);
        let failing = node.until(node.start("failing", "{}").await, Status::Blocked).await.id;

        if restarts {
            node.engine.shutdown().await;
        }
        database.execute("update movable.clock set behind = '1 hour'").await;
        if restarts {
            node = launch().await;
        }

        node.until(failing, Status::Completed).await;
        node.until(waiting, Status::Compensated).await;
    }
}

#[tokio::test]
async fn time_without_the_database_does_not_count_against_a_wait() {
    let (database, service) = (Database::create().await, Service::start().await);
    let proxy = Proxy::before(database.options()).await;
    let node = Node::launch(proxy.options.clone(), service.config(CONFIG)).await;
    node.load("{ name: order, steps: [{ name: paid, wait: { for: paid, within: 8s }, on_deadline: undo }] }").await;
    let id = node.start("1042", "{}").await;

    proxy.cut();
    tokio::time::sleep(Duration::from_secs(9)).await;
    proxy.mend();
    tokio::time::sleep(Duration::from_secs(3)).await;

    assert_eq!(node.view(id).await.steps[0].state, StepState::Waiting);
    node.signal(id, "paid", "{}").await.unwrap();
    node.until(id, Status::Completed).await;
}
