//! One node, with the operations that most tests need in their shortest form.

use std::time::Duration;

use config::Config;
use coordinator::Start;
use model::{
    access::Role,
    action::{Action, ActionRequest},
    ids::WorkflowId,
    status::Status,
    view::WorkflowView,
};
use sagadesk_engine::Engine;
use sqlx::postgres::PgConnectOptions;

use super::{caller, eventually, json};
use crate::host;

pub struct Node {
    pub engine: Engine,
    _worker: host::Worker,
}

/// A request to start the flow `order`.
pub fn order(key: &str, payload: &str) -> Start {
    Start {
        flow: "order".into(),
        key: key.into(),
        payload: json(payload),
        traceparent: None,
        tracestate: None,
        wait: Duration::ZERO,
    }
}

/// An action decided on this view of a workflow.
pub fn action(action: Action, seen: &WorkflowView) -> ActionRequest {
    ActionRequest::new(action, "ticket 7", seen.revision)
}

impl Node {
    pub async fn launch(database: PgConnectOptions, config: Config) -> Self {
        let pool = store::database::connect(database).await.unwrap();
        let (engine, _worker) = host::launch(pool, config).await;
        Self { engine, _worker }
    }

    /// Makes this the current version of the flow `order`, and returns its number.
    pub async fn load(&self, flow: &str) -> i32 {
        self.engine.desk.flows.put(&caller(Role::Admin), "order", host::flow(flow).as_bytes()).await.unwrap().version
    }

    pub async fn start(&self, key: &str, payload: &str) -> WorkflowId {
        self.engine.starter.start(&caller(Role::Service), order(key, payload)).await.unwrap().workflow.id
    }

    /// The workflow as an operator sees it.
    pub async fn view(&self, id: WorkflowId) -> WorkflowView {
        self.engine.desk.workflows.show(&caller(Role::Operator), id).await.unwrap()
    }

    pub async fn until(&self, id: WorkflowId, status: Status) -> WorkflowView {
        self.until_view(id, |view| view.status == status).await
    }

    pub async fn until_view(&self, id: WorkflowId, holds: impl Fn(&WorkflowView) -> bool) -> WorkflowView {
        eventually(async || {
            let view = self.view(id).await;
            if holds(&view) { Ok(view) } else { Err(format!("{view:#?}")) }
        })
        .await
    }

    /// Acts as an operator.
    pub async fn send(&self, id: WorkflowId, request: ActionRequest) -> store::Result<WorkflowView> {
        self.engine.desk.actions.act(&caller(Role::Operator), id, request).await
    }

    pub async fn act(&self, seen: &WorkflowView, what: Action) -> WorkflowView {
        self.send(seen.id, action(what, seen)).await.unwrap()
    }

    pub async fn signal(&self, id: WorkflowId, name: &str, body: &str) -> store::Result<bool> {
        self.engine.desk.actions.signal(&caller(Role::Service), id, name, json(body), None).await
    }

    pub async fn cancel(&self, id: WorkflowId) -> store::Result<WorkflowView> {
        self.engine.desk.actions.cancel(&caller(Role::Service), id, "The customer asked.").await
    }

    /// Stops it, and whatever makes its calls.
    pub async fn stop(self) {
        self.engine.shutdown().await;
    }

    pub async fn fix(&self, seen: &WorkflowView, patch: &str) -> store::Result<WorkflowView> {
        self.send(seen.id, ActionRequest { patch: Some(json(patch)), ..action(Action::Retry, seen) }).await
    }
}
