//! Previewing, beginning and cancelling a bulk action.

use model::{
    access::{Caller, Right},
    action::{Action, WhyNot, checked_reason},
    ids::WorkflowId,
    json::Json,
    problem::{Problem, ProblemKind},
    view::{Bulk, BulkFilter, BulkPreview, BulkRequest, Chosen, USUAL_PACE},
};
use serde_json::json;
use store::{NewRecord, Result};
use uuid::Uuid;

use super::{BulkActions, choose::Choice};

const SAMPLE: usize = 20;

impl BulkActions {
    /// Shows what a bulk action would cover, and keeps that choice. It changes no workflow.
    pub async fn preview(&self, caller: &Caller, request: &BulkRequest) -> Result<BulkPreview> {
        caller.require(Right::Act)?;
        let at = self.clock.now();
        let choice = self.choose(request).await?;
        // Those that are held back come first, since they are what a person must not overlook.
        let (held_back, free): (Vec<_>, Vec<_>) = choice.workflows.iter().copied().partition(|(.., why)| why.is_some());
        let shown: Vec<_> = held_back.iter().take(SAMPLE / 2).chain(&free).take(SAMPLE).collect();
        let ids: Vec<Uuid> = shown.iter().map(|(id, ..)| *id).collect();
        let mut summaries = self.search.summaries_of(&ids).await?;
        let mut said = self.cases.handling_of(&ids).await?;
        let (mut sample, mut handling) = (Vec::new(), Vec::new());
        for &(id, _, held) in shown {
            let Some(summary) = summaries.remove(&id) else { continue };
            let stored = self.workflows.load(summary.id).await?;
            let why_not = match request.action {
                Action::Move => self.workflows.destination(&stored, choice.version).await?.err(),
                action => stored.allows(action).err().or(stored.workflow.is_paused().then_some(WhyNot::Paused)),
            };
            let case = self.cases.case_of(caller, summary.id).await?.filter(|case| case.closed_at.is_none());
            handling.push((case.and_then(|case| case.owner), said.remove(&id).unwrap_or_default()));
            sample.push((summary, held.or(why_not)));
        }
        let named = choice.workflows.iter().take(request.workflows.len());
        Ok(BulkPreview {
            id: self.keep_choice(caller, request.action, at, &choice).await?,
            workflows: named
                .map(|&(id, revision, _)| Chosen { id: WorkflowId(id), revision: Some(revision as u32) })
                .collect(),
            count: choice.workflows.len(),
            held_back: held_back.len(),
            at_stake: self.amounts.total_of(&free.iter().map(|(id, ..)| *id).collect::<Vec<_>>()).await?,
            at,
            sample,
            handling,
        })
    }

    /// Stores a bulk action, for the nodes to work through.
    pub async fn begin(&self, caller: &Caller, request: &BulkRequest) -> Result<Bulk> {
        caller.require(Right::Act)?;
        let reason = checked_reason(&request.reason)?;
        let pace = request.per_second.unwrap_or(USUAL_PACE);
        if !(1..=1000).contains(&pace) {
            return Err(Problem::invalid("`per_second` is not from 1 to 1000. Choose a pace in that range.").into());
        }
        let Choice { workflows, version } = match self.kept_choice(caller, request).await? {
            Some(choice) => choice,
            None => self.choose(request).await?,
        };
        if workflows.is_empty() {
            return Err(Problem::new(ProblemKind::NotOpen, "No workflow is chosen, so nothing was begun.").into());
        }
        let (ids, revisions, held_back): (Vec<Uuid>, Vec<i32>, Vec<Option<WhyNot>>) = workflows.into_iter().collect();
        let problem = |why: WhyNot| Json::of(&why.refusal_of(request.action)).as_str().to_owned();
        let problems: Vec<Option<String>> = held_back.into_iter().map(|why| why.map(problem)).collect();
        let mut tx = self.pool.begin().await?;
        let begin = sqlx::query_scalar(
            "with begun as (insert into bulk_actions (action, reason, actor, role, per_second, version, made_by)
                            values ($1, $2, $3, $4, $5, $6, $7) returning id),
                  items as (insert into bulk_items (bulk_id, workflow_id, revision, problem, result)
                            select begun.id, u.*, case when problem is null then 'waiting' else 'skipped' end
                            from begun, unnest($8::uuid[], $9::int4[], $10::text[]) as u(id, revision, problem))
             table begun",
        );
        let begin =
            begin.bind(request.action.to_string()).bind(&reason).bind(&caller.name).bind(caller.role.to_string());
        let begin = begin.bind(i32::from(pace)).bind(version).bind(&caller.made_by);
        let id: i64 = begin.bind(&ids).bind(revisions).bind(problems).fetch_one(&mut *tx).await?;
        let record = NewRecord::new(caller, "begin_bulk", format!("bulk action {id}")).reason(reason);
        record
            .detail(json!({ "action": request.action, "workflows": ids.len(), "per_second": pace }))
            .commit_with(tx)
            .await?;
        self.jobs.lookout.wake();
        self.show(caller, id, &BulkFilter::default()).await
    }

    /// Stops a bulk action. The items that a node has already taken, a second's worth at most, are still carried out.
    pub async fn cancel(&self, caller: &Caller, id: i64, reason: &str) -> Result<Bulk> {
        caller.require(Right::Act)?;
        let reason = checked_reason(reason)?;
        let mut tx = self.pool.begin().await?;
        let cancel = sqlx::query(
            "update bulk_actions set cancelled_by = $2 where id = $1 and ended_at is null and cancelled_by is null",
        );
        if cancel.bind(id).bind(&caller.name).execute(&mut *tx).await?.rows_affected() == 0 {
            self.show(caller, id, &BulkFilter::default()).await?;
            return Err(
                Problem::new(ProblemKind::NotOpen, "The bulk action has ended or been cancelled already.").into()
            );
        }
        let drop_rest =
            "update bulk_items set result = 'cancelled' where bulk_id = $1 and result = 'waiting' and held_at is null";
        sqlx::query(drop_rest).bind(id).execute(&mut *tx).await?;
        NewRecord::new(caller, "cancel_bulk", format!("bulk action {id}")).reason(reason).commit_with(tx).await?;
        self.show(caller, id, &BulkFilter::default()).await
    }
}
