//! Adds what has happened to the history of each cause, and reads from the audit how each case ended.

use std::collections::BTreeMap;

use model::{
    flow::Op,
    machine::Cause,
    time::Time,
    view::{CauseEvent, CauseHistory, Ending},
};
use store::Result;

use super::{Causes, RULE_MARK};

const BATCH: usize = 1000;

/// An action's audit record may be stamped a moment after the end that it brought about.
const TAKE: &str = r#"
    with taken as (delete from cause_events where id = any(array(select id from cause_events order by id limit $1)) returning *)
    select t.at, kind, t.cause_id, t.cause, c.workflow_id is not null as is_of_workflow, action, actor, coalesce(is_fix, false) as is_fix,
           exists (select from workflows where id = c.workflow_id and status = 'compensated') as is_compensated
    from taken t
    left join lateral (select * from cases where id = t.case_id limit 1) c on true
    left join lateral (
        select action, actor, strpos(detail, '"changes":[{') > 0 as is_fix from audit
        where c.workflow_id is not null and workflow_id is not null
          and workflow_id = any(c.workflow_id || array(select id from branches where root_id = c.workflow_id))
          and at between c.opened_at and c.closed_at + interval '2 seconds'
          and action in ('retry', 'compensate', 'cancel', 'mark_done', 'skip', 'resolve', 'close_case')
        order by at desc, id desc limit 1) as last on true
    order by t.id"#;

#[derive(sqlx::FromRow)]
struct EventRow {
    at: Time,
    kind: String,
    cause_id: String,
    cause: Option<String>,
    /// The rest is about a case that has closed.
    is_of_workflow: bool,
    action: Option<String>,
    actor: Option<String>,
    is_fix: bool,
    is_compensated: bool,
}

impl EventRow {
    fn event(&self) -> Result<CauseEvent> {
        Ok(match self.kind.as_str() {
            "opened" => CauseEvent::Opened,
            "moved" => CauseEvent::Moved,
            "compensated" => CauseEvent::Compensated,
            _ => CauseEvent::Closed(self.ending()?),
        })
    }

    fn ending(&self) -> Result<Ending> {
        let cause: Option<Cause> = self.cause.as_deref().map(serde_json::from_str).transpose()?;
        let is_lost = self.is_compensated && cause.is_none_or(|cause| cause.op != Op::Undo);
        Ok(match self.action.as_deref() {
            _ if !self.is_of_workflow => Ending::Unknown,
            Some("compensate" | "cancel") => Ending::Compensate,
            Some("resolve") => Ending::Resolve,
            Some("close_case") => Ending::Close,
            // A retry after which the step was given up has mended nothing.
            _ if is_lost => Ending::Undone,
            Some("mark_done") => Ending::MarkDone,
            Some("skip") => Ending::Skip,
            Some(_) if self.is_fix => Ending::Fix,
            Some(_) if self.actor.as_ref().is_some_and(|actor| actor.ends_with(RULE_MARK)) => Ending::Rule,
            Some(_) => Ending::Retry,
            None => Ending::ByItself,
        })
    }
}

impl Causes {
    /// A condition that [`Self::record_events`] has work.
    pub const HAS_EVENTS: &str = "exists (select from cause_events)";

    /// Takes the events that are waiting. One node does so at a time, so that they are added in order.
    pub async fn record_events(&self) -> Result<()> {
        let is_due = sqlx::query_scalar(sqlx::AssertSqlSafe(format!("select {}", Self::HAS_EVENTS)));
        let mut is_due: bool = is_due.fetch_one(&self.pool).await?;
        let began = std::time::Instant::now();
        while is_due && began.elapsed().as_secs() < 1 {
            is_due = self.record_batch().await? == BATCH;
        }
        Ok(())
    }

    async fn record_batch(&self) -> Result<usize> {
        let mut tx = self.pool.begin().await?;
        let lock = sqlx::query_scalar("select pg_try_advisory_xact_lock(hashtext('sagadesk.causes'))");
        let has_turn: bool = lock.fetch_one(&mut *tx).await?;
        if !has_turn {
            return Ok(0);
        }
        let events: Vec<EventRow> =
            sqlx::query_as(TAKE).persistent(false).bind(BATCH as i64).fetch_all(&mut *tx).await?;
        let ids: Vec<&str> = events.iter().map(|event| event.cause_id.as_str()).collect();
        let known = sqlx::query_as::<_, (String, String)>("select id, history from causes where id = any($1)");
        let mut causes: BTreeMap<String, (Option<&str>, CauseHistory)> = BTreeMap::new();
        for (id, history) in known.bind(ids).fetch_all(&mut *tx).await? {
            causes.insert(id, (None, serde_json::from_str(&history)?));
        }
        for row in &events {
            let (words, history) = causes.entry(row.cause_id.clone()).or_default();
            history.record(row.event()?, row.at, self.config.alerts.back_after);
            *words = row.cause.as_deref().or(*words);
        }
        let (mut kept, mut empty) = (Vec::new(), Vec::new());
        for (id, (words, history)) in causes {
            match history.episodes.is_empty() {
                true => empty.push(id),
                false => kept.push((id, words, history.last_seen_at, serde_json::to_string(&history)?)),
            }
        }
        let (ids, words, times, histories): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = kept.into_iter().collect();
        let store = sqlx::query(
            "with forgotten as (delete from causes where id = any($5))
             insert into causes as c select * from unnest($1::text[], $2::text[], $3::timestamptz[], $4::text[])
             on conflict (id) do update
             set cause = coalesce(excluded.cause, c.cause), last_seen_at = excluded.last_seen_at, history = excluded.history",
        );
        store.bind(ids).bind(words).bind(times).bind(histories).bind(empty).execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(events.len())
    }
}
