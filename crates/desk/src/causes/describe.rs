//! What a cause's id stands for.

use std::collections::HashMap;

use model::{
    machine::Cause,
    text::Text,
    view::{CauseHistory, Novelty},
};
use store::Result;

use super::Causes;

/// A cause that has no history yet takes its words from a failing workflow, a case or a compensation. Each is sought as
/// the start of a range, since with `=` and a limit the planner would rather scan the table.
const KNOWN: &str = "
    select id, case when history is not null then cause else (
        select cause from (
            (select failing_with, cause from open_workflows where failing_with >= asked.id and case_id is null order by 1 limit 1)
            union all (select cause_id, cause from cases where cause_id >= asked.id order by 1 limit 1)
            union all (select cause_id, cause from compensations where cause_id >= asked.id order by 1 limit 1)) as first(id, cause)
        where first.id = asked.id limit 1) end, history
    from unnest($1::text[]) as asked(id) left join causes using (id)";

/// A cause's words, its runbook and its history.
#[derive(Default)]
pub(crate) struct Described {
    pub cause: Option<Cause>,
    pub step_title: Option<Text>,
    pub runbook: Option<String>,
    pub history: Option<CauseHistory>,
}

impl Causes {
    /// What is known of each of these ids. Titles and runbooks are those of a flow's latest version.
    pub(crate) async fn describe(&self, ids: &[&str]) -> Result<HashMap<String, Described>> {
        let rows: Vec<(String, Option<String>, Option<String>)> =
            sqlx::query_as(KNOWN).persistent(false).bind(ids).fetch_all(&self.pool).await?;
        let (mut all, mut flows) = (HashMap::new(), HashMap::new());
        for (id, cause, history) in rows {
            let cause: Option<Cause> = cause.as_deref().map(serde_json::from_str).transpose()?;
            let mut described = Described {
                history: history.as_deref().map(serde_json::from_str).transpose()?,
                ..Described::default()
            };
            if let Some(Cause { flow, step, .. }) = &cause {
                if !flows.contains_key(flow) {
                    flows.insert(flow.clone(), self.flows.latest(flow).await?);
                }
                described.step_title = flows[flow].iter().find_map(|flow| flow.title_of(step));
                described.runbook = flows[flow].iter().find_map(|flow| flow.runbook_of(step)).map(str::to_owned);
            }
            all.insert(id, Described { cause, ..described });
        }
        Ok(all)
    }

    /// Whether a cause is new or back again. One with no failure behind it, such as `late`, is neither.
    pub(crate) fn novelty(&self, described: &Described, is_queued: bool) -> Option<Novelty> {
        let history = described.history.as_ref().filter(|_| described.cause.is_some())?;
        history.novelty(is_queued, self.clock.now(), self.config.alerts.back_after)
    }
}
