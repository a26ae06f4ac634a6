//! What staff see beside a workflow's own story: its amount, its links, its cause and the workflows that are related to it.

use std::sync::Arc;

use store::{Result, Stored};
use uuid::Uuid;

use super::WorkflowViews;
use model::{
    access::{Caller, Right},
    action::Action,
    flow::{Flow, Op, Step},
    ids::WorkflowId,
    json::{Json, Path, Pattern, Values},
    machine::{Phase, Workflow},
    search,
    text::HIDDEN,
    view::{CancelOffer, Context, RelatedWorkflow, TeamLink, WorkflowView},
};

/// The most values that are looked up, and the most related workflows that are shown.
const RELATED: usize = 10;

/// The newest workflows with each term. Those that share an earlier term come first.
const SHARING: &str = "
    select place, workflow_id from unnest($1::text[], $2::int4[]) as asked(term, place),
    lateral (select workflow_id from search_terms where term = asked.term and workflow_id <> $3 order by workflow_id desc limit $4) as found
    order by place, workflow_id desc";

/// A payload without the values that are private to the caller, even those that they have revealed.
struct Readable<'a> {
    /// As the caller is shown it, so copies of private values are masked in it.
    payload: &'a Json,
    private: &'a [Pattern],
}

impl Values for Readable<'_> {
    fn at(&self, path: &Path) -> Option<Json> {
        let is_private = self.private.iter().any(|pattern| pattern.overlaps(path));
        self.payload.at(path).filter(|value| !is_private && !value.as_str().contains(HIDDEN))
    }
}

impl WorkflowViews {
    /// Fills in the context of a view that is already masked for the caller.
    pub(super) async fn add_context(&self, caller: &Caller, stored: &Stored, view: &mut WorkflowView) -> Result<()> {
        let Some(situation) = &mut view.situation else { return Ok(()) };
        let workflow = &stored.workflow;
        let trace_id = (!workflow.is_watched() && situation.erased_at.is_none()).then(|| stored.trace.to_string());
        let (awaited_signal, signal_paths) = awaited_signal(workflow).unzip();
        let signal_paths = signal_paths.unwrap_or_default();
        let mut context = Context { trace_id, awaited_signal, signal_paths, ..Context::default() };
        self.add_cause(workflow.root(), situation.cause.is_some(), &mut context).await?;
        situation.shared_cause = context.cause_id.clone().filter(|_| context.others_queued > 0);
        if workflow.state.branch.is_none() {
            let private = if caller.may(Right::ReadPrivate) { &[][..] } else { &stored.fields.private };
            let readable = Readable { payload: &view.payload, private };
            let flow = self.present_flow(stored).await?;
            let links = flow.links.iter();
            context.links = links
                .filter_map(|(label, link)| Some(TeamLink { label: label.clone(), url: link.fill(&readable)? }))
                .collect();
            context.amount = workflow.flow.amount.as_ref().and_then(|amount| amount.of(&readable));
            context.related = self.sharing_values(caller, workflow.id, &flow, &readable).await?;
            context.cancel = cancel_offer(stored, &flow).filter(|_| !caller.may(Right::Act));
        }
        situation.context = context;
        Ok(())
    }

    /// The version whose links and permissions hold now, whichever the workflow started on.
    async fn present_flow(&self, Stored { workflow, .. }: &Stored) -> Result<Arc<Flow>> {
        if workflow.is_watched() {
            return Ok(workflow.flow.clone());
        }
        Ok(self.flows.current(&workflow.flow.name).await?.1)
    }

    async fn add_cause(&self, root: WorkflowId, is_held_up: bool, context: &mut Context) -> Result<()> {
        let queued = if is_held_up { self.cases.group_of(root).await? } else { None };
        let compensated_by =
            sqlx::query_scalar("select cause_id from compensations where workflow_id = $1").bind(root.0);
        let (id, others) = match queued {
            Some((id, others)) => (Some(id), Some(others)),
            None => (compensated_by.fetch_optional(&self.pool).await?, None),
        };
        // Workflows whose reason is not known have nothing in common.
        let Some(id) = id.filter(|id| id != "unexplained") else { return Ok(()) };
        let known = self.causes.describe(&[&id]).await?.remove(&id).unwrap_or_default();
        match others {
            Some(others) => (context.others_queued, context.runbook) = (others, known.runbook),
            None => context.others_compensated = known.history.map_or(0, |history| (history.compensated - 1).max(0)),
        }
        context.cause_id = Some(id);
        Ok(())
    }

    async fn sharing_values(
        &self,
        caller: &Caller,
        id: WorkflowId,
        flow: &Flow,
        readable: &Readable<'_>,
    ) -> Result<Vec<RelatedWorkflow>> {
        let paths = flow.related.iter().flat_map(|pattern| pattern.find(readable.payload)).map(|(path, _)| path);
        let term_at = |path: Path| Some((search::term(&readable.at(&path)?.scalar_text()?), path));
        let values: Vec<(String, Path)> =
            paths.filter_map(term_at).filter(|(term, _)| !term.is_empty()).take(RELATED).collect();
        if values.is_empty() {
            return Ok(Vec::new());
        }
        let mut asked: Vec<(String, i32)> = values.iter().map(|(term, _)| term.clone()).zip(0..).collect();
        if caller.may(Right::ReadPrivate) {
            asked.extend(values.iter().map(|(term, _)| search::whole_only(term)).zip(0..));
        }
        let (terms, places): (Vec<_>, Vec<_>) = asked.into_iter().unzip();
        let query = sqlx::query_as(SHARING).persistent(false).bind(terms).bind(places).bind(id.0).bind(RELATED as i64);
        let found: Vec<(i32, Uuid)> = query.fetch_all(&self.pool).await?;
        let mut summaries = self.search.summaries_of(&found.iter().map(|(_, id)| *id).collect::<Vec<_>>()).await?;
        let related = |(place, id): (i32, Uuid)| {
            let workflow = summaries.remove(&id).filter(|other| caller.require_flow(&other.flow).is_ok())?;
            Some(RelatedWorkflow { workflow, field: values[place as usize].1.clone() })
        };
        Ok(found.into_iter().filter_map(related).take(RELATED).collect())
    }

    /// Whether the flow of ours with this name lets support cancel its workflows.
    pub(crate) async fn support_may_cancel(&self, flow: &str) -> Result<bool> {
        Ok(self.flows.latest(&model::text::storable(flow)).await?.first().is_some_and(|flow| flow.support_may_cancel))
    }
}

/// Its name, and the paths of the values that a wait saves from it.
fn awaited_signal(workflow: &Workflow) -> Option<(String, Vec<String>)> {
    let call = workflow.current().filter(|call| call.waits_until().is_some() && !workflow.is_watched())?;
    let step = workflow.step(call);
    Some((step.signal(call.op)?.to_owned(), saved_by_wait(step).map(ToString::to_string).collect()))
}

/// The paths that a signal must have for this step to save them. Only a wait has any.
pub(crate) fn saved_by_wait(step: &Step) -> impl Iterator<Item = &Path> {
    step.save(Op::Run).filter(|_| step.wait.is_some()).into_iter().flat_map(|save| save.values())
}

/// Nothing is offered once the workflow has ended or turned back.
fn cancel_offer(stored: &Stored, flow: &Flow) -> Option<CancelOffer> {
    let workflow = &stored.workflow;
    if workflow.state.is_cancelled || !matches!(workflow.state.phase, Phase::Forward | Phase::Confirming) {
        return None;
    }
    let is_free = stored.allows(Action::Compensate).is_ok() && !workflow.needs_approval(Action::Compensate);
    Some(if flow.support_may_cancel && is_free { CancelOffer::Cancel } else { CancelOffer::Ask })
}
