//! Flows run on Temporal, and each node has a worker beside it.

use config::Config;
use engine::Engine;
use model::ids::WorkflowId;
use relay::sinks::{Brokers, Sinks};
use sources::temporal::Namespaces;
use sqlx::PgPool;

use crate::{
    harness::{Rig, Service, eventually},
    server::{SHARED, apart},
};

pub type Worker = Option<tokio_util::sync::DropGuard>;

/// A configuration that has its own sources is left as it is.
pub fn config(text: &str, service: &Service) -> String {
    let (url, queue) = (SHARED.url(), format!("queue-{}", service.address.port()));
    match text.contains("sources:") {
        true => text.to_owned(),
        false => format!(
            "{text}\nsources: {{ prod: {{ temporal: '{url}', task_queue: {queue}, query: \"TaskQueue = '{queue}'\" }} }}"
        ),
    }
}

pub fn flow(text: &str) -> String {
    match text.trim_start().strip_prefix('{') {
        Some(rest) => format!("{{ engine: prod,{rest}"),
        None => format!("engine: prod\n{text}"),
    }
}

pub async fn launch(pool: PgPool, config: Config) -> (Engine, Worker) {
    SHARED.client().await;
    let options = (*pool.connect_options()).clone();
    let (sinks, namespaces) =
        (Sinks::open(&config, Brokers::default()), Namespaces::open(&config, Some(sagadesk_temporal::open)));
    let engine = Engine::launch_all(pool, config, sinks.unwrap(), namespaces.unwrap()).await.unwrap();
    let config = engine.desk.config.clone();
    let worker = config.temporal.contains_key("prod").then(|| {
        apart(async || {
            let node =
                engine::launch_worker(store::database::connect(options).await.unwrap(), config, "prod").await.unwrap();
            sagadesk_temporal::work(node, std::future::pending()).await.unwrap();
        })
    });
    (engine, worker)
}

/// The history of the latest run of a workflow of ours.
pub async fn history(id: WorkflowId) -> String {
    SHARED.cli(&["workflow", "show", "-o", "json", "-w", &format!("sagadesk-{id}")]).await
}

pub async fn until_an_action_waits(_: &Rig, id: WorkflowId) {
    eventually(async || history(id).await.contains("UPDATE_ACCEPTED").then_some(()).ok_or("no update".to_owned()))
        .await;
}
