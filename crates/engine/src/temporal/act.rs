//! A person's action on a team's workflow. Temporal accepts requests that change nothing, so each is read back.
//!
//! The intent is audited before the request and the result after it, so a crash between the two hides nothing.

use std::time::{Duration, Instant};

use model::{
    access::Caller,
    action::{Action, ActionRequest, WhyNot, checked_reason},
    json::Json,
    problem::{Problem, ProblemKind},
    timeline::{Detail, Entry},
    watch::{Described, End, History, Pending, Sighting, Tracked},
};
use serde_json::json;

use super::{Command, Namespace};
use crate::{
    Engine, Result,
    audit::NewRecord,
    watched::{Remark, Watched},
    workflows::Stored,
};

/// For a running try to end, and then for the effect to show.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(150);

impl Engine {
    /// One at a time for each workflow, since Temporal has nothing like a revision to make the second fail.
    pub(crate) async fn act_on_execution(
        &self,
        caller: &Caller,
        stored: &Stored,
        request: &ActionRequest,
    ) -> Result<()> {
        let id = stored.workflow.id;
        let take = sqlx::query(
            "update open_workflows set wanted_until = now() + interval '1 minute' where id = $1 and (wanted_until > now()) is not true",
        );
        if take.bind(id.0).execute(&self.pool).await?.rows_affected() == 0 {
            self.allows(stored, request.action).map_err(|why| why.refusal_of(request.action))?;
            return Err(Problem::new(
                ProblemKind::Busy,
                "Another action is under way, and nothing was changed. Try again shortly.",
            )
            .into());
        }
        let (engine, caller, stored, request) = (self.clone(), caller.clone(), stored.clone(), request.clone());
        // In a task, so that a caller who hangs up cannot leave a request sent and its result unrecorded.
        let work = self.jobs.spawn(async move {
            let result = engine.send_and_confirm(&caller, &stored, &request).await;
            sqlx::query("update open_workflows set wanted_until = null where id = $1")
                .bind(id.0)
                .execute(&engine.pool)
                .await?;
            result
        });
        work.await.map_err(|_| crate::Error::Internal("an action's task failed".to_owned()))?
    }

    async fn send_and_confirm(&self, caller: &Caller, stored: &Stored, request: &ActionRequest) -> Result<()> {
        let (namespace, action) = (self.namespace(&stored.header.source)?, request.action);
        let (stored, tracked, pending) = &self.between_tries(namespace, stored, action).await?;
        let workflow = &stored.workflow;
        workflow.check_revision(request.revision)?;
        let patch = request.checked_patch()?;
        let command = self.command_for(namespace, stored, tracked, action, patch)?;

        let (reason, payload) = (checked_reason(&request.reason)?, workflow.payload.current());
        let fix = patch.filter(|_| action == Action::Retry);
        let changes = fix.map(|patch| payload.changes_to(&payload.patched(patch))).unwrap_or_default();
        let detail = Detail {
            op: workflow.current().map(|call| call.op),
            changes,
            reason: Some(reason.clone()),
            ..Detail::default()
        };
        let step = workflow.current().map(|call| workflow.step(call).name.clone());
        let entry = Entry { at: self.now(), kind: action.into(), step, actor: Some(caller.name.clone()), detail };
        let intent = NewRecord::of_action(stored, &entry).ok_or_else(|| Problem::invalid("That is no action."))?;
        let Some(command) = command else {
            let seen = model::watch::Seen { at: self.now(), ..workflow.state.seen.clone().unwrap_or_default() };
            let (remark, watched) = (Some(Remark { entry, audit: intent }), Watched::of(stored));
            return self
                .record_sighting(&watched, &stored.header.key, remark, |before| Some(Sighting::closing(before, seen)))
                .await;
        };

        let signals = namespace.read(tracked).await?.1.signals.len();
        intent.commit(&self.pool).await?;
        let sent = namespace.in_turn().await.send(tracked, command.clone(), &caller.name, &reason).await;
        let has_shown = |(described, history): &(Described, History)| {
            has_effect(&command, pending.as_ref(), signals, described, history)
        };
        let (began, result) = (Instant::now(), |name| {
            NewRecord::new(caller, name, stored.subject()).workflow(workflow.id).detail(json!({ "action": action }))
        });
        while sent.is_ok() && began.elapsed() < PATIENCE {
            if namespace.read(tracked).await.as_ref().is_ok_and(has_shown) {
                return self
                    .look_again(stored, tracked, Some(Remark { entry, audit: result("temporal_confirmed") }))
                    .await;
            }
            tokio::time::sleep(PAUSE).await;
        }
        result("temporal_unconfirmed").commit(&self.pool).await?;
        let cause = match (sent, command) {
            (Err(error), _) => format!("The request may not have been carried out. {error}"),
            (_, Command::Signal(name, _)) => format!(
                "The workflow has done nothing in answer to the signal {name:?}. Check that it listens for that name, and that its worker is running."
            ),
            _ => {
                "Temporal took the request, but its effect has not shown. Check that the workflow's worker is running."
                    .to_owned()
            }
        };
        Err(Problem::new(ProblemKind::Unconfirmed, format!("{cause} Look at the workflow before acting again.")).into())
    }

    /// The workflow as it is now, once no try of its activity is running.
    async fn between_tries(
        &self,
        namespace: &Namespace,
        stored: &Stored,
        action: Action,
    ) -> Result<(Stored, Tracked, Option<Pending>)> {
        let (began, mut stored) = (Instant::now(), stored.clone());
        while let Some(tracked) = stored.workflow.tracked().cloned().filter(|_| began.elapsed() < PATIENCE) {
            if tracked.is_closed {
                return Ok((stored, tracked, None));
            }
            let at = self.now();
            let described = namespace
                .in_turn()
                .await
                .describe(&tracked.id, &tracked.run)
                .await
                .map_err(|error| namespace.down(error))?;
            self.record_execution(namespace, described.clone(), at, None).await?;
            stored = self.load(stored.workflow.id).await?;
            let tracked = stored.workflow.tracked().cloned().unwrap_or(tracked);
            let pending = described.pending.into_iter().find(|pending| Some(&pending.id) == tracked.activity.as_ref());
            if action == Action::Compensate
                || tracked.is_closed
                || pending.as_ref().is_none_or(|pending| !pending.is_running)
            {
                return Ok((stored, tracked, pending));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Err(Problem::new(ProblemKind::Busy, "A try is still running, and nothing was changed. Try again shortly.")
            .into())
    }

    /// Nothing for resolving, which changes only our side.
    fn command_for(
        &self,
        namespace: &Namespace,
        stored: &Stored,
        tracked: &Tracked,
        action: Action,
        patch: Option<&Json>,
    ) -> Result<Option<Command>> {
        let is_fix = action == Action::Retry && patch.is_some();
        let verdict = match self.allows(stored, action) {
            Ok(()) | Err(WhyNot::NoActivity | WhyNot::ServerCannot | WhyNot::PastTimeLimit) if is_fix => {
                tracked.why_no_fix.map_or(Ok(()), Err)
            }
            verdict => verdict,
        };
        verdict.map_err(|why| why.refusal_of(action))?;
        let activity = tracked.activity.clone().unwrap_or_default();
        let signal = namespace
            .settings
            .workflows
            .iter()
            .find(|kind| kind.flow() == stored.workflow.flow.name)
            .and_then(|kind| kind.fix_signal.clone());
        Ok(match (action, patch.cloned()) {
            (Action::Retry, Some(patch)) => {
                Some(Command::Signal(signal.ok_or(WhyNot::NoFixSignal.refusal_of(action))?, patch))
            }
            (Action::Retry, None) => Some(Command::Reset(activity)),
            (Action::Pause, _) => Some(Command::Pause(activity)),
            (Action::MarkDone, result) => Some(Command::Complete(activity, result)),
            (Action::Compensate, _) => Some(Command::Cancel),
            (Action::Resolve | Action::Move, _) => None,
        })
    }
}

impl Namespace {
    async fn read(&self, Tracked { id, run, .. }: &Tracked) -> Result<(Described, History)> {
        let described = self.in_turn().await.describe(id, run).await.map_err(|error| self.down(error))?;
        Ok((described, self.in_turn().await.history(id, run).await.map_err(|error| self.down(error))?))
    }
}

/// `before` is the activity as it was, and `signals` how many the run had had.
fn has_effect(
    command: &Command,
    before: Option<&Pending>,
    signals: usize,
    described: &Described,
    history: &History,
) -> bool {
    let pending = |id: &str| described.pending.iter().find(|pending| pending.id == id);
    match command {
        Command::Reset(id) => pending(id) != before && pending(id).is_none_or(|now| !now.is_paused),
        Command::Pause(id) => pending(id).is_some_and(|now| now.is_paused),
        Command::Complete(id, _) => history
            .activities
            .iter()
            .rfind(|activity| activity.id == *id)
            .is_some_and(|it| matches!(it.end, Some((_, End::ByHand)))),
        Command::Signal(name, _) => {
            history.signals.iter().skip(signals).any(|signal| signal.name == *name && signal.was_taken)
        }
        Command::Cancel => history.cancel_taken == Some(true),
    }
}
