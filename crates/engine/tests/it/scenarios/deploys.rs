//! Nodes whose configurations differ.

use model::{
    access::Role,
    machine::Stop,
    status::Status,
    view::{AlertKind, CaseFilter},
};

use crate::harness::{Answer, CONFIG, Node, Rig, caller, eventually, flow};

const WITHOUT_OTHER: &str = "services: { shop: { url: SERVICE } }\n";

#[tokio::test]
async fn a_node_that_lacks_a_service_stores_the_start_and_one_that_has_it_makes_the_call() {
    let rig = Rig::new(&flow(&["screen, run: POST other/screen", "pay"])).await;
    let old = rig.another_node(WITHOUT_OTHER).await;

    old.until(old.start("1042", "{}").await, Status::Completed).await;

    assert_eq!(rig.service.paths(), ["/screen", "/pay"]);
}

#[tokio::test]
async fn a_service_that_no_node_declares_is_named_on_the_page_in_the_queue_and_in_an_alert() {
    let rig = Rig::new(&flow(&["pay, undo: POST other/refund", "ship"])).await;
    rig.service.on("/ship", [Answer::status(422)]);
    let (Rig { first, service, database }, support) = (rig, caller(Role::Support));
    first.stop().await;
    let renamed = Node::launch(database.options(), service.config(WITHOUT_OTHER)).await;
    let id = renamed.start("1042", "{}").await;

    let missing = Some(Stop::NoService("other".into()));
    renamed
        .until_view(id, |view| {
            view.situation.as_ref().unwrap().cause.as_ref().is_some_and(|cause| cause.stop == missing)
        })
        .await;
    let queue = renamed.engine.desk.cases.queue(&support, &CaseFilter::default()).await.unwrap();
    assert_eq!(queue.groups[0].cause.as_ref().unwrap().stop, missing);
    let alerts = async || {
        renamed
            .engine
            .desk
            .alerts
            .list(&support)
            .await
            .unwrap()
            .into_iter()
            .map(|alert| (alert.kind, alert.source))
            .collect::<Vec<_>>()
    };
    let is_named = async || alerts().await.contains(&(AlertKind::MissingService, "other".into()));
    eventually(async || is_named().await.then_some(()).ok_or("no alert".to_owned())).await;

    let _mended = Node::launch(database.options(), service.config(CONFIG)).await;
    renamed.until(id, Status::Compensated).await;
    eventually(async || (!is_named().await).then_some(()).ok_or("still an alert".to_owned())).await;
}

#[tokio::test]
async fn a_confirm_that_a_node_without_the_sink_emitted_is_delivered_by_one_with_it() {
    let config = format!("{CONFIG}sinks: {{ bus: {{ webhook: SERVICE/bus, secret: s3cret }} }}\nevents: bus");
    let seat = "{ name: order, steps: [{ name: seat, try: POST shop/seat, confirm: { emit: booked }, cancel: POST shop/free }] }";
    let Rig { first, service, database } = Rig::with_config(&config, seat).await;
    first.stop().await;
    let old = Node::launch(database.options(), service.config(CONFIG)).await;
    old.until(old.start("1042", r#"{"row":14}"#).await, Status::Completed).await;

    let _new = Node::launch(database.options(), service.config(&config)).await;

    assert!(service.until_called("/bus", 1).await[0].body.contains(r#""row":14"#));
}
