//! The one update that an action makes to a team's row.

use std::time::Duration;

use model::{
    action::Action,
    json::Json,
    machine::Workflow,
    problem::{Problem, ProblemKind},
};
use sqlx::error::ErrorKind;
use store::{Error, Result};

use super::{RawRow, RowId, SagaTable, Shape};
use crate::database::{Db, Dialect, Values, refusal};

const TIMEOUT: Duration = Duration::from_secs(5);

impl SagaTable {
    /// Writes an action to the row that `workflow` was read from. Returns the row as it then is, or nothing if it had moved.
    pub async fn write(
        &self,
        id: &RowId,
        workflow: &Workflow,
        action: Action,
        fixed: Option<&Json>,
    ) -> Result<Option<RawRow>> {
        self.source.within(TIMEOUT, async |db| self.update(db, id, workflow, action, fixed).await).await
    }

    async fn update(
        &self,
        db: &mut Db,
        id: &RowId,
        workflow: &Workflow,
        action: Action,
        fixed: Option<&Json>,
    ) -> Result<Option<RawRow>> {
        let (shape, seen) = (self.shape(db).await?, workflow.state.seen.clone().unwrap_or_default());
        let (table, (phase, steps)) = (&shape.table, workflow.row_after(action));
        let is_unmoved =
            |row: &RawRow| row.digest == seen.digest && (seen.created.is_none() || row.created == seen.created);
        let Some(before) = self.only_row(db, &shape, id).await?.filter(is_unmoved) else { return Ok(None) };
        let Some(set_phase) = shape.phases.writing(phase) else {
            let why = "`phases` has no value for the phase that this action writes. Name one.";
            return if action == Action::Resolve { Ok(Some(before)) } else { Err(not_written(why.to_owned())) };
        };
        if let Some(why) = self.why_not_act(db, &shape).await? {
            return Err(not_written(why));
        }

        let mut values = db.values();
        let changes = changes(&shape, set_phase, steps, fixed, &mut values)?;
        let own_digest = values.text(seen.digest.split('/').next().unwrap_or_default());
        let mut unmoved = format!("{} and {} = {own_digest}", shape.is_among(&[id], &mut values), shape.digest);
        unmoved.extend(
            before.created.as_ref().map(|created| format!(" and {} = {}", shape.created, values.text(created))),
        );
        let clears_error = matches!(action, Action::Retry | Action::MarkDone) && workflow.failure().is_some();
        let error = shape.last_error.as_ref().filter(|error| clears_error && error.is_writable);
        let update = |no_error: &str| {
            let clearing = error.map(|error| format!(", {error} = {no_error}")).unwrap_or_default();
            values
                .clone()
                .statement(format!("update {} set {changes}{clearing} where {unmoved}", table.by_index_on(&shape.id)))
        };
        if table.dialect == Dialect::Postgres {
            // A constraint that waited for the commit would fail where we could not tell that from a lost connection.
            db.run("set constraints all immediate").await?;
        }
        let mut written = db.attempt(update("null")).await;
        // The catalogue does not say whether a view's column may be null.
        if written
            .as_ref()
            .is_err_and(|error| refusal(error).is_some_and(|it| it.kind() == ErrorKind::NotNullViolation))
        {
            written = db.attempt(update("''")).await;
        }
        // A database that answers with an error has certainly written nothing.
        let refused = |error: Error| match refusal(&error) {
            Some(refusal) => not_written(table.sentence(&format!("refused the change: {}.", refusal.message()))),
            None => error,
        };
        let written = written.map_err(refused)?;

        let Some(after) = self.only_row(db, &shape, id).await? else {
            let why = table
                .sentence("would no longer have the row among those that are watched. Check its view and `where`.");
            return if written == 0 { Ok(None) } else { Err(not_written(why)) };
        };
        if is_unmoved(&after) && (written == 0 || after.phase() != phase) {
            return Err(not_written(
                table.sentence("kept the row as it was. Look for a trigger or a rule that cancels the update."),
            ));
        }
        if written > 0 && after.phase() != phase && after.phase() == before.phase() {
            let why = "would have the row in the same phase as before. Look for a trigger, or name under `phases` every \
                       column that this action must set.";
            return Err(not_written(table.sentence(why)));
        }
        Ok((written > 0).then_some(after))
    }

    async fn only_row(&self, db: &mut Db, shape: &Shape, id: &RowId) -> Result<Option<RawRow>> {
        let mut values = db.values();
        let select = shape.select(&shape.is_among(&[id], &mut values));
        let mut rows = self.read(shape, values.statement(select), db).await?;
        if rows.len() > 1 {
            let fault = format!("has several rows with one {}. Map `id` to a unique column.", shape.id);
            return Err(not_written(shape.table.sentence(&fault)));
        }
        Ok(rows.pop())
    }

    /// Why no action could be written to a source that is meant to take them, with the remedy.
    pub(super) async fn why_not_act(&self, db: &mut Db, shape: &Shape) -> Result<Option<String>> {
        let Shape { table, phases, is_open, .. } = shape;
        match phases.columns.first().filter(|_| self.source.config.writable && !table.is_a_librarys) {
            Some(phase) => table.why_not(&format!("update {table} set {phase} = {phase} where {is_open}"), db).await,
            None => Ok(None),
        }
    }
}

/// The `set` list. It has only what changes, since a view may compute the rest, and a role may lack the right to it.
fn changes(
    shape: &Shape,
    set_phase: String,
    steps: i32,
    fixed: Option<&Json>,
    values: &mut Values,
) -> Result<String, Problem> {
    let mut changes = vec![set_phase];
    changes.extend(shape.step.iter().filter(|_| steps != 0).map(|step| format!("{step} = {step} + {steps}")));
    if let Some(fixed) = fixed {
        let lacking = || Problem::invalid("The table has no payload column to fix. Map `payload`.");
        let payload = shape.payload.as_ref().ok_or_else(lacking)?;
        changes.push(format!("{payload} = {}", payload.holding(fixed.as_str(), values)));
    }
    Ok(changes.join(", "))
}

fn not_written(why: String) -> Error {
    Problem::new(ProblemKind::TableRefused, format!("{why} Nothing was written.")).into()
}
