//! The queue: open cases, and the failing workflows that will have one if nothing changes.

use std::collections::HashMap;

use model::{
    access::{Caller, Right},
    flow::OnDeadline,
    problem::Problem,
    text::storable,
    time::Time,
    view::{CaseFilter, CauseGroup, Page, ParkedMessage, PreparedTransaction, Queue, QueueRow},
};
use sqlx::{AssertSqlSafe, Postgres, postgres::PgArguments, query::QueryAs};
use uuid::Uuid;

use super::load::case_rows;
use crate::{Engine, Result};

const GROUPS: i64 = 50;
const ROWS_PER_GROUP: i64 = 5;
const PAGE: usize = 200;

/// A `place` of [`FILTERED`].
fn is_place(cursor: &str) -> bool {
    cursor.parse::<Uuid>().is_ok() || cursor.strip_prefix("message-").is_some_and(|id| id.parse::<i64>().is_ok())
}

/// The rows that pass a filter, which takes `$1` to `$8`. `place` orders workflows by their start, then messages.
const FILTERED: &str = "
    select *, coalesce(workflow_id::text, 'message-' || lpad(case_id::text, 19, '0')) collate \"C\" as place from (select *, coalesce(workflow_id in (
              select workflow_id from approvals a where not exists (
                  select from timeline where workflow_id = a.workflow_id and revision > a.revision)), false) as awaits_approval
          from queue) q
    where ($1::text is null or cause_id = $1)
      and ($2::text is null or case_id is not null and coalesce(owner, '-') = $2)
      and ($3::text is null or coalesce(team, '-') = $3)
      and ($4::text is null or exists (select from workflows where id = workflow_id and flow = $4))
      and ($5::text is null or coalesce(q.source, (select source from workflows where id = workflow_id)) = $5)
      and ($6::bool is null or (case_id is not null) = $6)
      and ($7::bool is null or is_snoozed = $7)
      and ($8::bool is null or awaits_approval = $8)";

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
    #[sqlx(default)]
    in_group: i64,
}

fn filtered(sql: String, filter: &CaseFilter) -> QueryAs<'static, Postgres, Row, PgArguments> {
    let texts = [&filter.cause, &filter.owner, &filter.team, &filter.flow, &filter.source];
    let query = texts
        .into_iter()
        .fold(sqlx::query_as(AssertSqlSafe(sql)), |query, text| query.bind(text.as_deref().map(storable)));
    query.bind(filter.late).bind(filter.snoozed).bind(filter.approval)
}

impl Engine {
    /// Groups that only a person can move come first; then the oldest. One cause alone is shown with more of its rows.
    pub async fn queue(&self, caller: &Caller, filter: &CaseFilter) -> Result<Queue> {
        caller.require(Right::Read)?;
        let sql = format!(
            "with ranked as (
                 select *, count(*) over by_cause as in_group, min(due_at) over by_cause as oldest,
                        bool_or(waits_for_person) over by_cause as any_waits,
                        row_number() over (partition by cause_id order by waits_for_person desc, due_at, place) as rank
                 from ({FILTERED}) f window by_cause as (partition by cause_id))
             select * from ranked where rank <= $9 order by any_waits desc, oldest, cause_id, rank limit $10"
        );
        let per_group = if filter.cause.is_some() { PAGE as i64 } else { ROWS_PER_GROUP };
        let rows = filtered(sql, filter).bind(per_group).bind(GROUPS * ROWS_PER_GROUP).fetch_all(&self.pool).await?;
        let counts: HashMap<String, i64> = rows.iter().map(|row| (row.cause_id.clone(), row.in_group)).collect();
        let rows = self.queue_rows(caller, rows).await?;
        let group = |rows: &[QueueRow]| {
            let first = rows[0].workflow.as_ref().filter(|workflow| workflow.cause.is_some());
            CauseGroup {
                id: rows[0].cause_id.clone(),
                cause: first.and_then(|workflow| workflow.cause.clone()),
                step_title: first.and_then(|workflow| workflow.step_title.clone()),
                count: counts[&rows[0].cause_id],
                rows: rows.to_vec(),
            }
        };
        let (open_cases, not_yet_late, mine, nobodys, snoozed, to_approve) = sqlx::query_as(
            "select count(case_id), count(*) - count(case_id), count(*) filter (where owner = $1 and not is_snoozed),
                    count(case_id) filter (where owner is null and not is_snoozed), count(*) filter (where is_snoozed),
                    (select count(*) from approvals a where not exists (
                         select from timeline where workflow_id = a.workflow_id and revision > a.revision))
             from queue",
        )
        .bind(&caller.name)
        .fetch_one(&self.pool)
        .await?;
        let groups = rows.chunk_by(|a, b| a.cause_id == b.cause_id).map(group).collect();
        Ok(Queue { open_cases, not_yet_late, mine, nobodys, snoozed, to_approve, groups })
    }

    /// Every row of the queue: workflows, oldest first, then messages.
    pub async fn cases(&self, caller: &Caller, filter: &CaseFilter) -> Result<Page<QueueRow>> {
        caller.require(Right::Read)?;
        if filter.after.as_deref().is_some_and(|after| !is_place(after)) {
            return Err(Problem::invalid("`after` is not a cursor. Pass the `next` of the page before.").into());
        }
        let query = filtered(format!("select * from ({FILTERED}) f where place > $9 order by place limit $10"), filter);
        let query = query.bind(filter.after.clone().unwrap_or_default()).bind(PAGE as i64 + 1);
        let Page { items, next } = Page::cut(query.fetch_all(&self.pool).await?, PAGE, |row| row.place.clone());
        Ok(Page { items: self.queue_rows(caller, items).await?, next })
    }

    /// The workflows in the queue that pass the filter, oldest first.
    pub(crate) async fn queued_workflows(&self, filter: &CaseFilter, most: usize) -> Result<Vec<Uuid>> {
        let query = filtered(
            format!("select * from ({FILTERED}) f where workflow_id is not null order by place limit $9"),
            filter,
        );
        Ok(query.bind(most as i64).fetch_all(&self.pool).await?.into_iter().filter_map(|row| row.workflow_id).collect())
    }

    async fn queue_rows(&self, caller: &Caller, rows: Vec<Row>) -> Result<Vec<QueueRow>> {
        let case_ids: Vec<i64> = rows.iter().filter_map(|row| row.case_id).collect();
        let mut workflows =
            self.summaries_of(&rows.iter().filter_map(|row| row.workflow_id).collect::<Vec<_>>()).await?;
        let mut cases = HashMap::new();
        for row in case_rows(&self.pool, "c.id = any($1)", &case_ids).await? {
            cases.insert(row.id, self.case_view(caller, row).await?);
        }
        let parked: Vec<(i64, String, String, String, String, i64)> = sqlx::query_as(
            "select c.id, f.source, f.id, f.topic, f.key, f.waiting_behind
             from cases c join failed_messages f on (f.source, f.id) = (c.source, c.message_id) where c.id = any($1)",
        )
        .bind(&case_ids)
        .fetch_all(&self.pool)
        .await?;
        let message = |(case, source, id, topic, key, waiting_behind)| {
            (case, ParkedMessage { source, id, topic, key, waiting_behind })
        };
        let mut messages: HashMap<i64, ParkedMessage> = parked.into_iter().map(message).collect();
        let prepared = sqlx::query_as(
            "select c.id, source, gid, prepared_at from cases c join prepared_transactions using (source, gid) where c.id = any($1)",
        );
        let prepared = prepared.bind(&case_ids).fetch_all(&self.pool).await?.into_iter();
        let mut transactions: HashMap<i64, _> = prepared
            .map(|(case, source, gid, prepared_at)| (case, PreparedTransaction { source, gid, prepared_at }))
            .collect();
        let rows = rows.into_iter().map(|row| QueueRow {
            transaction: row.case_id.and_then(|id| transactions.remove(&id)),
            workflow: row.workflow_id.and_then(|id| workflows.remove(&id)),
            message: row.case_id.and_then(|id| messages.remove(&id)),
            case: row.case_id.and_then(|id| cases.remove(&id)),
            cause_id: row.cause_id,
            late_at: row.late_at,
            awaits_approval: row.awaits_approval,
            fix_by: row.fix_by,
            on_deadline: if row.will_undo { OnDeadline::Undo } else { OnDeadline::Stuck },
        });
        // A message that was delivered between the queries is no longer there.
        Ok(rows.filter(|row| row.workflow.is_some() || row.message.is_some() || row.transaction.is_some()).collect())
    }
}
