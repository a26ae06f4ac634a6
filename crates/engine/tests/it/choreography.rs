//! Flows followed by their events, across two databases.

use model::{access::Role, machine::Stop, status::Status, view::WorkflowView};
use sqlx::ConnectOptions;

use crate::harness::{CONFIG, Database, Rig, caller, eventually, flow};

struct Services {
    rig: Rig,
    orders: Database,
    depot: Database,
}

impl Services {
    async fn new(within: &str, key: &str, depot_has: &str) -> Self {
        let (orders, depot) = (Database::create().await, Database::create().await);
        for database in [&orders, &depot] {
            participant::install(&database.pool).await.unwrap();
        }
        depot.execute(depot_has).await;
        let config = format!(
            "{CONFIG}sources: {{ orders: {{ postgres: '{}', outbox: {{}} }}, depot: {{ postgres: '{}', outbox: {{}} }} }}
choreographies:
  - flow: delivery
    {key}
    steps:
      - {{ name: place, event: orders/placed, undone_by: orders/cancelled, within: {within} }}
      - {{ name: pick, event: depot/picked, failed_by: depot/sold_out, within: {within} }}
      - {{ name: ship, event: depot/shipped, within: {within} }}",
            orders.options().to_url_lossy(),
            depot.options().to_url_lossy(),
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

async fn emit(database: &Database, topics: &[&str]) {
    for topic in topics {
        database.execute(&format!(r#"select sagadesk.enqueue('{topic}', 'o-1', '{{"order": "1042"}}')"#)).await;
    }
}

#[tokio::test]
async fn events_that_come_twice_and_out_of_order_make_one_timeline() {
    let services = Services::new("1h", "key: $.order", "").await;
    emit(&services.depot, &["shipped", "picked", "shipped", "unrelated"]).await;
    let waiting = services.until("1042", |view| view.timeline.len() == 3).await;
    assert_eq!((waiting.status, waiting.step.as_deref()), (Status::Running, Some("place")));

    emit(&services.orders, &["placed", "placed"]).await;

    let done = services.until("1042", |view| view.status == Status::Completed).await;
    assert_eq!((done.timeline.len(), done.actions.len()), (5, 0));
}

#[tokio::test]
async fn a_late_event_opens_a_case_that_names_it_and_the_end_closes_the_case() {
    let services = Services::new("1s", "", "").await;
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

#[tokio::test]
async fn an_event_from_long_before_the_first_look_is_found_rather_than_called_missing() {
    let buried = "select sagadesk.enqueue('picked', 'o-1', '{}'), sagadesk.enqueue('shipped', 'o-1', '{}');
                  insert into sagadesk.outbox (topic, key, payload) select 'other', n, '{}' from generate_series(1, 2000) n";
    let services = Services::new("1s", "", buried).await;

    emit(&services.orders, &["placed"]).await;

    assert_eq!(services.until("o-1", |view| view.status == Status::Completed).await.situation.unwrap().case, None);
}
