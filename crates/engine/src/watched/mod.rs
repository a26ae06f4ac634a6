//! Workflows that something else runs, kept in the same tables as ours.

mod record;

use model::{
    access::{Caller, Right},
    action::{Action, WhyNot},
    view::{Unavailable, WatchHealth, WorkflowSummary, WorkflowView},
};
pub(crate) use record::{Remark, Watched};
use strum::VariantArray;

use crate::{Engine, Result, workflows::Stored};

/// What a look at a source found that a person should know.
#[derive(Default)]
pub(crate) struct Findings {
    /// What is not being watched or cannot be acted on, and the remedy. It raises an alert.
    pub unfit: Option<String>,
    pub advice: Option<String>,
}

impl Engine {
    pub(crate) async fn begin_watching_workflows(&self) -> Result<()> {
        self.begin_watching_temporal();
        self.begin_watching_sagas().await?;
        self.begin_watching_choreographies().await
    }

    /// Stores a watched flow. Its versions count down from -1, apart from those of a flow of ours with the same name.
    pub(crate) async fn watched_flow(
        &self,
        source: &str,
        name: &str,
        content: Result<String, String>,
    ) -> Result<Watched> {
        let content = content.map_err(crate::Error::Internal)?;
        let mut tx = self.pool.begin().await?;
        sqlx::query("select pg_advisory_xact_lock(hashtext('sagadesk.watched'))").execute(&mut *tx).await?;
        let version = sqlx::query_scalar(
            "with seen as (select version from flow_versions where name = $1 and content = $2 and version < 0),
             added as (
                 insert into flow_versions (name, version, content)
                 select $1, (select least(min(version), 0) - 1 from flow_versions where name = $1), $2
                 where not exists (table seen) returning version)
             table seen union all table added",
        );
        let version = version.bind(name).bind(content).fetch_one(&mut *tx).await?;
        tx.commit().await?;
        self.forget_fields(name);
        Ok(Watched { source: source.to_owned(), version, flow: self.flow(name, version).await? })
    }

    /// Whether an action applies to a workflow, wherever it runs.
    pub(crate) fn allows(&self, stored: &Stored, action: Action) -> Result<(), WhyNot> {
        if !stored.workflow.is_watched() {
            return stored.workflow.allows(action);
        }
        let (workflow, temporal) = (&stored.workflow, self.config.temporal.get(&stored.header.source));
        match (self.saga_table_of(stored).map(|table| &table.source.config), temporal.zip(workflow.tracked())) {
            _ if workflow.status().has_ended() => Err(WhyNot::Ended),
            (Some(source), _) if source.writable => workflow.row_allows(action, source.fenced),
            // Resolving changes nothing on Temporal, and is the only way that a terminated workflow leaves the queue.
            (_, Some((source, tracked))) if source.writable || action == Action::Resolve => {
                workflow.execution_allows(tracked, action)
            }
            _ => Err(WhyNot::OnlyWatched),
        }
    }

    pub(crate) fn only_watches(&self, WorkflowSummary { source, version, .. }: &WorkflowSummary) -> bool {
        let is_writable = self.config.sources.get(source).is_some_and(|source| source.writable)
            || self.config.temporal.get(source).is_some_and(|source| source.writable);
        *version == 0 && !is_writable
    }

    /// What a watched workflow offers depends on its source's configuration, and a move on the flow's other
    /// versions. The state knows neither.
    pub(crate) fn offer_actions(
        &self,
        caller: &Caller,
        stored: &Stored,
        moving: Result<(), WhyNot>,
        view: &mut WorkflowView,
    ) {
        let verdicts = || {
            Action::VARIANTS
                .iter()
                .map(|&action| (action, if action == Action::Move { moving } else { self.allows(stored, action) }))
        };
        view.actions = verdicts()
            .filter(|(_, verdict)| verdict.is_ok() && caller.may(Right::Act))
            .map(|(action, _)| action)
            .collect();
        if let Some(situation) = &mut view.situation {
            situation.unavailable =
                verdicts().filter_map(|(action, verdict)| Some(Unavailable { action, why: verdict.err()? })).collect();
        }
    }

    /// How the last look at each saga table and choreography went.
    pub async fn watches(&self, caller: &Caller) -> Result<Vec<WatchHealth>> {
        caller.require(Right::Read)?;
        let rows: Vec<(String, String, _, _, _, _)> =
            sqlx::query_as("select source, flow, looked_at, down, unfit, advice from watches order by 1, 2")
                .fetch_all(&self.pool)
                .await?;
        let configured = self.config.watched_flows();
        let rows = rows.into_iter().filter(|(source, flow, ..)| configured.contains(&(source, flow)));
        Ok(rows
            .map(|(source, flow, looked_at, down, unfit, advice)| WatchHealth {
                source,
                flow,
                looked_at,
                down,
                unfit,
                advice,
            })
            .collect())
    }

    /// Keeps how a look went, with what it found. Each is logged when it first appears.
    pub(crate) async fn record_look(&self, source: &str, flow: &str, outcome: Result<Findings>) -> Result<()> {
        let down = outcome.as_ref().err().map(ToString::to_string);
        let Findings { unfit, advice } = outcome.unwrap_or_default();
        let is_news: bool = sqlx::query_scalar(
            "insert into watches as w (source, flow, looked_at, down, advice, unfit) values ($1, $2, case when $3::text is null then now() end, $3, $4, $5)
             on conflict (source, flow) do update set looked_at = coalesce(excluded.looked_at, w.looked_at), down = $3, advice = $4, unfit = $5
             returning not exists (select from watches where (source, flow) = ($1, $2) and (down, advice, unfit) is not distinct from ($3, $4, $5))",
        )
        .bind(source)
        .bind(flow)
        .bind(&down)
        .bind(&advice)
        .bind(&unfit)
        .fetch_one(&self.pool)
        .await?;
        if let Some(news) = down.or(unfit).or(advice).filter(|_| is_news) {
            tracing::warn!(source, flow, "{news}");
        }
        Ok(())
    }
}
