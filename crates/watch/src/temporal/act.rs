//! A person's action on a team's workflow. Temporal accepts requests that change nothing, so each is read back.

use std::time::{Duration, Instant};

use model::{
    access::Caller,
    action::{Action, ActionRequest, WhyNot, checked_reason},
    json::Json,
    machine::{Detail, End, Entry, Tracked},
    problem::{Problem, ProblemKind},
    watch::{Described, History, Pending, Sighting},
};
use serde_json::json;
use sources::temporal::{Command, Namespace, Unanswered};
use store::{Result, Stored};

use super::Executions;
use crate::sightings::{Remark, Watched};

/// For a running try to end, and then for the effect to show.
const TIMEOUT: Duration = Duration::from_secs(10);
const POLL_EVERY: Duration = Duration::from_millis(150);

impl Executions {
    pub(super) async fn send_and_confirm(
        &self,
        caller: &Caller,
        stored: &Stored,
        request: &ActionRequest,
    ) -> Result<()> {
        let namespace = self.namespaces.get(&stored.header.source)?;
        let action = request.action;
        let (stored, tracked, pending) = &self.between_tries(namespace, stored, action).await?;
        let workflow = &stored.workflow;
        workflow.check_revision(request.revision)?;
        let patch = request.checked_patch()?;
        let command = self.command_for(namespace, stored, tracked, action, patch)?;

        let reason = checked_reason(&request.reason)?;
        let payload = workflow.payload.current();
        let fix = patch.filter(|_| action == Action::Retry);
        let changes = fix.map(|patch| payload.changes_to(&payload.patched(patch))).unwrap_or_default();
        let detail = Detail {
            op: workflow.current().map(|call| call.op),
            changes,
            reason: Some(reason.clone()),
            ..Detail::default()
        };
        let step = workflow.current().map(|call| workflow.step(call).name.clone());
        let entry = Entry { at: self.clock.now(), kind: action.into(), step, actor: Some(caller.name.clone()), detail };
        let intent = stored.audit_of_action(&entry).ok_or_else(|| Problem::invalid("That is no action."))?;
        let Some(command) = command else {
            let seen = model::machine::Seen { at: self.clock.now(), ..workflow.state.seen.clone().unwrap_or_default() };
            let (remark, watched) = (Some(Remark { entry, audit: intent }), Watched::of(stored));
            return self
                .sightings
                .record_sighting(&watched, &stored.header.key, remark, |before| Some(Sighting::closing(before, seen)))
                .await;
        };

        let signals = namespace.read(tracked).await?.1.signals.len();
        let has_shown = |(described, history): &(Described, History)| {
            has_effect(&command, pending.as_ref(), signals, described, history)
        };
        let send = async {
            let sent = namespace.in_turn().await.send(tracked, command.clone(), &caller.name, &reason).await;
            let began = Instant::now();
            while sent.is_ok() && began.elapsed() < TIMEOUT {
                if namespace.read(tracked).await.as_ref().is_ok_and(has_shown) {
                    return Ok(());
                }
                tokio::time::sleep(POLL_EVERY).await;
            }
            Err(unconfirmed(sent, &command).into())
        };
        let result = |name| stored.audit_record(caller, name).detail(json!({ "action": action }));
        let failure = |sent: &Result<()>| sent.is_err().then(|| result("temporal_unconfirmed"));
        intent.around(self.pool.begin().await?, &self.pool, send, failure).await?;
        self.look_again(stored, tracked, Some(Remark { entry, audit: result("temporal_confirmed") })).await
    }

    /// The workflow as it is now, once no try of its activity is running.
    async fn between_tries(
        &self,
        namespace: &Namespace,
        stored: &Stored,
        action: Action,
    ) -> Result<(Stored, Tracked, Option<Pending>)> {
        let (began, mut stored) = (Instant::now(), stored.clone());
        while let Some(tracked) = stored.workflow.tracked().cloned().filter(|_| began.elapsed() < TIMEOUT) {
            if tracked.is_closed {
                return Ok((stored, tracked, None));
            }
            let at = self.clock.now();
            let described = namespace
                .in_turn()
                .await
                .describe(&tracked.id, &tracked.run)
                .await
                .map_err(|error| namespace.down(error))?;
            self.record_execution(namespace, described.clone(), at, None).await?;
            stored = self.workflows.load(stored.workflow.id).await?;
            let tracked = stored.workflow.tracked().cloned().unwrap_or(tracked);
            let pending = described.pending.into_iter().find(|pending| Some(&pending.id) == tracked.activity.as_ref());
            if action == Action::Compensate
                || tracked.is_closed
                || pending.as_ref().is_none_or(|pending| !pending.is_running)
            {
                return Ok((stored, tracked, pending));
            }
            tokio::time::sleep(POLL_EVERY).await;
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
        let verdict = match stored.allows(action) {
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
            (Action::Resolve | Action::Move | Action::Skip, _) => None,
        })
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

fn unconfirmed(sent: Result<(), Unanswered>, command: &Command) -> Problem {
    let cause = match (sent, command) {
        (Err(error), _) => format!("The request may not have been carried out. {error}"),
        (_, Command::Signal(name, _)) => format!(
            "The workflow has done nothing in answer to the signal {name:?}. Check that it listens for that name, and that its worker is running."
        ),
        _ => "Temporal took the request, but its effect has not shown. Check that the workflow's worker is running."
            .to_owned(),
    };
    Problem::new(ProblemKind::Unconfirmed, format!("{cause} Look at the workflow before acting again."))
}
