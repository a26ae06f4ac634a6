//! Flows followed by their events, across two databases.

use model::{access::Role, machine::Stop, status::Status, view::WorkflowView};

use crate::{
    harness::{CONFIG, Rig, caller, eventually, flow},
    tables::{Tables, enqueue},
};

struct Services {
    rig: Rig,
    orders: Tables,
    depot: Tables,
}

impl Services {
    async fn new(within: &str, key: &str, depot_has: &str) -> Self {
        let (orders, depot) = (Tables::with_ours().await, Tables::with_ours().await);
        depot.begin(depot_has).await.commit().await;
        let config = format!(
            "{CONFIG}sources: {{ orders: {{ {}, outbox: {{}} }}, depot: {{ {}, outbox: {{}} }} }}
choreographies:
  - flow: delivery
    {key}
    steps:
      - {{ name: place, event: orders/placed, undone_by: orders/cancelled, within: {within} }}
      - {{ name: pick, event: depot/picked, failed_by: depot/sold_out, within: {within} }}
      - {{ name: ship, event: depot/shipped, within: {within} }}",
            orders.address(),
            depot.address(),
        );
        Self { rig: Rig::with_config(&config, &flow(&["pay"])).await, orders, depot }
    }

    async fn until(&self, key: &str, holds: impl Fn(&WorkflowView) -> bool) -> WorkflowView {
        let id = eventually(async || {
            self.rig
                .engine
                .desk
                .search
                .only_match(&caller(Role::Support), key)
                .await
                .unwrap()
                .ok_or(format!("no {key}"))
        });
        self.rig.until_view(id.await, holds).await
    }
}

async fn emit(database: &Tables, topics: &[&str]) {
    for topic in topics {
        database.enqueue(topic, "o-1", r#"{"order": "1042"}"#).await;
    }
}

async fn events_that_come_twice_and_out_of_order_make_one_timeline() {
    let services = Services::new("1h", "key: $.order", "select 1").await;
    emit(&services.depot, &["shipped", "picked", "shipped", "unrelated"]).await;
    let waiting = services.until("1042", |view| view.timeline.len() == 3).await;
    assert_eq!((waiting.status, waiting.step.as_deref()), (Status::Running, Some("place")));

    emit(&services.orders, &["placed", "placed"]).await;

    let done = services.until("1042", |view| view.status == Status::Completed).await;
    assert_eq!((done.timeline.len(), done.actions.len()), (5, 0));
}

async fn a_late_event_opens_a_case_that_names_it_and_the_end_closes_the_case() {
    let services = Services::new("1s", "", "select 1").await;
    emit(&services.orders, &["placed"]).await;
    let is_missing = |event: &'static str| {
        move |view: &WorkflowView| view.situation.as_ref().unwrap().stop == Some(Stop::Missing(event.into()))
    };
    assert!(services.until("o-1", is_missing("depot/picked")).await.situation.unwrap().case.is_some());

    emit(&services.depot, &["sold_out"]).await;
    services.until("o-1", is_missing("orders/cancelled")).await;
    emit(&services.orders, &["cancelled"]).await;

    let undone = services.until("o-1", |view| view.status == Status::Compensated).await;
    assert!(undone.situation.unwrap().case.unwrap().closed_at.is_some());
}

async fn an_event_from_long_before_the_first_look_is_found_rather_than_called_missing() {
    let others = (1..=2000).map(|n| enqueue("other", &n.to_string(), "{}"));
    let buried = ["picked", "shipped"].map(|topic| enqueue(topic, "o-1", "{}")).into_iter().chain(others);
    let buried = &buried.collect::<Vec<_>>().join(";");
    let services = Services::new("1s", "", buried).await;

    emit(&services.orders, &["placed"]).await;

    assert_eq!(services.until("o-1", |view| view.status == Status::Completed).await.situation.unwrap().case, None);
}

crate::tables::on_both!(
    events_that_come_twice_and_out_of_order_make_one_timeline,
    a_late_event_opens_a_case_that_names_it_and_the_end_closes_the_case,
    an_event_from_long_before_the_first_look_is_found_rather_than_called_missing,
);
