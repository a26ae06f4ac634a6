//! Makes a notice of each new request for approval.

use store::Result;

use super::{Cases, load::case_rows};

/// A request is told of once its workflow has a case. That of a branch is its root's.
const TAKE: &str = "
    update approvals a set is_told = true from (
        select a.id, c.id as case_id from approvals a
        join cases c on c.closed_at is null
                    and c.workflow_id = coalesce((select root_id from branches where id = a.workflow_id), a.workflow_id)
        where not is_told limit 500 for update of a skip locked) as new
    where a.id = new.id returning a.id, case_id";

impl Cases {
    /// Without `approvers` in the configuration, the highest level that notifies anyone stands for them.
    pub(super) async fn tell_approvers(&self) -> Result<()> {
        let is_due = sqlx::query_scalar::<_, bool>("select exists (select from approvals where not is_told)");
        if !is_due.fetch_one(&self.pool).await? {
            return Ok(());
        }
        let mut tx = self.pool.begin().await?;
        for (approval, case) in sqlx::query_as::<_, (i64, i64)>(TAKE).fetch_all(&mut *tx).await? {
            let Some(case) = case_rows(&mut *tx, "c.id = $1", case).await?.pop() else { continue };
            let schedule = self.schedule_of(&case).await?;
            let own = self.config.approvers.as_ref().map(|it| ("approvers", &it.notify, &it.hours));
            let highest = schedule.levels().rfind(|level| !level.notify.0.is_empty());
            let Some((team, sinks, hours)) = own.or(highest.map(|it| (&*it.team, &it.notify, &it.hours))) else {
                continue;
            };
            let insert = sqlx::query(
                "insert into notices (case_id, level, sink, team, cause_id, hours, approval_id)
                 select $1, 0, unnest($2::text[]), $3, 'approval', $4, $5
                 on conflict (case_id, level, sink) do update
                 set approval_id = $5, hours = $4, due_at = now(), sent_at = null, message_key = null",
            );
            insert.bind(case.id).bind(&sinks.0).bind(team).bind(hours).bind(approval).execute(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }
}
