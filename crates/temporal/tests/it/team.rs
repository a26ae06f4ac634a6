//! A team's own workflow, which knows nothing of sagadesk, and a desk that watches it.

use std::{collections::HashSet, ops::Deref, sync::Arc, time::Duration};

use model::{
    access::Role,
    status::Status,
    view::{WorkflowFilter, WorkflowView},
};
use parking_lot::Mutex;
use serde_json::Value;
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, ApplicationFailure, ContinueAsNewOptions, Runtime, SyncWorkflowContext, Worker, WorkerOptions,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult,
    activities::{ActivityContext, ActivityError},
};
use tokio_util::sync::DropGuard;

use crate::{
    harness::{Database, Node, caller, eventually},
    server::{SHARED, apart},
};

pub const MAPPED: &str =
    "writable: true, workflows: [{ type: Order, flow: order, search: [email], fix_signal: fix, steps: [
    { activity: charge, title: Charge the card, undo: refund, says: { done: The card was charged. } },
    { activity: reserve, undo: release }] }]";

/// What fails, and what has been done.
#[derive(Default)]
pub struct Shop {
    pub failing: Mutex<HashSet<&'static str>>,
    pub done: Mutex<Vec<&'static str>>,
}

struct Steps(Arc<Shop>);

impl Steps {
    fn try_to(&self, step: &'static str) -> Result<(), ActivityError> {
        if self.0.failing.lock().contains(step) {
            return Err(ApplicationFailure::builder(anyhow::anyhow!("cannot {step} 2"))
                .type_name("Shortage".to_owned())
                .build()
                .into());
        }
        self.0.done.lock().push(step);
        Ok(())
    }
}

#[activities]
impl Steps {
    #[activity(name = "charge")]
    async fn charge(self: Arc<Self>, _context: ActivityContext) -> Result<(), ActivityError> {
        self.try_to("charge")
    }

    #[activity(name = "refund")]
    async fn refund(self: Arc<Self>, _context: ActivityContext) -> Result<(), ActivityError> {
        self.try_to("refund")
    }

    #[activity(name = "reserve")]
    async fn reserve(self: Arc<Self>, _context: ActivityContext) -> Result<(), ActivityError> {
        self.try_to("reserve")
    }

    #[activity(name = "Shipping::book")]
    async fn book(self: Arc<Self>, _context: ActivityContext, zip: Value) -> Result<(), ActivityError> {
        if zip == "00000" {
            return Err(ApplicationFailure::non_retryable(anyhow::anyhow!("no such postcode")).into());
        }
        self.try_to("book")
    }
}

#[workflow]
#[derive(Default)]
struct Order {
    fix: Option<Value>,
}

/// The second try comes at once, and the third only when a person asks.
fn options() -> ActivityOptions {
    let retries = RetryPolicy::builder().initial_interval(Duration::from_millis(100)).backoff_coefficient(10_000.0);
    ActivityOptions::with_schedule_to_close_timeout(Duration::from_secs(3600))
        .retry_policy(retries.maximum_interval(Duration::from_secs(1000)).build())
        .build()
}

#[workflow_methods]
impl Order {
    #[run(name = "Order")]
    async fn run(context: &mut WorkflowContext<Self>, mut order: Value) -> WorkflowResult<()> {
        if order["is_charged"] != true {
            context.execute_activity(Steps::charge, (), options()).await?;
        }
        if order["continues"].take() == true {
            order["is_charged"] = true.into();
            context.continue_as_new(order.clone(), ContinueAsNewOptions::default())?;
        }
        if context.execute_activity(Steps::reserve, (), options()).await.is_err() {
            let mut options = options();
            options.cancellation_token = Some(WorkflowCancellationToken::new());
            return Ok(context.execute_activity(Steps::refund, (), options).await?);
        }
        while context.execute_activity(Steps::book, order["zip"].clone(), options()).await.is_err() {
            context.wait_condition(|it| it.fix.is_some()).await?;
            order = context.state_mut(|it| it.fix.take()).unwrap();
        }
        Ok(())
    }

    #[signal(name = "fix")]
    fn fix(&mut self, _context: &mut SyncWorkflowContext<Self>, fix: Value) {
        self.fix = Some(fix);
    }
}

pub struct Team {
    pub shop: Arc<Shop>,
    pub queue: String,
    pub desk: Node,
    pub database: Database,
    _worker: DropGuard,
}

impl Team {
    /// `settings` are further keys of the source `theirs`.
    pub async fn open(settings: &str, failing: &[&'static str]) -> Self {
        let (shop, queue) = (Arc::new(Shop::default()), format!("team-{}", uuid::Uuid::new_v4().simple()));
        shop.failing.lock().extend(failing);
        let (steps, task_queue) = (Steps(shop.clone()), queue.clone());
        let _worker = apart(async move || {
            let options =
                WorkerOptions::new(task_queue).register_workflow::<Order>().unwrap().register_activities(steps);
            let runtime = Runtime::from_current_tokio(Default::default()).unwrap();
            Worker::new(&runtime, SHARED.client().await, options.build()).unwrap().run().await.unwrap();
        });
        let database = Database::create().await;
        let source = format!("temporal: '{}', query: \"TaskQueue = '{queue}'\", {settings}", SHARED.url());
        Self {
            desk: Node::launch(database.options(), config(&source, "".as_ref())).await,
            shop,
            queue,
            database,
            _worker,
        }
    }

    /// Workflow ids are shared by the whole namespace, so each has the task queue in it.
    pub fn id(&self, name: &str) -> String {
        format!("{}-{name}", self.queue)
    }

    pub async fn order(&self, name: &str, input: &[&str]) {
        SHARED
            .cli(&[&["workflow", "start", "--type", "Order", "-t", &self.queue, "-w", &self.id(name)], input].concat())
            .await;
    }

    /// Waits for the lists, which only watching fills, to have the workflow with this status.
    pub async fn listed(&self, name: &str, status: Status) -> WorkflowView {
        let filter = WorkflowFilter { status: Some(status), ..WorkflowFilter::default() };
        let found = eventually(async || {
            let page = self.engine.desk.search.list(&caller(Role::Support), &filter).await.unwrap();
            let watches = self.engine.desk.watches.list(&caller(Role::Support)).await.unwrap();
            page.items
                .into_iter()
                .find(|it| it.key.starts_with(&self.id(name)))
                .ok_or(format!("no {status} {name}: {watches:?}"))
        });
        self.view(found.await.id).await
    }

    /// An order that has had its two quick tries at a failing step.
    pub async fn blocked(&self, name: &str) -> WorkflowView {
        self.order(name, &["-i", r#"{"email":"kim@example.com"}"#]).await;
        let id = self.listed(name, Status::Blocked).await.id;
        self.until_view(id, |view| {
            view.steps.iter().any(|step| step.tries == 2) && view.situation.as_ref().unwrap().next_try_at.is_some()
        })
        .await
    }

    pub async fn history(&self, name: &str) -> String {
        SHARED.cli(&["workflow", "show", "-o", "json", "-w", &self.id(name)]).await
    }

    pub fn done(&self) -> Vec<&'static str> {
        self.shop.done.lock().clone()
    }
}

pub fn config(source: &str, folder: &std::path::Path) -> config::Config {
    config::Config::parse(format!("sources: {{ theirs: {{ {source} }} }}").as_bytes(), &folder.join("sagadesk.yaml"))
        .unwrap()
}

impl Deref for Team {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.desk
    }
}
