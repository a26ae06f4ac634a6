//! Flows run on our own coordinator.

use config::Config;
use model::ids::WorkflowId;
use sagadesk_engine::Engine;
use sqlx::PgPool;

use crate::harness::{Rig, Service};

/// The node itself makes the calls.
pub struct Worker;

pub fn config(text: &str, _: &Service) -> String {
    text.to_owned()
}

pub fn flow(text: &str) -> String {
    text.to_owned()
}

pub async fn launch(pool: PgPool, config: Config) -> (Engine, Worker) {
    (Engine::launch(pool, config).await.unwrap(), Worker)
}

pub async fn until_an_action_waits(rig: &Rig, id: WorkflowId) {
    rig.database
        .until_some_row(&format!("select from open_workflows where id = '{id}' and wanted_until is not null"))
        .await;
}
