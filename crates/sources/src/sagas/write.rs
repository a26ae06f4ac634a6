//! The one update that an action makes to a team's row.

use std::time::Duration;

use model::{
    action::Action,
    json::Json,
    machine::Workflow,
    problem::{Problem, ProblemKind},
};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use store::{Error, Result};

use super::{
    SagaTable,
    table::{RawRow, Shape},
};

const TIMEOUT: Duration = Duration::from_secs(5);
const NOT_NULL_VIOLATION: &str = "23502";

impl SagaTable {
    /// Writes an action to the row that `workflow` was read from. Returns the row as it then is, or nothing if it had moved.
    pub async fn write(
        &self,
        key: &str,
        workflow: &Workflow,
        action: Action,
        fixed: Option<&Json>,
    ) -> Result<Option<RawRow>> {
        self.source
            .within(TIMEOUT, async |connection| self.update(connection, key, workflow, action, fixed).await)
            .await
    }

    async fn update(
        &self,
        connection: &mut PgConnection,
        key: &str,
        workflow: &Workflow,
        action: Action,
        fixed: Option<&Json>,
    ) -> Result<Option<RawRow>> {
        let shape = self.shape(connection).await?;
        let (phase, steps) = workflow.row_after(action);
        let value = self.settings.phases.all().find(|(known, _)| *known == phase).map(|(_, value)| value);
        let (table, columns, seen) = (&shape.table, shape.columns(), workflow.state.seen.as_ref());
        let unmoved =
            format!("{} and {} = $2 and ($5::text is null or {} = $5)", shape.is_among(), shape.digest, shape.created);
        let run = async |connection: &mut PgConnection, statement: String| -> Result<Vec<RawRow>> {
            let query = sqlx::query_as(AssertSqlSafe(statement)).bind([key]).bind(seen.map(|seen| &seen.digest));
            let query =
                query.bind(value).bind(fixed.map(Json::as_str)).bind(seen.and_then(|seen| seen.created.as_ref()));
            let mut savepoint = connection.begin().await?;
            let rows = query.fetch_all(&mut *savepoint).await;
            if rows.is_ok() {
                savepoint.commit().await?
            } else {
                savepoint.rollback().await?
            }
            Ok(rows?)
        };
        if value.is_none() {
            return match action {
                Action::Resolve => {
                    Ok(run(connection, format!("select {columns} from {table} where {unmoved}")).await?.pop())
                }
                _ => Err(not_written(
                    "`phases` has no value for the phase that this action writes. Name one.".to_owned(),
                )),
            };
        }
        if let Some(why) = self.why_not_act(connection, &shape).await? {
            return Err(not_written(why));
        }

        let changes = changes(&shape, steps, fixed.is_some())?;
        let clears_error = matches!(action, Action::Retry | Action::MarkDone) && workflow.failure().is_some();
        let error = shape.last_error.as_ref().filter(|error| clears_error && error.is_writable);
        let update = |no_error: &str| {
            let clearing = error.map(|error| format!(", {error} = {no_error}")).unwrap_or_default();
            format!("update {table} set {changes}{clearing} where {unmoved} returning {columns}")
        };
        // A constraint that waited for the commit would fail where we could not tell that from a lost connection.
        sqlx::query("set constraints all immediate").execute(&mut *connection).await?;
        let mut rows = run(connection, update("null")).await;
        // The catalogue does not say whether a view's column may be null.
        if rows.as_ref().is_err_and(|error| error.refusal().is_some_and(|refusal| refusal.code() == NOT_NULL_VIOLATION))
        {
            rows = run(connection, update("''")).await;
        }
        // A database that answers with an error has certainly written nothing.
        let refused = |error: Error| match error.refusal() {
            Some(refusal) => not_written(table.sentence(&format!("refused the change: {}.", refusal.message()))),
            None => error,
        };
        let mut rows = rows.map_err(refused)?;
        if rows.len() > 1 {
            return Err(not_written(
                table.sentence(&format!("has several rows with one {}. Map `id` to a unique column.", shape.id)),
            ));
        }
        let is_swallowed = match rows.first() {
            Some(row) => row.phase.as_deref() != value && Some(&row.digest) == seen.map(|seen| &seen.digest),
            None => !run(connection, format!("select {columns} from {table} where {unmoved}")).await?.is_empty(),
        };
        if is_swallowed {
            return Err(not_written(
                table.sentence("kept the row as it was. Look for a trigger or a rule that cancels the update."),
            ));
        }
        Ok(rows.pop())
    }

    /// Why no action could be written to a source that is meant to take them, with the remedy.
    pub(super) async fn why_not_act(&self, connection: &mut PgConnection, shape: &Shape) -> Result<Option<String>> {
        let Shape { table, phase, is_open, .. } = shape;
        match self.source.config.writable {
            true => table.why_not(&format!("update {table} set {phase} = {phase} where {is_open}"), connection).await,
            false => Ok(None),
        }
    }
}

/// The `set` list, in which `$3` is the phase and `$4` the payload. It has only what changes, since a view may compute
/// the rest, and a role may lack the right to it.
fn changes(Shape { phase, step, payload, .. }: &Shape, steps: i32, has_fix: bool) -> Result<String, Problem> {
    let mut changes = vec![format!("{phase} = {}", phase.holding("$3"))];
    if steps != 0 {
        changes.push(format!("{step} = {step} + {steps}"));
    }
    if has_fix {
        let payload = payload
            .as_ref()
            .ok_or_else(|| Problem::invalid("The table has no payload column to fix. Map `payload`."))?;
        changes.push(format!("{payload} = {}", payload.holding("$4")));
    }
    Ok(changes.join(", "))
}

fn not_written(why: String) -> Error {
    Problem::new(ProblemKind::TableRefused, format!("{why} Nothing was written.")).into()
}
