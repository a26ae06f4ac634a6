//! The mail between a parent and its branches. The write that takes a letter deletes it, so each counts once.

use model::{
    ids::WorkflowId,
    machine::{Decision, Input, Letter},
};
use uuid::Uuid;

use super::Inbox;
use crate::Result;

/// The most letters that one decision takes.
const BATCH: i64 = 200;

/// One statement, so that a mark which has been lifted is never read without the letter that says so.
const READ: &str = "
    (select id, body from branch_mail where workflow_id = $1 order by id limit $3)
    union all (select null, null from halts where workflow_id = any($2) limit 1)";

impl Inbox {
    /// Adds what follows from a workflow's mail to a decision that is not yet stored.
    pub async fn give_mail(&self, mut decision: Decision) -> Result<Decision> {
        if decision.workflow.has_family() && !decision.workflow.is_calling() {
            for letter in Box::pin(self.letters(decision.workflow.id, decision.workflow.halted_by())).await? {
                decision = self.workflows.decide_next(decision, Input::Letter(letter))?;
            }
        }
        Ok(decision)
    }

    /// A workflow's oldest letters, and then one that stands for a mark on any of `ancestors`.
    pub async fn letters(&self, id: WorkflowId, ancestors: &[WorkflowId]) -> Result<Vec<Letter>> {
        let ancestors: Vec<Uuid> = ancestors.iter().map(|ancestor| ancestor.0).collect();
        let query = sqlx::query_as(READ).bind(id.0).bind(ancestors).bind(BATCH);
        let rows: Vec<(Option<i64>, Option<String>)> = query.fetch_all(&self.pool).await?;
        let letter = |(id, body): (Option<i64>, Option<String>)| match body {
            Some(body) => Ok(Letter { id, mail: serde_json::from_str(&body)? }),
            None => Ok(Letter::HALT),
        };
        rows.into_iter().map(letter).collect()
    }

    /// The letters to pass on to a workflow on Temporal. The waker offers them again if they are not taken in time.
    pub async fn letters_to_forward(&self, id: WorkflowId) -> Result<Vec<Letter>> {
        let note = sqlx::query("update branch_mail set forwarded_at = now() where workflow_id = $1");
        note.bind(id.0).execute(&self.pool).await?;
        let letters = self.letters(id, &[]).await?;
        if let Some(last) = letters.last().filter(|_| letters.len() as i64 == BATCH) {
            let rest =
                "update branch_mail set forwarded_at = now() - interval '4 seconds' where workflow_id = $1 and id > $2";
            sqlx::query(rest).bind(id.0).bind(last.id).execute(&self.pool).await?;
        }
        Ok(letters)
    }

    /// Removes the mail and the marks of those of these workflows that have ended.
    pub async fn drop_dead_mail(&self, ids: &[Uuid]) -> Result<()> {
        let remove = sqlx::query(
            "with ended as (select unnest($1::uuid[]) except select id from open_workflows where id = any($1)),
             marks as (delete from halts where workflow_id in (table ended))
             delete from branch_mail where workflow_id in (table ended)",
        );
        Ok(remove.persistent(false).bind(ids).execute(&self.pool).await.map(drop)?)
    }
}
