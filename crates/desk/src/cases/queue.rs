//! The queue: open cases, and the failing workflows that will have one if nothing changes.

use std::collections::HashMap;

use model::{
    access::{Caller, Right},
    flow::OnDeadline,
    ids::{OWN_SOURCE, WorkflowId},
    problem::Problem,
    status::Status,
    text::storable,
    time::Time,
    view::{CaseFilter, Page, QueueRow, WorkflowSummary},
};
use sqlx::{
    AssertSqlSafe, FromRow, Postgres,
    postgres::{PgArguments, PgRow},
    query::QueryAs,
};
use store::Result;
use uuid::Uuid;

use super::{
    Cases,
    load::{case_rows, fit},
    subject::Subject,
};

pub(super) const PAGE: usize = 200;

/// Orders workflows by their start, then messages.
const PLACE: &str = "coalesce(workflow_id::text, 'message-' || lpad(case_id::text, 19, '0')) collate \"C\"";

fn is_place(cursor: &str) -> bool {
    cursor.parse::<Uuid>().is_ok() || cursor.strip_prefix("message-").is_some_and(|id| id.parse::<i64>().is_ok())
}

/// Whether a row of the queue passes a filter, which takes `$1` to `$8`.
pub(super) const PASSES: &str = "
    ($1::text is null or cause_id = $1)
    and ($2::text is null or case_id is not null and coalesce(owner, '-') = $2)
    and ($3::text is null or coalesce(team, '-') = $3)
    and ($4::text is null or flow = $4)
    and ($5::text is null or source = $5)
    and ($6::bool is null or (case_id is not null) = $6)
    and ($7::bool is null or is_snoozed = $7)
    and ($8::bool is null or coalesce(workflow_id in (select workflow_id from open_approvals), false) = $8)";

/// Joins rows `q` of the queue to their open workflows `o`, and to the calls `f` that hold those up. A call is the
/// workflow's own, or else that of the branch with its cause whose deadline is nearest.
const CALL: &str = "
    left join open_workflows o on o.id = q.workflow_id
    left join lateral (
        select o.fix_by, o.will_undo, o.service, false as is_of_branch
        union all
        select b.fix_by, b.will_undo, b.service, true from branches join open_workflows b using (id)
        where root_id = o.id and o.fix_by is null and o.stuck_at is null and b.failing_with = o.failing_with and b.fix_by is not null
        order by is_of_branch desc, fix_by limit 1) f on true";

/// A [`Row`], from those.
const ROW: &str =
    "q.place, q.case_id, q.workflow_id, q.cause_id, f.fix_by, coalesce(f.will_undo, false) as will_undo, o.late_at,
    exists (select from open_approvals where workflow_id = q.workflow_id) as awaits_approval,
    (select min(service) from service_pauses where resumed_at is null and service in (f.service, '*') and f.service is not null) as paused_service";

#[derive(sqlx::FromRow)]
struct Row {
    place: String,
    case_id: Option<i64>,
    workflow_id: Option<Uuid>,
    cause_id: String,
    fix_by: Option<Time>,
    will_undo: bool,
    awaits_approval: bool,
    late_at: Option<Time>,
    paused_service: Option<String>,
}

/// A query that uses [`PASSES`], with the filter bound.
pub(super) fn filtered<T: for<'r> FromRow<'r, PgRow>>(
    sql: String,
    filter: &CaseFilter,
) -> QueryAs<'static, Postgres, T, PgArguments> {
    let texts = [&filter.cause, &filter.owner, &filter.team, &filter.flow, &filter.source];
    let query = texts
        .into_iter()
        .fold(sqlx::query_as(AssertSqlSafe(sql)), |query, text| query.bind(text.as_deref().map(storable)));
    // Planned for its values, so that the parts of the filter that are not set fall away.
    query.persistent(false).bind(filter.late).bind(filter.snoozed).bind(filter.approval)
}

impl Cases {
    /// The most urgent rows of each of these groups, in the order of the groups.
    pub(super) async fn first_rows(&self, filter: &CaseFilter, groups: &[&str], each: usize) -> Result<Vec<QueueRow>> {
        let first_of = |view: &str, order: &str| {
            format!(
                "(select case_id, workflow_id, cause_id, waits_for_person, due_at, {PLACE} as place from {view}
                  where cause_id = g.name and {PASSES} order by {order}, place limit $9)"
            )
        };
        let cases = first_of("queued_cases", "waits_for_person desc, due_at");
        let failures = first_of("queued_failures", "due_at");
        let sql = format!(
            "select {ROW} from unnest($10::text[]) with ordinality as g(name, rank)
             cross join lateral ({cases} union all {failures} order by waits_for_person desc, due_at, place limit $9) q
             {CALL} order by rank, waits_for_person desc, due_at, place"
        );
        self.queue_rows(filtered(sql, filter).bind(each as i64).bind(groups).fetch_all(&self.pool).await?).await
    }

    /// Every row of the queue: workflows, oldest first, then messages.
    pub async fn list(&self, caller: &Caller, filter: &CaseFilter) -> Result<Page<QueueRow>> {
        caller.require(Right::Read)?;
        if filter.after.as_deref().is_some_and(|after| !is_place(after)) {
            return Err(Problem::invalid("`after` is not a cursor. Pass the `next` of the page before.").into());
        }
        let Page { items, next, is_cut } =
            Page::cut(self.in_order(filter, filter.after.as_deref(), PAGE + 1).await?, PAGE, |row| row.place.clone());
        let mut items = self.queue_rows(items).await?;
        items.iter_mut().flat_map(|row| &mut row.case).for_each(|case| fit(case, caller));
        Ok(Page { items, next, is_cut })
    }

    /// The workflows in the queue that pass the filter, oldest first.
    pub(crate) async fn queued_workflows(&self, filter: &CaseFilter, most: usize) -> Result<Vec<Uuid>> {
        Ok(self.in_order(filter, None, most).await?.into_iter().filter_map(|row| row.workflow_id).collect())
    }

    /// The id of the group that a workflow is in, and how many other rows that has.
    pub(crate) async fn group_of(&self, id: WorkflowId) -> Result<Option<(String, i64)>> {
        let query = sqlx::query_as(
            "select cause_id, (select count(*) - 1 from queue where cause_id = q.cause_id) from queue q where workflow_id = $1",
        );
        Ok(query.bind(id.0).fetch_optional(&self.pool).await?)
    }

    async fn in_order(&self, filter: &CaseFilter, after: Option<&str>, most: usize) -> Result<Vec<Row>> {
        let sql = format!(
            "select {ROW}
             from (select case_id, workflow_id, cause_id, {PLACE} as place from queue where {PASSES} and {PLACE} > $9 order by place limit $10) q
             {CALL} order by place"
        );
        Ok(filtered(sql, filter)
            .bind(after.unwrap_or_default().to_owned())
            .bind(most as i64)
            .fetch_all(&self.pool)
            .await?)
    }

    async fn queue_rows(&self, rows: Vec<Row>) -> Result<Vec<QueueRow>> {
        let case_ids: Vec<i64> = rows.iter().filter_map(|row| row.case_id).collect();
        let ids: Vec<Uuid> = rows.iter().filter_map(|row| row.workflow_id).collect();
        let (mut workflows, mut handling) = tokio::try_join!(self.search.summaries_of(&ids), self.handling_of(&ids))?;
        let (mut cases, mut messages, mut transactions) = (HashMap::new(), HashMap::new(), HashMap::new());
        for row in case_rows(&self.pool, "c.id = any($1)", &case_ids).await? {
            match row.subject.clone() {
                Subject::Workflow { .. } => {}
                Subject::Message { parked, .. } => messages.extend(parked.map(|parked| (row.id, parked))),
                Subject::Transaction { prepared, .. } => transactions.extend(prepared.map(|it| (row.id, it))),
            }
            cases.insert(row.id, self.case_view(row).await?);
        }
        let only_watches =
            |it: &WorkflowSummary| it.source != OWN_SOURCE && !self.config.takes_actions(&it.source, &it.flow);
        // One that has become stuck between the queries has no time left to show.
        let is_stuck = |it: &WorkflowSummary| it.status == Status::Stuck;
        let rows = rows.into_iter().map(|row| QueueRow {
            fix_by: row.fix_by.filter(|_| {
                row.paused_service.is_none() && !row.workflow_id.and_then(|id| workflows.get(&id)).is_some_and(is_stuck)
            }),
            transaction: row.case_id.and_then(|id| transactions.remove(&id)),
            only_watched: row.workflow_id.and_then(|id| workflows.get(&id)).is_some_and(only_watches),
            workflow: row.workflow_id.and_then(|id| workflows.remove(&id)),
            message: row.case_id.and_then(|id| messages.remove(&id)),
            case: row.case_id.and_then(|id| cases.remove(&id)),
            cause_id: row.cause_id,
            late_at: row.late_at,
            awaits_approval: row.awaits_approval,
            handling: row.workflow_id.and_then(|id| handling.remove(&id)).unwrap_or_default(),
            paused_service: row.paused_service,
            on_deadline: if row.will_undo { OnDeadline::Undo } else { OnDeadline::Stuck },
        });
        // A message that was delivered between the queries is no longer there.
        Ok(rows.filter(|row| row.workflow.is_some() || row.message.is_some() || row.transaction.is_some()).collect())
    }
}
