//! Taking, assigning, snoozing and closing a case.

use model::{
    access::{Caller, Right, Role},
    action::checked_reason,
    problem::{Problem, ProblemKind},
    time::Span,
    view::{Case, CaseAction, CaseRequest},
};
use serde_json::json;
use store::{Result, detach_case};
use strum::VariantArray;

use super::{
    Cases,
    load::{case_rows, right_for},
    pages::acknowledge_pages,
    subject::Subject,
};

const LONGEST_SNOOZE: Span = Span::seconds(7 * 86_400);

impl Cases {
    /// Takes, leaves, assigns, snoozes, wakes or closes a case.
    pub async fn act(&self, caller: &Caller, id: i64, request: CaseRequest) -> Result<Case> {
        let action = request.action;
        caller.require(right_for(action))?;
        let needs_no_reason = matches!(action, CaseAction::Take | CaseAction::Leave | CaseAction::Wake);
        let reason = (!needs_no_reason || !request.reason.trim().is_empty())
            .then(|| checked_reason(&request.reason))
            .transpose()?;
        let (name, owner, until) = match action {
            CaseAction::Take => ("take_case", Some(caller.name.clone()), None),
            CaseAction::Leave => ("leave_case", None, None),
            CaseAction::Assign => ("assign_case", Some(self.assignee(caller, request.to.as_deref()).await?), None),
            CaseAction::Snooze => ("snooze_case", None, Some(snooze(request.span)?.after(self.clock.now()))),
            CaseAction::Wake => ("wake_case", None, None),
            CaseAction::Close => ("close_case", None, None),
        };

        let mut tx = self.pool.begin().await?;
        let missing = || Problem::not_found(format!("case {id}"));
        // The workflow before its case, which is the order that its own writes lock them in.
        let lock = "select from open_workflows where id = (select workflow_id from cases where id = $1) for update";
        sqlx::query(lock).bind(id).execute(&mut *tx).await?;
        let case = case_rows(&mut *tx, "c.id = $1 for update of c", id).await?.pop().ok_or_else(missing)?;
        if !case.allows(action, caller) {
            let holder = case.owner.as_ref().map(|owner| format!(" Its owner is {owner}.")).unwrap_or_default();
            let detail = format!("{action} does not apply to the case as it stands.{holder}");
            let taker = case.owner.filter(|_| action == CaseAction::Take).unwrap_or_default();
            return Err(Problem::new(ProblemKind::NotOpen, detail).about(taker).into());
        }
        let change = match action {
            CaseAction::Take | CaseAction::Leave | CaseAction::Assign => {
                sqlx::query("update cases set owner = $2, taken_at = coalesce(taken_at, now()) where id = $1")
                    .bind(id)
                    .bind(&owner)
            }
            CaseAction::Snooze | CaseAction::Wake => {
                sqlx::query("update cases set snoozed_until = $2 where id = $1").bind(id).bind(until)
            }
            CaseAction::Close => sqlx::query("update cases set closed_at = now() where id = $1").bind(id),
        };
        change.execute(&mut *tx).await?;
        if action == CaseAction::Take {
            acknowledge_pages(&mut tx, id).await?;
        }
        if let Subject::Workflow { id: workflow, .. } = case.subject
            && action == CaseAction::Close
            && !case.is_watched()
        {
            detach_case(&mut tx, workflow, id).await?;
        }
        let record = case.subject.audit_record(caller, name, id).reason(reason);
        record.detail(json!({ "case": id, "owner": owner, "until": until })).insert(&mut tx).await?;
        let changed = case_rows(&mut *tx, "c.id = $1", id).await?.pop().ok_or_else(missing)?;
        tx.commit().await?;
        self.case_for(caller, changed).await
    }

    /// The users that a case can be assigned to; none for a caller who may not assign.
    pub async fn assignees(&self, caller: &Caller) -> Result<Vec<String>> {
        if !caller.may(Right::Assign) {
            return Ok(Vec::new());
        }
        let may_act = |role: &&Role| Caller::new(String::new(), **role).may(Right::Act);
        let roles: Vec<&str> = Role::VARIANTS.iter().filter(may_act).map(Into::into).collect();
        let query = sqlx::query_scalar(
            "select name from users where role = any($1) and disabled_at is null order by lower(name)",
        );
        Ok(query.bind(roles).fetch_all(&self.pool).await?)
    }

    async fn assignee(&self, caller: &Caller, name: Option<&str>) -> Result<String> {
        let wanted = name.unwrap_or_default().trim().to_lowercase();
        let user = self.assignees(caller).await?.into_iter().find(|user| user.to_lowercase() == wanted);
        Ok(user
            .ok_or_else(|| Problem::invalid("`to` is not a user who may act. Name an operator, manager or admin."))?)
    }
}

fn snooze(span: Option<Span>) -> Result<Span, Problem> {
    let is_allowed = |span: &Span| (Span::seconds(1)..=LONGEST_SNOOZE).contains(span);
    span.filter(is_allowed).ok_or_else(|| Problem::invalid("A snooze needs `for`, from 1s to 7d, such as \"2h\"."))
}
