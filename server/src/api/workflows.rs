//! `/workflows`.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use coordinator::{Start, Started};
use engine::Engine;
use model::{
    action::ActionRequest,
    ids::WorkflowId,
    json::Json as RawJson,
    problem::Problem,
    time::Span,
    view::{Page, Related, WorkflowFilter, WorkflowSummary, WorkflowView},
};
use serde::Deserialize;
use utoipa::{
    IntoParams, ToSchema,
    openapi::{ObjectBuilder, Type, schema::SchemaType},
};

use super::{
    ROOT,
    bearer::Bearer,
    body::JsonBody,
    parameters::{Id, Query},
    problem::ApiError,
};
use crate::admission::Charge;

const LONGEST_WAIT: Span = Span::seconds(120);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StartRequest {
    flow: String,
    #[schema(schema_with = key_schema)]
    key: RawJson,
    /// An empty object by default.
    #[serde(default = "RawJson::empty_object")]
    payload: RawJson,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Waiting {
    /// Holds the reply until the workflow is blocked, stuck or ended, for this long at most. Up to 2m.
    #[param(value_type = Option<String>, example = "10s")]
    wait: Option<Span>,
}

/// Start a workflow
///
/// Answers once the workflow is durable. A flow and a key have one workflow, so the request is safe to repeat.
#[utoipa::path(
    post, path = "/workflows", tag = "workflows", operation_id = "start_workflow",
    params(
        Waiting,
        ("traceparent" = Option<String>, Header, description = "W3C trace context, carried on to services"),
        ("tracestate" = Option<String>, Header, description = "Carried on with it"),
    ),
    request_body = StartRequest,
    responses(
        (status = 201, description = "Started", body = WorkflowView, headers(("Location" = String))),
        (status = 200, description = "Started before, with this payload", body = WorkflowView, headers(("Location" = String))),
        (status = 404, description = "There is no such flow"),
        (status = 409, description = "Started before, with another payload"),
        (status = 413, description = "The payload or the key is over its limit"),
    ),
)]
pub async fn start(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(waiting): Query<Waiting>,
    Extension(charge): Extension<Arc<Charge>>,
    headers: HeaderMap,
    JsonBody(StartRequest { flow, key, payload }): JsonBody<StartRequest>,
) -> Result<impl IntoResponse, ApiError> {
    // A header that comes twice is one list, which for `traceparent` is malformed.
    let joined = |name: &str| {
        let values: Vec<&str> = headers.get_all(name).iter().filter_map(|value| value.to_str().ok()).collect();
        (!values.is_empty()).then(|| values.join(","))
    };
    let (traceparent, tracestate) = (joined("traceparent"), joined("tracestate"));
    let wait = waiting.duration()?;
    let start = Start { flow, key: key_text(&key)?, payload, traceparent, tracestate, wait };
    let mut starting = engine.starter.store_start(&caller, start).await?;
    if !wait.is_zero() {
        charge.set_aside_during(engine.starter.wait_for_outcome(&mut starting)).await;
    }
    let Started { created, workflow } = engine.starter.answer_start(&caller, starting).await?;
    let location = format!("{}{ROOT}/workflows/{}", engine.desk.config.path_prefix(), workflow.id);
    Ok((if created { StatusCode::CREATED } else { StatusCode::OK }, [(header::LOCATION, location)], Json(workflow)))
}

/// Search workflows
///
/// Newest first.
#[utoipa::path(
    get, path = "/workflows", tag = "workflows", operation_id = "list_workflows",
    params(WorkflowFilter),
    responses((status = 200, description = "A page of workflows", body = Page<WorkflowSummary>)),
)]
pub async fn list(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(filter): Query<WorkflowFilter>,
) -> Result<Json<Page<WorkflowSummary>>, ApiError> {
    Ok(Json(engine.desk.search.list(&caller, &filter).await?))
}

/// Read a workflow
#[utoipa::path(
    get, path = "/workflows/{id}", tag = "workflows", operation_id = "get_workflow",
    params(("id" = WorkflowId, Path)),
    responses(
        (status = 200, description = "The workflow", body = WorkflowView),
        (status = 404, description = "There is no such workflow"),
    ),
)]
pub async fn show(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Id(id): Id,
) -> Result<Json<WorkflowView>, ApiError> {
    Ok(Json(engine.desk.workflows.show(&caller, id).await?))
}

/// Read a workflow's messages and keys
#[utoipa::path(
    get, path = "/workflows/{id}/related", tag = "workflows", operation_id = "get_related",
    params(("id" = WorkflowId, Path)),
    responses(
        (status = 200, description = "What the sources hold of it", body = Related),
        (status = 404, description = "There is no such workflow"),
    ),
)]
pub async fn related(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Id(id): Id,
) -> Result<Json<Related>, ApiError> {
    Ok(Json(engine.desk.workflows.related(&caller, id).await?))
}

/// Act on a workflow
///
/// Waits for the call in flight, if there is one. A `pause` is taken whatever its revision.
#[utoipa::path(
    post, path = "/workflows/{id}/actions", tag = "workflows", operation_id = "act_on_workflow",
    params(("id" = WorkflowId, Path)),
    request_body = ActionRequest,
    responses(
        (status = 200, description = "The workflow as the action left it", body = WorkflowView),
        (status = 202, description = "The action waits for a second person; see `situation.approval`", body = WorkflowView),
        (status = 404, description = "There is no such workflow"),
        (status = 409, description = "The revision is stale, the action does not apply, or the call is in doubt"),
        (status = 413, description = "The patch or the reason is over its limit"),
        (status = 422, description = "The reason, or a value that `mark_done` must supply, is missing"),
    ),
)]
pub async fn act(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Id(id): Id,
    JsonBody(request): JsonBody<ActionRequest>,
) -> Result<(StatusCode, Json<WorkflowView>), ApiError> {
    let workflow = engine.desk.actions.act(&caller, id, request).await?;
    Ok((if workflow.awaits_approval() { StatusCode::ACCEPTED } else { StatusCode::OK }, Json(workflow)))
}

impl Waiting {
    fn duration(&self) -> Result<Duration, Problem> {
        match self.wait {
            Some(wait) if wait > LONGEST_WAIT => Err(Problem::invalid(format!(
                "In the query, at `wait`: {wait} is over the limit of {LONGEST_WAIT}. Wait less, and send the request again."
            ))),
            wait => Ok(wait.map_or(Duration::ZERO, Span::duration)),
        }
    }
}

/// An integer is the same key as its digits in quotes. Other numbers have several spellings, which would be several keys.
pub fn key_text(key: &RawJson) -> Result<String, Problem> {
    let is_integer = key.as_str().trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    key.scalar_text().filter(|_| is_integer || key.as_str().starts_with('"')).ok_or_else(|| {
        Problem::invalid(
            "In the body, at `key`: this is neither text nor an integer. Send one such as an order number.",
        )
    })
}

pub fn key_schema() -> ObjectBuilder {
    ObjectBuilder::new()
        .schema_type(SchemaType::from_iter([Type::String, Type::Integer]))
        .description(Some("What the business calls the workflow, such as an order number. Up to 512 bytes."))
}
