//! Reading cases.

use model::{
    access::{Caller, Right},
    escalation::{Level, Schedule},
    ids::{OWN_SOURCE, WorkflowId},
    machine::Cause,
    time::Time,
    view::{Case, CaseAction},
};
use sqlx::{AssertSqlSafe, PgExecutor};
use store::Result;
use strum::VariantArray;

use super::{
    Cases,
    subject::{CaseWorkflow, SUBJECT, Subject},
};

#[derive(sqlx::FromRow)]
pub(super) struct CaseRow {
    pub id: i64,
    #[sqlx(flatten)]
    pub subject: Subject,
    opened_at: Time,
    closed_at: Option<Time>,
    pub owner: Option<String>,
    taken_at: Option<Time>,
    snoozed_until: Option<Time>,
    pub escalates_from: Time,
    pub level: i32,
    pub team: Option<String>,
    /// The highest level that a person has sent it to.
    raised_to: i32,
    /// The last that it had.
    cause: Option<String>,
    /// A person has raised it.
    is_escalated: bool,
    owner_is_disabled: bool,
}

/// `rest` is the end of the query, in which `c` is the case and `$1` is `value`.
pub(super) async fn case_rows<T>(executor: impl PgExecutor<'_>, rest: &'static str, value: T) -> Result<Vec<CaseRow>>
where
    T: for<'a> sqlx::Encode<'a, sqlx::Postgres> + sqlx::Type<sqlx::Postgres>,
{
    let query = sqlx::query_as(AssertSqlSafe(format!(
        "select c.id, c.opened_at, c.closed_at, c.owner, c.taken_at, c.level, c.team, c.raised_to, c.cause,
                c.escalated_by is not null as is_escalated,
                case when c.snoozed_until > now() then c.snoozed_until end as snoozed_until,
                coalesce(c.escalates_from, c.opened_at) as escalates_from,
                exists (select from users where name = c.owner and disabled_at is not null) as owner_is_disabled,
                {SUBJECT} where {rest}"
    )));
    Ok(query.bind(value).fetch_all(executor).await?)
}

impl CaseRow {
    /// Whether the caller can take this action on it now.
    pub fn allows(&self, action: CaseAction, caller: &Caller) -> bool {
        self.applies(action) && is_theirs_to_do(action, self.owner.as_ref(), caller)
    }

    /// Whether it is about a workflow that something else runs.
    pub fn is_watched(&self) -> bool {
        self.subject.workflow().is_some_and(|workflow| workflow.workflow_source != OWN_SOURCE)
    }

    fn applies(&self, action: CaseAction) -> bool {
        self.closed_at.is_none()
            && match action {
                CaseAction::Take => self.owner.is_none() || self.owner_is_disabled,
                CaseAction::Leave => self.owner.is_some(),
                CaseAction::Assign => true,
                CaseAction::Snooze => self.snoozed_until.is_none(),
                CaseAction::Wake => self.snoozed_until.is_some(),
                // A watched workflow may never end, and we may have no way to end it.
                CaseAction::Close => {
                    let needs_nobody = |it: &CaseWorkflow| it.ended_at.is_some() || (self.is_escalated && !it.is_stuck);
                    self.subject.workflow().is_some_and(needs_nobody) || self.is_watched()
                }
            }
    }
}

fn is_theirs_to_do(action: CaseAction, owner: Option<&String>, caller: &Caller) -> bool {
    action != CaseAction::Leave || owner == Some(&caller.name)
}

/// Leaves only the actions that are open to the caller.
pub(super) fn fit(case: &mut Case, caller: &Caller) {
    case.actions
        .retain(|&action| caller.may(right_for(action)) && is_theirs_to_do(action, case.owner.as_ref(), caller));
}

pub(super) fn right_for(action: CaseAction) -> Right {
    if action == CaseAction::Assign { Right::Assign } else { Right::Act }
}

impl Cases {
    /// The flow's own levels, or else those of the configuration. The team of the step that failed has the first.
    pub(super) async fn schedule_of(&self, case: &CaseRow) -> Result<Schedule> {
        let flow = match case.subject.workflow() {
            Some(workflow) => Some(self.flows.version(&workflow.flow, workflow.version).await?),
            None => None,
        };
        let cause: Option<Cause> = case.cause.as_deref().map(serde_json::from_str).transpose()?;
        let team = flow.as_ref().zip(cause).and_then(|(flow, cause)| flow.team_of(&cause.step));
        let adjust = |number: usize, level: &mut Level| {
            if let Some(team) = team.filter(|_| number == 1) {
                team.clone_into(&mut level.team);
                if let Some(own) = self.config.teams.get(team) {
                    (level.notify, level.hours) = (own.notify.clone(), own.hours.clone());
                }
            }
            level.hours.take_if(|_| number == case.raised_to as usize);
        };
        let levels = flow.as_ref().and_then(|flow| flow.escalation.as_ref()).unwrap_or(&self.config.escalation);
        Ok(levels.clone().adjusted(adjust).schedule(case.escalates_from, |hours, due| self.config.opening(hours, due)))
    }

    /// With the actions that anyone could take; see [`fit`].
    pub(super) async fn case_view(&self, row: CaseRow) -> Result<Case> {
        Ok(Case {
            escalation: self.schedule_of(&row).await?.handovers(),
            actions: CaseAction::VARIANTS.iter().copied().filter(|action| row.applies(*action)).collect(),
            id: row.id,
            opened_at: row.opened_at,
            closed_at: row.closed_at,
            owner: row.owner,
            owner_is_disabled: row.owner_is_disabled,
            taken_at: row.taken_at,
            snoozed_until: row.snoozed_until,
        })
    }

    pub(super) async fn case_for(&self, caller: &Caller, row: CaseRow) -> Result<Case> {
        let mut case = self.case_view(row).await?;
        fit(&mut case, caller);
        Ok(case)
    }

    /// The open case, or else the latest.
    pub(crate) async fn case_of(&self, caller: &Caller, workflow: WorkflowId) -> Result<Option<Case>> {
        let Some(row) = case_rows(&self.pool, "c.workflow_id = $1 order by c.id desc limit 1", workflow.0).await?.pop()
        else {
            return Ok(None);
        };
        self.case_for(caller, row).await.map(Some)
    }

    /// How many cases are open.
    pub async fn count_open_cases(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("select count(*) from cases where closed_at is null").fetch_one(&self.pool).await?)
    }
}
