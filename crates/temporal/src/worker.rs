//! Takes a task queue's work until it is told to stop.

use std::time::Duration;

use anyhow::{Context, anyhow};
use temporalio_client::{Client, ClientOptions, Connection, grpc::WorkflowService, tonic::IntoRequest};
use temporalio_common::protos::temporal::api::workflowservice::v1::GetSystemInfoRequest;
use temporalio_sdk::{
    Runtime, Worker, WorkerOptions,
    runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder, WorkerTuner},
};

use crate::{activities::Activities, connection, workflow::Hosted};

/// Works for the node's source. Once `stop` is ready it finishes the calls in flight and returns.
pub async fn work(node: coordinator::Worker, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let source = node.source();
    let settings =
        node.config().temporal.get(source).with_context(|| format!("There is no Temporal source {source:?}."))?;
    let options =
        connection::options(settings, &node.config().folder).map_err(|cause| anyhow!("source {source:?}: {cause}"))?;
    let mut stop = std::pin::pin!(stop);
    let connection = loop {
        match Connection::connect(options.clone()).await {
            Ok(connection) => break connection,
            Err(error) => {
                tracing::warn!(source, error = connection::describe(&error), "Temporal cannot be reached yet")
            }
        }
        if tokio::time::timeout(Duration::from_secs(2), &mut stop).await.is_ok() {
            return Ok(());
        }
    };
    let marking = mark_while_reachable(&node, connection.clone());
    let client = Client::new(connection, ClientOptions::new(&settings.namespace).build())?;
    let options = WorkerOptions::new(&settings.task_queue)
        .register_workflow::<Hosted>()?
        .register_activities(Activities(node.clone()))
        .tuner(slots(node.config()))
        // How long the workflows that a dead worker had in memory wait for it.
        .sticky_queue_schedule_to_start_timeout(Duration::from_secs(1));
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = Worker::new(&runtime, client, options.build())?;
    tracing::info!(source, task_queue = settings.task_queue, "working");
    let shut_down = worker.shutdown_handle();
    let stopping = async {
        tokio::select! {
            () = stop => {}
            () = marking => {}
        }
        shut_down();
        std::future::pending().await
    };
    tokio::select! {
        ended = worker.run() => Ok(ended?),
        never = stopping => never,
    }
}

/// Room for every service's `max_in_flight` at once and for other work besides, so that services which hang leave the
/// others their share.
fn slots(config: &config::Config) -> WorkerTuner {
    /// The SDK's own number for each kind of task.
    const USUAL: usize = 100;
    let calls: usize = config.services.values().map(|service| usize::from(service.max_in_flight.get())).sum();
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(calls + USUAL))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(USUAL))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(USUAL))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(USUAL));
    WorkerTuner::TunerHolder(tuner.build())
}

/// A worker that cannot reach Temporal runs nothing, so only the time in which it can counts against deadlines.
async fn mark_while_reachable(node: &coordinator::Worker, mut connection: Connection) {
    loop {
        let asking = connection.get_system_info(GetSystemInfoRequest::default().into_request());
        if let Ok(Ok(_)) = tokio::time::timeout(Duration::from_secs(2), asking).await
            && let Err(error) = node.mark_alive().await
        {
            tracing::warn!(%error, "marking this worker alive failed");
        }
        tokio::time::sleep(coordinator::Worker::MARK_EVERY).await;
    }
}
