//! A person's action on a row: one update that holds only if the row is still as they saw it.
//!
//! The intent is audited before the write and the result after it, so a crash between the two databases hides nothing.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, header};
use model::{
    access::Caller,
    action::{Action, ActionRequest, checked_reason},
    json::Json,
    problem::{Problem, ProblemKind},
    timeline::{Detail, Entry},
    watch::{Seen, Sighting},
};
use serde_json::json;

use super::SagaTable;
use crate::{
    Engine, Error, Result,
    audit::NewRecord,
    origin::{Origin, Trust},
    watched::Remark,
    workflows::Stored,
};

const LIMIT: Duration = Duration::from_secs(5);

impl Engine {
    pub(crate) async fn act_on_row(&self, caller: &Caller, stored: &Stored, request: &ActionRequest) -> Result<()> {
        let (workflow, key, action) = (&stored.workflow, &stored.header.key, request.action);
        workflow.check_revision(request.revision)?;
        self.allows(stored, action).map_err(|why| why.refusal_of(action))?;
        let table = self.saga_table_of(stored).ok_or_else(|| Problem::not_found("such saga table"))?;
        let (reason, fixed) = (checked_reason(&request.reason)?, fixed_payload(stored, request)?);
        let changes = fixed.as_ref().map(|fixed| workflow.payload.current().changes_to(fixed)).unwrap_or_default();
        let detail = Detail { op: workflow.current().map(|call| call.op), changes, ..Detail::default() };
        let audit = |name: &'static str| {
            NewRecord::new(caller, name, stored.subject()).workflow(workflow.id).reason(Some(reason.clone()))
        };
        audit(action.into()).detail(&detail).commit(&self.pool).await?;

        let written = table
            .source
            .within(LIMIT, async |connection| table.write(connection, stored, action, fixed.as_ref()).await)
            .await;
        let (at, result) = (self.now(), |name: &'static str| audit(name).detail(json!({ "action": action })));
        let row = match written {
            Ok(Some(row)) => row,
            Ok(None) => {
                result("row_not_written").commit(&self.pool).await?;
                self.refresh(table, std::slice::from_ref(key), LIMIT).await?;
                return Err(Problem::new(
                    ProblemKind::Stale,
                    "The row has changed since it was last seen, and nothing was written. Look at it again.",
                )
                .into());
            }
            Err(Error::Problem(refusal)) if refusal.kind != ProblemKind::SourceDown => {
                result("row_not_written").commit(&self.pool).await?;
                return Err(refusal.into());
            }
            Err(error) => {
                result("row_write_unknown").commit(&self.pool).await?;
                return Err(error);
            }
        };
        let step = workflow.current().map(|call| workflow.step(call).name.clone());
        let entry = Entry {
            at,
            kind: action.into(),
            step,
            actor: Some(caller.name.clone()),
            detail: Detail { reason: Some(reason.clone()), ..detail },
        };
        let see = |before: &model::machine::Workflow| {
            let sighting = table.saga_row(row).sighting(before, at);
            // With no phase to write, only our side closes. It stays closed until the row changes.
            Some(if action == Action::Resolve {
                Sighting::closing(before, Seen { as_is: None, ..sighting.seen })
            } else {
                sighting
            })
        };
        self.record_sighting(&table.watched, key, Some(Remark { entry, audit: result("row_written") }), see).await?;
        table.wake(key, action).await;
        Ok(())
    }
}

fn fixed_payload(stored: &Stored, request: &ActionRequest) -> Result<Option<Json>, Problem> {
    let Some(patch) = request.checked_patch()? else { return Ok(None) };
    let payload = stored.workflow.payload.current();
    if !payload.is_object() {
        return Err(Problem::invalid("Only a payload that is an object takes a patch. Leave it out."));
    }
    let fixed = payload.patched(patch);
    fixed.check_as_payload("The fixed payload").map(|()| Some(fixed))
}

impl SagaTable {
    /// The row is written whatever comes of this, so a failure is only logged.
    async fn wake(&self, key: &str, action: Action) {
        let Some(address) = &self.settings.wake else { return };
        let body = json!({ "flow": self.settings.flow, "key": key, "action": action });
        let call = async {
            let origin = Origin::new(
                &address.0,
                &HeaderMap::new(),
                Trust { folder: "".as_ref(), ca_file: None, identity: Vec::new() },
            )?;
            let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
            let answer = origin.send(Method::POST, address.0.path(), headers, Some(Json::of(&body)), LIMIT, 0).await;
            let status = answer.map_err(|(_, cause)| cause)?.head.status;
            status.is_success().then_some(()).ok_or(status.to_string())
        };
        if let Err(error) = call.await {
            tracing::warn!(source = self.source.name, error, "the runner was not woken");
        }
    }
}
