//! Real nodes on a database of the test's own, calling a scripted service on loopback.

mod database;
mod node;
mod proxy;
mod service;

use std::{ops::Deref, path::Path, time::Duration};

use config::Config;
pub use database::Database;
use model::{
    access::{Caller, Role},
    json::Json,
    problem::Problem,
};
pub use node::{Node, action, order};
pub use proxy::Proxy;
pub use service::{Answer, Gate, Service};

/// Far longer than anything takes, even on a busy machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(60);

/// `SERVICE` stands for the scripted service's address.
pub const CONFIG: &str = "services: { shop: { url: SERVICE }, other: { url: SERVICE } }\n";

/// A database, a service and a first node, which the rig dereferences to.
pub struct Rig {
    pub service: Service,
    pub first: Node,
    pub database: Database,
}

impl Rig {
    pub async fn new(flow: &str) -> Self {
        Self::with_config(CONFIG, flow).await
    }

    pub async fn with_config(config: &str, flow: &str) -> Self {
        let (database, service) = (Database::create().await, Service::start().await);
        let first = Node::launch(database.options(), service.config(config)).await;
        first.load(flow).await;
        Self { service, first, database }
    }

    pub async fn another_node(&self, config: &str) -> Node {
        Node::launch(self.database.options(), self.service.config(config)).await
    }
}

impl Deref for Rig {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.first
    }
}

impl Service {
    pub fn config(&self, text: &str) -> Config {
        Config::parse(
            crate::host::config(text, self).replace("SERVICE", &self.url()).as_bytes(),
            Path::new("sagadesk.yaml"),
        )
        .unwrap()
    }
}

/// The flow `order`. Each step is its name and any further keys, such as `pay, on_refusal: fix`. A step `pay` calls
/// `/pay`, is undone by `/pay/undo`, and is retried quickly.
pub fn flow(steps: &[&str]) -> String {
    let line = |step: &&str| {
        let name = step.split(',').next().unwrap();
        let usual = [
            format!("run: POST shop/{name}"),
            format!("undo: POST shop/{name}/undo"),
            "retry: { first: 20ms, max: 40ms }".to_owned(),
            "timeout: 2m".to_owned(),
        ];
        let is_unset = |setting: &&String| !step.contains(&format!(", {}:", setting.split(':').next().unwrap()));
        let usual: Vec<&str> = usual.iter().filter(is_unset).map(String::as_str).collect();
        format!("  - {{ name: {step}, {} }}\n", usual.join(", "))
    };
    format!("name: order\nsteps:\n{}", steps.iter().map(line).collect::<String>())
}

pub fn caller(role: Role) -> Caller {
    Caller::new(format!("{role}-1"), role)
}

#[track_caller]
pub fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

/// What the caller of a failed operation is told.
#[track_caller]
pub fn problem<T>(result: store::Result<T>) -> Problem {
    result.err().expect("the operation should have been refused").into()
}

/// Waits for an alert of this kind whose cause has these words.
pub async fn until_alert(node: &sagadesk_engine::Engine, kind: model::view::AlertKind, words: &str) {
    eventually(async || {
        let alerts = node.desk.alerts.list(&caller(Role::Operator)).await.unwrap();
        let fires = alerts
            .iter()
            .any(|alert| alert.kind == kind && alert.cause.as_ref().is_some_and(|cause| cause.contains(words)));
        fires.then_some(()).ok_or(format!("{alerts:?}"))
    })
    .await
}

/// Polls until `look` gives a value. Its error says what it saw instead.
pub async fn eventually<T>(mut look: impl AsyncFnMut() -> Result<T, String>) -> T {
    let began = tokio::time::Instant::now();
    loop {
        match look().await {
            Ok(value) => return value,
            Err(seen) => assert!(began.elapsed() < PATIENCE, "gave up waiting: {seen}"),
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
