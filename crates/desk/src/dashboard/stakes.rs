//! The dashboard's money: what waits in the queue, what waits for approval, and what was compensated.

use std::{cmp::Reverse, collections::BTreeMap};

use model::{
    action::ActionRequest,
    money::Totals,
    time::Time,
    view::{Loss, WaitingApproval},
};
use store::Result;
use uuid::Uuid;

use super::{Figures, figures::OpenCases, tallies::Tallies};

const LOSSES: usize = 6;
const APPROVALS: i64 = 5;

impl Figures {
    /// The amounts of the open cases, and of the failing workflows that are not yet late.
    pub(super) async fn at_stake(&self, open: &[OpenCases]) -> Result<Totals> {
        let failing = sqlx::query_as(
            "select flow, currency, sum(amount)::text as amount, count(*) from queued_failures group by 1, 2",
        );
        let mut totals = self.amounts.total(&failing.persistent(false).fetch_all(&self.pool).await?).await?;
        for cases in open {
            self.amounts.add(&mut totals, &cases.sum).await?;
        }
        Ok(totals)
    }

    pub(super) async fn waiting_approvals(&self) -> Result<Vec<WaitingApproval>> {
        let query =
            sqlx::query_as("select workflow_id, request, actor, asked_at from open_approvals order by id limit $1");
        let rows: Vec<(Uuid, String, String, Time)> = query.bind(APPROVALS).fetch_all(&self.pool).await?;
        let mut workflows = self.search.summaries_of(&rows.iter().map(|(id, ..)| *id).collect::<Vec<_>>()).await?;
        let mut approvals = Vec::new();
        for (id, request, asked_by, asked_at) in rows {
            let action = serde_json::from_str::<ActionRequest>(&request)?.action;
            approvals.extend(workflows.remove(&id).map(|workflow| WaitingApproval {
                workflow,
                action,
                asked_by,
                asked_at,
            }));
        }
        Ok(approvals)
    }

    /// The commonest causes of compensation, and then the count and the amounts of all.
    pub(super) async fn losses(&self, tallies: &Tallies) -> Result<(Vec<Loss>, i64, Totals)> {
        let mut by_cause: BTreeMap<&str, (i64, Totals)> = BTreeMap::new();
        let (mut count, mut lost) = (0, Totals::default());
        for (id, sum) in tallies.compensations() {
            let (workflows, amounts) = by_cause.entry(id).or_default();
            (*workflows, count) = (*workflows + sum.count, count + sum.count);
            self.amounts.add(amounts, &sum).await?;
        }
        by_cause.values().for_each(|(_, amounts)| lost.merge(amounts));
        let mut top: Vec<_> = by_cause.into_iter().collect();
        top.sort_by_key(|(_, (workflows, _))| Reverse(*workflows));
        top.truncate(LOSSES);
        let mut described = self.causes.describe(&top.iter().map(|(id, _)| *id).collect::<Vec<_>>()).await?;
        let loss = |(id, (workflows, amounts)): (&str, _)| {
            let it = described.remove(id).unwrap_or_default();
            Loss { id: id.to_owned(), cause: it.cause, step_title: it.step_title, workflows, amounts }
        };
        Ok((top.into_iter().map(loss).collect(), count, lost))
    }
}
