//! Finds the workflows that each rule is for, and retries them at its pace.

use std::time::Duration;

use config::{Rule, usual_keys_last};
use futures::future::try_join_all;
use model::{
    access::{Caller, Role},
    action::{Action, ActionRequest},
    ids::WorkflowId,
    machine::{Cause, Pause, Progress, Workflow},
};
use store::{Error, Result};
use uuid::Uuid;

use super::Rules;
use crate::causes::RULE_MARK;

const SECOND: Duration = Duration::from_secs(1);
/// One run ends after this many seconds' worth, so that a node which has lost the job stops.
const ROUNDS: usize = 10;

const CAUSES: &str =
    "select failing_with, min(cause) from open_workflows where stuck_at is not null and cause is not null group by 1";

/// Those of `$2`, a list of causes, that the rule has not looked at lately. Nodes store how calls went every two
/// seconds, so by three the failure that made a workflow stuck has been counted against its service.
const DUE: &str = "
    with due as (
        select o.id, o.failing_with, coalesce(t.tries, 0) as tries
        from open_workflows o left join rule_tries t on (t.rule, t.workflow_id) = ($1, o.id)
        where stuck_at < now() - interval '3 seconds' and failing_with = any($2)
          and (t.rule is null or t.tries < $3 and t.looked_at < $4)
          and not exists (select from cases where id = o.case_id and owner is not null)
        order by t.looked_at nulls first, stuck_at limit $5),
    looked as (
        insert into rule_tries select $1, id, 0, now() from due on conflict (rule, workflow_id) do update set looked_at = now())
    table due";

/// Whether a person has one of `$1`, a workflow and its ancestors, in hand.
const IS_IN_HAND: &str = "
    select exists (select from cases where workflow_id = any($1) and closed_at is null and owner is not null)
        or exists (select from open_approvals where workflow_id = any($1))";

impl Rules {
    /// A condition that a workflow is stuck, which a rule may be for.
    pub const HAS_STUCK: &str = "(select min(stuck_at) from open_workflows) is not null";

    /// Runs each rule until it has nothing to do, or for ten seconds.
    pub async fn run(&self) -> Result<()> {
        let causes: Vec<(String, String)> = sqlx::query_as(CAUSES).fetch_all(&self.pool).await?;
        let read = |(id, cause): (String, String)| Ok((id, serde_json::from_str(&cause)?));
        let causes: Vec<(String, Cause)> = causes.into_iter().map(read).collect::<Result<_>>()?;
        try_join_all(self.config.rules.iter().map(|rule| self.run_rule(rule, &causes))).await?;
        let forget = "delete from rule_tries t where not exists (select from open_workflows where id = t.workflow_id)";
        sqlx::query(forget).execute(&self.pool).await?;
        Ok(())
    }

    async fn run_rule(&self, rule: &Rule, causes: &[(String, Cause)]) -> Result<()> {
        let causes: Vec<_> = causes.iter().filter(|(id, cause)| rule.fits(id, cause)).collect();
        for _ in 0..if causes.is_empty() { 0 } else { ROUNDS } {
            let well = sqlx::query_scalar("select service from service_answers where is_well");
            let (well, paused): (Vec<String>, _) = (well.fetch_all(&self.pool).await?, self.pauses.paused_now());
            let is_ready = |service: &String| {
                let is_paused = paused.iter().any(|it| it == service || it == Pause::EVERYTHING);
                !is_paused && (!rule.condition.recovered || well.contains(service))
            };
            let ids: Vec<&str> = causes.iter().filter(|(_, it)| is_ready(&it.service)).map(|(id, _)| &**id).collect();
            let due = sqlx::query_as(DUE).bind(&rule.name).bind(ids).bind(i32::from(rule.at_most));
            let due = due.bind(rule.every().before(self.clock.now())).bind(i32::from(rule.per_second));
            let due: Vec<(Uuid, String, i32)> = due.fetch_all(&self.pool).await?;
            if due.is_empty() {
                break;
            }
            let paced = (0..).zip(due).map(async |(index, (id, cause, tries))| {
                tokio::time::sleep(SECOND * index / rule.per_second.into()).await;
                match self.retry(rule, WorkflowId(id), &cause, tries + 1).await {
                    // The workflow has moved on, or a retry is not open to it.
                    Err(Error::Problem(problem)) => {
                        tracing::info!(rule.name, %id, problem.detail, "a rule's retry was refused");
                        Ok(())
                    }
                    other => other,
                }
            });
            let paced: Vec<_> = paced.collect();
            tokio::join!(try_join_all(paced), tokio::time::sleep(SECOND)).0?;
        }
        Ok(())
    }

    async fn retry(&self, rule: &Rule, id: WorkflowId, cause_id: &str, number: i32) -> Result<()> {
        let stored = self.workflows.load(id).await?;
        let workflow = &stored.workflow;
        let Some(cause) = Cause::of(workflow).filter(|cause| rule.fits(cause_id, cause)) else { return Ok(()) };
        if stored.allows(Action::Retry).is_err() || !self.is_left_to_rules(workflow, &cause).await? {
            return Ok(());
        }
        // Counted first and only once, so that neither a crash nor a second node can take it past `at_most`.
        let count = sqlx::query("update rule_tries set tries = $3 where (rule, workflow_id, tries) = ($1, $2, $3 - 1)");
        if count.bind(&rule.name).bind(id.0).bind(number).execute(&self.pool).await?.rows_affected() == 0 {
            return Ok(());
        }
        let why = if rule.condition.recovered { format!(" {} answers again.", cause.service) } else { String::new() };
        let reason = format!("The rule {}, try {number} of {}.{why}", rule.name, rule.at_most);
        let caller = Caller::new(format!("{}{RULE_MARK}", rule.name), Role::Operator);
        self.actions.act(&caller, id, ActionRequest::new(Action::Retry, &reason, workflow.state.revision)).await?;
        let tally = "insert into rule_counts as c values ($1, $2, 1, now())
                     on conflict (cause_id, rule) do update set retries = c.retries + 1, last_at = now()";
        sqlx::query(tally).bind(cause_id).bind(&rule.name).execute(&self.pool).await?;
        Ok(())
    }

    /// A retry of a workflow that waits for its branches would retry them all, so each branch is looked at by itself.
    async fn is_left_to_rules(&self, workflow: &Workflow, cause: &Cause) -> Result<bool> {
        let keys_last = self.config.services.get(&cause.service).map_or(usual_keys_last(), |it| it.keys_last);
        let is_own_call = workflow.current().is_some_and(|call| call.progress != Progress::Forked);
        let is_stuck = workflow.state.stop.is_some() && !workflow.is_paused();
        let is_for_people = workflow.is_watched() || workflow.needs_approval(Action::Retry);
        if !is_stuck || !is_own_call || is_for_people || workflow.is_past_keys(keys_last, self.clock.now()) {
            return Ok(false);
        }
        let (mut line, mut branch) = (vec![workflow.id.0], workflow.state.branch.clone());
        while let Some(parent) = branch.and_then(|branch| branch.parent()) {
            line.push(parent.0);
            branch = self.workflows.load(parent).await?.workflow.state.branch;
        }
        let is_in_hand: bool = sqlx::query_scalar(IS_IN_HAND).bind(&line).fetch_one(&self.pool).await?;
        Ok(!is_in_hand && self.cases.pauses_of(&line).await?.is_empty())
    }
}
