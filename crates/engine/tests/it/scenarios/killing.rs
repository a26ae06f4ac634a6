//! Whatever makes the calls dies with one in flight.

use model::status::Status;

use crate::harness::{Answer, CONFIG, Database, Node, Service, flow};

#[tokio::test]
async fn a_call_whose_worker_was_killed_goes_out_again_unchanged_and_no_other_does() {
    let (database, service) = (Database::create().await, Service::start().await);
    let config = format!("{CONFIG}lease: 2s");
    // A plain refusal after the doubt must not be believed, which Temporal's own retries would.
    service.on("/pay", [Answer::never(), Answer::status(422), Answer::ok()]);

    let process = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let (options, settings) = (database.options(), service.config(&config));
    let starting = async move || {
        let node = Node::launch(options, settings).await;
        node.load(&flow(&["order", "pay, on_refusal: fix", "ship"])).await;
        (node.start("1001", r#"{"total":5}"#).await, node)
    };
    let within = process.handle().clone();
    let (id, first) = tokio::task::spawn_blocking(move || within.block_on(starting())).await.unwrap();
    service.until_called("/pay", 1).await;
    process.shutdown_background();
    drop(first);

    let second = Node::launch(database.options(), service.config(&config)).await;
    second.until(id, Status::Completed).await;
    assert_eq!(service.paths(), ["/order", "/pay", "/pay", "/pay", "/ship"]);
    let calls = service.calls("/pay");
    assert!(calls.iter().all(|call| (&call.headers, &call.body) == (&calls[0].headers, &calls[0].body)));
}
