//! The money at stake in workflows. Lists, sums and notices reach every role, so they never hold a private amount.

use std::sync::Arc;

use model::{
    ids::WorkflowId,
    money::{Money, Totals},
};
use store::{Flows, Pool, Result};
use uuid::Uuid;

/// Reads and adds the amounts of workflows.
pub struct Amounts {
    pub(crate) pool: Pool,
    pub(crate) flows: Arc<Flows>,
}

/// The amounts of some rows that have one flow and one currency, as the database has added them.
#[derive(sqlx::FromRow)]
pub(crate) struct Sum {
    /// Null for cases that are not about a workflow.
    pub flow: Option<String>,
    pub currency: Option<String>,
    pub amount: Option<String>,
    pub count: i64,
}

impl Amounts {
    /// A workflow's amount, unless it has none or a private one.
    pub async fn of(&self, id: WorkflowId) -> Result<Option<Money>> {
        Ok(self.total_of(&[id.0]).await?.sums.pop())
    }

    /// The amounts of these workflows, added up for each currency.
    pub async fn total_of(&self, ids: &[Uuid]) -> Result<Totals> {
        let query = sqlx::query_as(
            "select flow, currency, sum(amount)::text as amount, count(*) from workflows where id = any($1) group by 1, 2",
        );
        self.total(&query.persistent(false).bind(ids).fetch_all(&self.pool).await?).await
    }

    pub(crate) async fn total(&self, sums: &[Sum]) -> Result<Totals> {
        let mut totals = Totals::default();
        for sum in sums {
            self.add(&mut totals, sum).await?;
        }
        Ok(totals)
    }

    pub(crate) async fn add(&self, totals: &mut Totals, sum: &Sum) -> Result<()> {
        if let Some(flow) = &sum.flow {
            totals.add(self.shown(flow, sum.amount.as_deref(), sum.currency.as_deref()).await?, sum.count);
        }
        Ok(())
    }

    /// The amount in these columns, unless this flow's amounts are private.
    pub(crate) async fn shown(&self, flow: &str, value: Option<&str>, currency: Option<&str>) -> Result<Option<Money>> {
        let Some(money) = Money::from_columns(value, currency) else { return Ok(None) };
        Ok((!self.flows.fields_of(flow).await?.is_amount_private).then_some(money))
    }
}

impl Sum {
    /// The sum in a tally of compensations, whose `detail` is a flow and any currency.
    pub fn of_tally(detail: &str, amount: Option<String>, count: i64) -> Self {
        let (flow, currency) = detail.split_once(' ').unwrap_or((detail, ""));
        Self {
            flow: Some(flow.to_owned()),
            currency: (!currency.is_empty()).then(|| currency.to_owned()),
            amount,
            count,
        }
    }
}
