//! Moves cases up their levels. The timer is a column, so it survives a restart, and the row's lock fires it once.

use model::machine::Cause;
use store::Result;

use super::{Cases, load::case_rows};

const BATCH: i64 = 2000;

impl Cases {
    /// A condition that [`Self::escalate_cases`] has work, or is about to.
    pub const HAS_ESCALATIONS: &str = "
        (select min(next_level_at) from cases where closed_at is null) < now() + interval '2 seconds'
        or exists (select from approvals where not is_told)
        or exists (select from service_pauses where resumed_at is null)
        or exists (
            select from notices n
            where sent_at is null or not exists (select from cases where id = n.case_id and closed_at is null)
               or approval_id is not null and not exists (select from open_approvals where id = n.approval_id))";

    /// Moves the cases that are due up a level, and tells their teams.
    pub async fn escalate_cases(&self) -> Result<()> {
        self.blame_pauses().await?;
        while self.escalate_batch().await? == BATCH as usize {}
        self.tell_approvers().await?;
        self.send_notices().await
    }

    async fn escalate_batch(&self) -> Result<usize> {
        let mut tx = self.pool.begin().await?;
        let due = "c.closed_at is null and c.next_level_at <= now() limit $1 for update of c skip locked";
        let cases = case_rows(&mut *tx, due, BATCH).await?;
        let now = self.clock.now();
        let (mut moves, mut notices) = (Vec::new(), Vec::new());
        for case in &cases {
            let schedule = self.schedule_of(case).await?;
            let reached = schedule.reached(now);
            let team = schedule.levels().take(reached).next_back().map(|level| level.team.clone());
            // A case that now fails at another team's step has changed hands without going up.
            let told = (case.level as usize).min(if team == case.team { reached } else { reached.saturating_sub(1) });
            for (number, level) in (1..).zip(schedule.levels()).take(reached).skip(told) {
                let notice = |sink: &String| (case.id, number, sink.clone(), level.team.clone(), level.hours.clone());
                notices.extend(level.notify.0.iter().map(notice));
            }
            moves.push((case.id, reached as i32, team, schedule.next_after(reached)));
        }
        if cases.is_empty() {
            return Ok(0);
        }

        let (ids, levels, teams, next_ats): (Vec<i64>, Vec<i32>, Vec<_>, Vec<_>) = moves.into_iter().collect();
        let update = sqlx::query(
            "update cases c set level = u.level, team = u.team, next_level_at = u.next_at
             from unnest($1::int8[], $2::int4[], $3::text[], $4::timestamptz[]) as u(id, level, team, next_at) where c.id = u.id",
        );
        update.bind(ids).bind(levels).bind(teams).bind(next_ats).execute(&mut *tx).await?;

        // What a person escalates is news by itself, so it is never grouped with others or held back by them. A
        // sink is not told of a notice that it would not take: that one would be parked in its turn, and so on for ever.
        let (ids, levels, sinks, teams, hours): (Vec<i64>, Vec<i32>, Vec<_>, Vec<_>, Vec<_>) =
            notices.into_iter().collect();
        let insert = sqlx::query(
            "insert into notices (case_id, level, sink, team, hours, cause_id)
             select u.id, u.level, u.sink, u.team, u.hours,
                    case when c.escalated_by is null then c.group_id else 'case-' || c.id || '-' || u.level end
             from unnest($1::int8[], $2::int4[], $3::text[], $4::text[], $5::text[]) as u(id, level, sink, team, hours)
             join cases c using (id)
             where not exists (select from failed_messages f where (f.source, f.id, f.sink) = (c.source, c.message_id, u.sink))
             on conflict (case_id, level, sink) do update
             set team = excluded.team, hours = excluded.hours, cause_id = excluded.cause_id, due_at = now(), sent_at = null",
        );
        insert.bind(ids).bind(levels).bind(sinks).bind(teams).bind(hours).execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(cases.len())
    }

    /// Gives a case with no cause of its own the pause that its workflow is waiting for.
    async fn blame_pauses(&self) -> Result<()> {
        for service in self.pauses.paused_now() {
            let blame = sqlx::query(
                "update cases c set cause = $2, failing_with = left(md5($2), 12) where id in (
                     select c.id from cases c join open_workflows o on o.id = c.workflow_id
                     where c.closed_at is null and group_id = 'late' and $1 in (o.service, '*') and o.service is not null
                       and exists (select from service_pauses where service = $1 and resumed_at is null for share)
                     for update of c skip locked)",
            );
            blame.bind(&service).bind(serde_json::to_string(&Cause::of_pause(&service))?).execute(&self.pool).await?;
        }
        Ok(())
    }
}
