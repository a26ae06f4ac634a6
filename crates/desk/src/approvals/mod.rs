//! Actions that need a second person. A request names a revision, so it lapses by itself when the workflow moves on.

mod history;

use std::sync::Arc;

use model::{
    access::{Caller, Right},
    action::{ActionRequest, checked_reason},
    json::Change,
    machine::Workflow,
    problem::{Problem, ProblemKind},
    time::Time,
    view::{Approval, ApprovalAction, ApprovalEvent},
};
use serde_json::json;
use sqlx::PgConnection;
use store::{Clock, Pool, Result, Stored, ask_for_case, lock_workflow, parse_word};
use strum::VariantArray;
use uuid::Uuid;

/// A stored request.
#[derive(sqlx::FromRow)]
pub(crate) struct Asked {
    id: i64,
    pub workflow_id: Uuid,
    pub request: String,
    changes: String,
    actor: String,
    role: String,
    made_by: Option<String>,
    asked_at: Time,
}

fn right_to(action: ApprovalAction) -> Right {
    if action == ApprovalAction::Withdraw { Right::Act } else { Right::Approve }
}

impl Asked {
    /// The person who asked.
    pub fn asker(&self) -> Result<Caller> {
        Ok(Caller { made_by: self.made_by.clone(), ..Caller::new(&self.actor, parse_word(&self.role)?) })
    }

    fn allows(&self, action: ApprovalAction, caller: &Caller) -> Result<()> {
        let is_own = self.asker()?.is_same_person(caller);
        caller.require(right_to(action))?;
        match (action == ApprovalAction::Withdraw, is_own) {
            (false, true) => {
                let detail =
                    "You asked for this, so someone else must decide. A token counts as the person who made it.";
                Err(Problem::new(ProblemKind::OwnRequest, detail).into())
            }
            (true, false) => {
                Err(Problem::new(ProblemKind::Forbidden, "Only the person who asked can withdraw it.").into())
            }
            _ => Ok(()),
        }
    }
}

/// The requests for approval.
pub(crate) struct Approvals {
    pub(crate) pool: Pool,
    pub(crate) clock: Arc<Clock>,
}

impl Approvals {
    /// Replaces any earlier request, under a new id: an approval given to that one must not carry this one out.
    pub async fn ask_for_approval(
        &self,
        caller: &Caller,
        stored: &Stored,
        request: &ActionRequest,
        changes: &[Change],
    ) -> Result<()> {
        let id = stored.workflow.id;
        let reason = checked_reason(&request.reason)?;
        let mut tx = self.pool.begin().await?;
        lock_workflow(&mut tx, id).await?;
        let earlier = sqlx::query_as::<_, Asked>("delete from approvals where workflow_id = $1 returning *").bind(id.0);
        if let Some(earlier) = earlier.fetch_optional(&mut *tx).await? {
            let asked: ActionRequest = serde_json::from_str(&earlier.request)?;
            let has_lapsed = asked.revision != request.revision;
            let event = if has_lapsed { ApprovalEvent::RequestLapsed } else { ApprovalEvent::RequestReplaced };
            let record = stored.audit_record(caller, event.into());
            record.detail(json!({ "action": asked.action, "asked_by": earlier.actor })).insert(&mut tx).await?;
        }
        let ask = sqlx::query(
            "insert into approvals (workflow_id, revision, request, changes, actor, role, made_by) values ($1, $2, $3, $4, $5, $6, $7)",
        );
        let ask = ask.bind(id.0).bind(request.revision as i32);
        let ask = ask.bind(serde_json::to_string(&request)?).bind(serde_json::to_string(&changes)?);
        ask.bind(&caller.name).bind(caller.role.to_string()).bind(&caller.made_by).execute(&mut *tx).await?;
        // So that it is in the queue, where approvers look, though nothing may be failing.
        ask_for_case(&mut tx, id).await?;
        let record = stored.audit_record(caller, ApprovalEvent::AskApproval.into()).reason(reason);
        record.detail(json!({ "action": request.action, "changes": changes })).commit_with(tx).await
    }

    pub(super) async fn approval_of(&self, caller: &Caller, workflow: &Workflow) -> Result<Option<Approval>> {
        let query = sqlx::query_as::<_, Asked>("select * from approvals where workflow_id = $1").bind(workflow.id.0);
        let Some(row) = query.fetch_optional(&self.pool).await? else { return Ok(None) };
        let request: ActionRequest = serde_json::from_str(&row.request)?;
        let has_lapsed = request.revision != workflow.state.revision;
        let is_open = |action: &ApprovalAction| !has_lapsed && row.allows(*action, caller).is_ok();
        let is_disabled =
            sqlx::query_scalar("select exists (select from users where name = $1 and disabled_at is not null)");
        Ok(Some(Approval {
            asker_is_disabled: is_disabled.bind(row.asker()?.person()).fetch_one(&self.pool).await?,
            actions: ApprovalAction::VARIANTS.iter().copied().filter(is_open).collect(),
            id: row.id,
            workflow: workflow.id,
            action: request.action,
            reason: request.reason,
            changes: serde_json::from_str(&row.changes)?,
            not_applied: request.not_applied,
            asked_by: row.actor,
            asked_at: row.asked_at,
            has_lapsed,
        }))
    }

    /// The request with this id, if the caller may take this action on it.
    pub async fn to_decide(&self, caller: &Caller, id: i64, action: ApprovalAction) -> Result<Asked> {
        caller.require(right_to(action))?;
        let query = sqlx::query_as::<_, Asked>("select * from approvals where id = $1").bind(id);
        let asked = query.fetch_optional(&self.pool).await?.ok_or_else(gone)?;
        asked.allows(action, caller)?;
        Ok(asked)
    }

    /// Removes a request that is being decided. Of two people who decide at once, the second is refused.
    pub async fn take(&self, tx: &mut PgConnection, id: i64) -> Result<()> {
        match sqlx::query("delete from approvals where id = $1").bind(id).execute(tx).await?.rows_affected() {
            0 => Err(gone().into()),
            _ => Ok(()),
        }
    }
}

fn gone() -> Problem {
    Problem::new(ProblemKind::NotOpen, "That request has been decided or replaced. Look at the workflow again.")
}
