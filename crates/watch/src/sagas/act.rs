//! A person's action on a row: one update that holds only if the row is still as they saw it.

use std::time::Duration;

use client::{HttpClient, json_body};
use config::TlsFiles;
use http::{HeaderMap, HeaderValue, Method, header};
use model::{
    access::Caller,
    action::{Action, ActionRequest, checked_reason},
    json::Json,
    machine::{Detail, Entry, Seen},
    problem::{Problem, ProblemKind},
    watch::Sighting,
};
use serde_json::json;
use sources::{RawRow, RowId};
use store::{Error, Result, Stored};

use super::TableWatcher;
use crate::sightings::Remark;

const TIMEOUT: Duration = Duration::from_secs(5);

impl TableWatcher {
    pub(super) async fn act(&self, caller: &Caller, stored: &Stored, request: &ActionRequest) -> Result<()> {
        let (workflow, key, action) = (&stored.workflow, &stored.header.key, request.action);
        let reason = checked_reason(&request.reason)?;
        let fixed = fixed_payload(stored, request)?;
        let changes = fixed.as_ref().map(|fixed| workflow.payload.current().changes_to(fixed)).unwrap_or_default();
        let detail = Detail { op: workflow.current().map(|call| call.op), changes, ..Detail::default() };
        let record = |name: &'static str| stored.audit_record(caller, name).reason(reason.clone());
        let result = |name: &'static str| record(name).detail(json!({ "action": action }));
        let failure = |written: &Result<Option<RawRow>>| match written {
            // A success is audited with the sighting of its row.
            Ok(Some(_)) => None,
            Ok(None) => Some(result("row_not_written")),
            Err(Error::Problem(refusal)) if refusal.kind != ProblemKind::SourceDown => Some(result("row_not_written")),
            Err(_) => Some(result("row_write_unknown")),
        };
        let intent = record(action.into()).detail(&detail);
        let row_id = match workflow.state.seen.as_ref().and_then(|seen| seen.origin.as_deref()) {
            Some(origin) => RowId { kind: origin.kind.clone(), id: origin.id.clone() },
            None => RowId { kind: None, id: key.clone() },
        };
        let write = self.table.write(&row_id, workflow, action, fixed.as_ref());
        let Some(row) = intent.around(self.pool.begin().await?, &self.pool, write, failure).await? else {
            self.refresh(&[row_id], TIMEOUT).await?;
            let detail = "The row has changed since it was last seen, and nothing was written. Look at it again.";
            return Err(Problem::new(ProblemKind::Stale, detail).into());
        };
        let at = self.clock.now();
        let step = workflow.current().map(|call| workflow.step(call).name.clone());
        let entry = Entry {
            at,
            kind: action.into(),
            step,
            actor: Some(caller.name.clone()),
            detail: Detail { reason: Some(reason.clone()), ..detail },
        };
        let (watched, reading) = self.read(row).await?;
        let see = |before: &model::machine::Workflow| {
            let sighting = reading.sighting(before, at);
            // With no phase to write, only our side closes. It stays closed until the row changes.
            Some(if action == Action::Resolve {
                Sighting::closing(before, Seen { as_is: None, ..sighting.seen })
            } else {
                sighting
            })
        };
        self.sightings
            .record_sighting(&watched, key, Some(Remark { entry, audit: result("row_written") }), see)
            .await?;
        self.wake(&workflow.flow.name, &row_id.id, action).await;
        Ok(())
    }

    /// The row is written whatever comes of this, so a failure is only logged.
    async fn wake(&self, flow: &str, key: &str, action: Action) {
        let Some(address) = &self.table.settings.wake else { return };
        let body = json!({ "flow": flow, "key": key, "action": action });
        let call = async {
            let client = HttpClient::new(
                &address.0,
                &HeaderMap::new(),
                TlsFiles { folder: "".as_ref(), ca_file: None, identity: Vec::new() },
                None,
            )?;
            let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
            let answer =
                client.send(Method::POST, address.0.path(), headers, json_body(Json::of(&body)), TIMEOUT, 0).await;
            let status = answer.map_err(|(_, cause)| cause)?.head.status;
            status.is_success().then_some(()).ok_or(status.to_string())
        };
        if let Err(error) = call.await {
            tracing::warn!(source = self.table.source.name, error, "the runner was not woken");
        }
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
