//! `/flows`.

use axum::{Json, extract::State};
use engine::{Engine, FlowVersion};
use serde::Serialize;
use utoipa::ToSchema;

use super::{bearer::Bearer, body::FlowFile, parameters::Segment, problem::ApiError};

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
    let FlowVersion { name, version, warnings } = engine.put_flow(&caller, &name, &file).await?;
    Ok(Json(LoadedFlow { name, version, warnings }))
}
