//! `/flows`.

use axum::{Json, extract::State};
use desk::FlowVersion;
use engine::Engine;
use model::view::{CheckResult, FlowView, Page};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    bearer::Bearer,
    body::{FlowFile, JsonBody},
    parameters::{Query, Segment},
    problem::ApiError,
};

#[derive(Serialize, ToSchema)]
pub struct LoadedFlow {
    name: String,
    version: i32,
    /// What `sagadesk check` would warn of.
    warnings: Vec<String>,
}

/// Load a flow
///
/// New workflows start on this version. Content that was loaded before keeps its number.
#[utoipa::path(
    put, path = "/flows/{name}", tag = "flows", operation_id = "put_flow",
    params(("name" = String, Path, description = "The `name` in the flow")),
    request_body(description = "The flow", content((String = "application/yaml"), (Object = "application/json"))),
    responses(
        (status = 200, description = "The flow is current", body = LoadedFlow),
        (status = 413, description = "The flow is over 256 KiB"),
        (status = 422, description = "The flow is wrong; `detail` names each line"),
    ),
)]
pub async fn put(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(name): Segment,
    FlowFile(file): FlowFile,
) -> Result<Json<LoadedFlow>, ApiError> {
    let FlowVersion { name, version, warnings } = engine.desk.flows.put(&caller, &name, &file).await?;
    Ok(Json(LoadedFlow { name, version, warnings }))
}

/// List the flows
#[utoipa::path(
    get, path = "/flows", tag = "flows", operation_id = "list_flows",
    responses((status = 200, description = "Each with the steps of its current version", body = Page<FlowView>)),
)]
pub async fn list(State(engine): State<Engine>, Bearer(caller): Bearer) -> Result<Json<Page<FlowView>>, ApiError> {
    Ok(Json(engine.desk.flows.list(&caller).await?.into()))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Which {
    /// The current one by default.
    version: Option<i32>,
}

/// Read a flow and its versions
#[utoipa::path(
    get, path = "/flows/{name}", tag = "flows", operation_id = "get_flow", params(("name" = String, Path), Which),
    responses((status = 200, description = "The flow", body = FlowView), (status = 404, description = "There is no such flow or version")),
)]
pub async fn show(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(name): Segment,
    Query(Which { version }): Query<Which>,
) -> Result<Json<FlowView>, ApiError> {
    Ok(Json(engine.desk.flows.show(&caller, &name, version).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DryRunRequest {
    payload: model::json::Json,
}

#[derive(Serialize, ToSchema)]
pub struct DryRun {
    passed: bool,
    /// Up to the first that did not pass.
    checks: Vec<CheckResult>,
}

/// Make a flow's checks, and start nothing
#[utoipa::path(
    post, path = "/flows/{name}/dry-runs", tag = "flows", operation_id = "dry_run", params(("name" = String, Path)),
    request_body = DryRunRequest,
    responses(
        (status = 200, description = "The checks were made", body = DryRun),
        (status = 404, description = "There is no such flow"),
        (status = 422, description = "The payload lacks a value that a check needs"),
    ),
)]
pub async fn dry_run(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(name): Segment,
    JsonBody(DryRunRequest { payload }): JsonBody<DryRunRequest>,
) -> Result<Json<DryRun>, ApiError> {
    let checks = engine.starter.dry_run(&caller, &name, payload).await?;
    Ok(Json(DryRun { passed: checks.iter().all(|check| check.passed), checks }))
}
