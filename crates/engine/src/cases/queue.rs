//! The queue: open cases, and the failing workflows that will have one if nothing changes.

use model::{
    access::{Caller, Right},
    flow::OnDeadline,
    ids::WorkflowId,
    text::storable,
    time::Time,
    view::{Case, CauseGroup, Page, Queue, QueueRow},
};
use sqlx::AssertSqlSafe;

use crate::{
    Engine, Result,
    workflows::{SUMMARY_COLUMNS, SummaryRow},
};

const GROUPS: i64 = 50;
const ROWS_PER_GROUP: i64 = 5;
const PAGE: usize = 200;

/// A group is named by a hash of its cause.
const QUEUED: &str = "
    select o.id, o.step, o.cause, o.fix_by, o.will_undo, o.late_at, o.case_id, c.opened_at,
           left(md5(coalesce(o.cause, '')), 12) as cause_id, coalesce(c.opened_at, o.late_at) as due_at
    from open_workflows o left join cases c on c.id = o.case_id where o.cause is not null or o.case_id is not null";

#[derive(Clone, Debug, Default)]
pub struct CaseFilter {
    /// The id of one group of the queue.
    pub cause: Option<String>,
    pub after: Option<WorkflowId>,
}

#[derive(sqlx::FromRow)]
struct Row {
    #[sqlx(flatten)]
    summary: SummaryRow,
    cause_id: String,
    fix_by: Option<Time>,
    will_undo: bool,
    late_at: Option<Time>,
    case_id: Option<i64>,
    opened_at: Option<Time>,
    #[sqlx(default)]
    in_group: i64,
}

impl Engine {
    /// Groups with a stuck workflow come first, since nothing but a person will move those; then the oldest. Naming a
    /// group shows that one alone, with more of its rows.
    pub async fn queue(&self, caller: &Caller, group: Option<&str>) -> Result<Queue> {
        caller.require(Right::Read)?;
        let rows: Vec<Row> = sqlx::query_as(AssertSqlSafe(format!(
            "with ranked as (
                 select {SUMMARY_COLUMNS}, cause_id, fix_by, will_undo, late_at, case_id, opened_at,
                        count(*) over by_cause as in_group, min(due_at) over by_cause as oldest,
                        bool_or(w.status = 'stuck') over by_cause as has_stuck,
                        row_number() over (partition by cause_id order by w.status <> 'stuck', due_at, w.id) as place
                 from ({QUEUED}) o join workflows w using (id) where $1::text is null or cause_id = $1
                 window by_cause as (partition by cause_id))
             select * from ranked where place <= $2 order by has_stuck desc, oldest, cause_id, place limit $3"
        )))
        .bind(group.map(storable))
        .bind(if group.is_some() { PAGE as i64 } else { ROWS_PER_GROUP })
        .bind(GROUPS * ROWS_PER_GROUP)
        .fetch_all(&self.pool)
        .await?;

        let mut groups: Vec<CauseGroup> = Vec::new();
        for row in rows {
            let (id, count) = (row.cause_id.clone(), row.in_group);
            let row = self.queue_row(row).await?;
            match groups.last_mut().filter(|group| group.id == id) {
                Some(group) => group.rows.push(row),
                None => {
                    let cause = row.workflow.cause.clone();
                    // Workflows that are merely late share no step.
                    let step_title = row.workflow.step_title.clone().filter(|_| cause.is_some());
                    groups.push(CauseGroup { id, cause, step_title, count, rows: vec![row] });
                }
            }
        }
        let not_yet_late =
            sqlx::query_scalar("select count(*) from open_workflows where cause is not null and case_id is null");
        Ok(Queue {
            open_cases: self.count_open_cases().await?,
            not_yet_late: not_yet_late.fetch_one(&self.pool).await?,
            groups,
        })
    }

    /// Every row of the queue, oldest workflow first.
    pub async fn cases(&self, caller: &Caller, filter: &CaseFilter) -> Result<Page<QueueRow>> {
        caller.require(Right::Read)?;
        let rows: Vec<Row> = sqlx::query_as(AssertSqlSafe(format!(
            "select {SUMMARY_COLUMNS}, cause_id, fix_by, will_undo, late_at, case_id, opened_at
             from ({QUEUED}) o join workflows w using (id)
             where ($1::text is null or cause_id = $1) and o.id > $2 order by o.id limit $3"
        )))
        .bind(filter.cause.as_deref().map(storable))
        .bind(filter.after.map(|id| id.0).unwrap_or_default())
        .bind(PAGE as i64 + 1)
        .fetch_all(&self.pool)
        .await?;
        let mut items = Vec::new();
        for row in rows {
            items.push(self.queue_row(row).await?);
        }
        Ok(Page::cut(items, PAGE, |row| row.workflow.id.to_string()))
    }

    pub async fn count_open_cases(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("select count(*) from cases where closed_at is null").fetch_one(&self.pool).await?)
    }

    pub(crate) async fn case_of(&self, workflow: WorkflowId) -> Result<Option<Case>> {
        let query = sqlx::query_as(
            "select id, opened_at, closed_at from cases where workflow_id = $1 order by id desc limit 1",
        );
        let case: Option<(i64, Time, Option<Time>)> = query.bind(workflow.0).fetch_optional(&self.pool).await?;
        Ok(case.map(|(id, opened_at, closed_at)| self.case(id, opened_at, closed_at)))
    }

    fn case(&self, id: i64, opened_at: Time, closed_at: Option<Time>) -> Case {
        Case { id, opened_at, closed_at, escalation: self.config.escalation.schedule(opened_at) }
    }

    async fn queue_row(&self, row: Row) -> Result<QueueRow> {
        Ok(QueueRow {
            workflow: self.summary(row.summary).await?,
            case: row.case_id.zip(row.opened_at).map(|(id, opened_at)| self.case(id, opened_at, None)),
            late_at: row.late_at,
            fix_by: row.fix_by,
            on_deadline: if row.will_undo { OnDeadline::Undo } else { OnDeadline::Stuck },
        })
    }
}
