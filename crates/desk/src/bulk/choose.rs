//! Which workflows a bulk action covers. A preview stores its choice, so that the action is on exactly that.

use std::collections::HashSet;

use model::{
    access::Caller,
    action::{Action, WhyNot},
    limits,
    problem::{Problem, ProblemKind},
    time::Time,
    view::BulkRequest,
};
use serde::{Deserialize, Serialize};
use store::Result;
use uuid::Uuid;

use super::BulkActions;

/// This is a stored format, though for a day only.
#[derive(Serialize, Deserialize)]
pub(super) struct Choice {
    /// Each workflow once, oldest first, with its revision and why it is left alone, if it is.
    pub workflows: Vec<(Uuid, i32, Option<WhyNot>)>,
    /// For a move. A version that is loaded later must not take some of them elsewhere.
    pub version: Option<i32>,
}

impl BulkActions {
    pub(super) async fn choose(&self, request: &BulkRequest) -> Result<Choice> {
        let found = self.find_for_bulk(request).await?;
        let ids: Vec<Uuid> = found.iter().map(|(id, _)| *id).collect();
        let held_back = self.held_back(request.action, &ids).await?;
        let version = match request.on_version.as_ref().filter(|_| request.action == Action::Move) {
            Some(on) => Some(self.flows.current(&on.flow).await?.0),
            None => None,
        };
        Ok(Choice {
            workflows: found.into_iter().map(|(id, revision)| (id, revision, held_back(id))).collect(),
            version,
        })
    }

    /// Tells why one of these workflows is not for a bulk action to touch: somebody may be doing its work by hand, or
    /// be waiting for an answer about it. A move lifts no pause, so it may go ahead.
    pub(super) async fn held_back(
        &self,
        action: Action,
        ids: &[Uuid],
    ) -> Result<impl Fn(Uuid) -> Option<WhyNot> + use<>> {
        let paused = self.cases.pauses_of(if action == Action::Move { &[] } else { ids }).await?;
        let asked = sqlx::query_scalar("select workflow_id from open_approvals where workflow_id = any($1)");
        let asked: HashSet<Uuid> = asked.bind(ids).fetch_all(&self.pool).await?.into_iter().collect();
        Ok(move |id: Uuid| {
            let awaits_approval = asked.contains(&id).then_some(WhyNot::AwaitsApproval);
            awaits_approval.or(paused.contains_key(&id).then_some(WhyNot::Paused))
        })
    }

    /// Returns the preview's id.
    pub(super) async fn keep_choice(&self, caller: &Caller, action: Action, at: Time, choice: &Choice) -> Result<Uuid> {
        let keep = sqlx::query_scalar(
            "with old as (delete from bulk_previews where at < now() - interval '1 day')
             insert into bulk_previews values (gen_random_uuid(), $1, $2, $3, $4) returning id",
        );
        let keep = keep.bind(&caller.name).bind(action.to_string()).bind(at).bind(serde_json::to_string(choice)?);
        Ok(keep.fetch_one(&self.pool).await?)
    }

    /// The choice of the preview that the request names, if it names one.
    pub(super) async fn kept_choice(&self, caller: &Caller, request: &BulkRequest) -> Result<Option<Choice>> {
        let kept = sqlx::query_scalar(
            "select choice from bulk_previews where action = $1 and at > now() - interval '1 day'
                 and case when $2::uuid is null then (actor, at) = ($3, $4) else id = $2 end",
        );
        let kept = kept.bind(request.action.to_string()).bind(request.preview).bind(&caller.name);
        let kept: Vec<String> = kept.bind(request.started_before).fetch_all(&self.pool).await?;
        match kept.as_slice() {
            [choice] => Ok(Some(serde_json::from_str(choice)?)),
            _ if request.preview.is_none() => Ok(None),
            _ => {
                let detail = "There is no such preview of this action, or it is over a day old. Preview it again.";
                Err(Problem::new(ProblemKind::NotOpen, detail).into())
            }
        }
    }

    async fn find_for_bulk(&self, request: &BulkRequest) -> Result<Vec<(Uuid, i32)>> {
        if !matches!(request.action, Action::Retry | Action::Compensate | Action::Move) {
            return Err(Problem::invalid(
                "This action takes one workflow at a time. In bulk, use retry, compensate or move.",
            )
            .into());
        }
        let (ids, revisions): (Vec<Uuid>, Vec<Option<i32>>) =
            match (&request.filter, &request.on_version, request.workflows.as_slice()) {
                (None, Some(on), []) => {
                    let open = sqlx::query_scalar(
                        "select id from open_workflows where flow_name = $1 and flow_version = $2 limit $3",
                    );
                    let open = open
                        .bind(model::text::storable(&on.flow))
                        .bind(on.version)
                        .bind(limits::BULK_WORKFLOWS as i64 + 1);
                    (open.fetch_all(&self.pool).await?, Vec::new())
                }
                (Some(filter), None, []) => {
                    (self.cases.queued_workflows(filter, limits::BULK_WORKFLOWS + 1).await?, Vec::new())
                }
                (None, None, named) => {
                    named.iter().map(|chosen| (chosen.id.0, chosen.revision.map(|revision| revision as i32))).unzip()
                }
                _ => return Err(Problem::invalid("Send only one of `workflows`, `filter` and `on_version`.").into()),
            };
        if ids.len() > limits::BULK_WORKFLOWS {
            return Err(Problem::too_large("The selection", "100,000 workflows").into());
        }
        let query = sqlx::query_as(
            "select distinct on (id) id, coalesce(u.revision, (coalesce(o.state, w.state)::json ->> 'revision')::int4, 0)
             from unnest($1::uuid[], $2::int4[]) as u(id, revision) left join workflows w using (id) left join open_workflows o using (id)
             where (started_at > $3) is not true order by id",
        );
        Ok(query.bind(ids).bind(revisions).bind(request.started_before).fetch_all(&self.pool).await?)
    }
}
