//! `/cases`.

use axum::{Json, extract::State};
use engine::{CaseFilter, Engine};
use model::{
    ids::WorkflowId,
    view::{Page, QueueRow},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{bearer::Bearer, parameters::Query, problem::ApiError};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// The id of one group of the console's queue.
    cause: Option<String>,
    /// The `next` of the page before.
    after: Option<WorkflowId>,
}

/// List the queue
///
/// Open cases, and failing workflows that are not yet late. Oldest first.
#[utoipa::path(
    get, path = "/cases", tag = "cases", operation_id = "list_cases",
    params(Filter),
    responses((status = 200, description = "A page of the queue", body = Page<QueueRow>)),
)]
pub async fn list(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(Filter { cause, after }): Query<Filter>,
) -> Result<Json<Page<QueueRow>>, ApiError> {
    Ok(Json(engine.cases(&caller, &CaseFilter { cause, after }).await?))
}
