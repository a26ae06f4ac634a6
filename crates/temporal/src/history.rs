//! Temporal's descriptions and histories, in the model's terms.

use std::collections::BTreeMap;

use model::{
    machine::{Activity, End},
    time::Time,
    watch::{Closed, Described, History, Pending, Signalled},
};
use temporalio_common::protos::temporal::api::{
    enums::v1::{EventType, PendingActivityState, WorkflowExecutionStatus as Status},
    failure::v1::Failure,
    history::v1::{HistoryEvent, history_event::Attributes},
    workflow::v1::PendingActivityInfo,
    workflowservice::v1::DescribeWorkflowExecutionResponse,
};

use crate::payloads::{self, failure_text};

/// Ends the identity of whatever a person does through us.
pub const THROUGH_US: &str = " (sagadesk)";

/// Zero stands for no time.
fn time(stamp: Option<impl TryInto<std::time::SystemTime>>) -> Option<Time> {
    let time = Time::from(stamp?.try_into().ok()?);
    Some(chrono::SubsecRound::trunc_subsecs(time, 3)).filter(|time| time.timestamp() > 0)
}

pub fn described(answer: DescribeWorkflowExecutionResponse) -> Described {
    let info = answer.workflow_execution_info.unwrap_or_default();
    let closed = match info.status() {
        Status::Completed => Some(Closed::Completed),
        Status::Failed => Some(Closed::Failed),
        Status::Canceled => Some(Closed::Canceled),
        Status::Terminated => Some(Closed::Terminated),
        Status::ContinuedAsNew => Some(Closed::ContinuedAsNew),
        Status::TimedOut => Some(Closed::TimedOut),
        _ => None,
    };
    let execution = info.execution.unwrap_or_default();
    let mut pending: Vec<Pending> = answer.pending_activities.iter().map(pending).collect();
    pending.sort_by(|a, b| a.id.cmp(&b.id));
    Described {
        first_run: if info.first_run_id.is_empty() { execution.run_id.clone() } else { info.first_run_id },
        id: execution.workflow_id,
        run: execution.run_id,
        reset_run: answer.workflow_extended_info.map(|info| info.reset_run_id).filter(|run| !run.is_empty()),
        kind: info.r#type.unwrap_or_default().name,
        started_at: time(info.start_time).unwrap_or_default(),
        closed: closed.zip(time(info.close_time)),
        events: info.history_length,
        task_attempt: answer.pending_workflow_task.map_or(0, |task| task.attempt.unsigned_abs()),
        pending,
    }
}

fn pending(info: &PendingActivityInfo) -> Pending {
    use PendingActivityState::{CancelRequested, PauseRequested, Started};
    let is_running = matches!(info.state(), Started | PauseRequested | CancelRequested);
    let time_limit =
        info.activity_options.as_ref().and_then(|options| options.schedule_to_close_timeout?.try_into().ok());
    Pending {
        id: info.activity_id.clone(),
        // Between tries, `attempt` numbers the next one.
        tries: info.attempt.unsigned_abs().saturating_sub((!is_running).into()),
        failure: info.last_failure.as_ref().map(failure_text),
        failed_at: time(info.last_attempt_complete_time),
        next_try_at: time(info.next_attempt_schedule_time),
        deadline: time(info.expiration_time),
        time_limit: time_limit.filter(|limit: &std::time::Duration| !limit.is_zero()),
        is_paused: info.paused && !is_running,
        is_running,
    }
}

/// Reads a history a page at a time, keeping only what the desk shows.
#[derive(Default)]
pub struct Reader {
    history: History,
    /// By the event that scheduled each.
    activities: BTreeMap<i64, Activity>,
    /// How many of the signals, and whether a request to cancel, had come when the workflow's code last began to run.
    given: (usize, bool),
    /// How many of the signals it had been given before that.
    answered: usize,
    has_just_run: bool,
}

impl Reader {
    pub fn read(&mut self, event: HistoryEvent) {
        self.note_reaction(event.event_type());
        let (at, history) = (time(event.event_time).unwrap_or_default(), &mut self.history);
        let some = |run: String| Some(run).filter(|run| !run.is_empty());
        let failed = |failure: Option<Failure>| End::Failed(failure.as_ref().map(failure_text).unwrap_or_default());
        let mut end = |scheduled: i64, end: End| {
            self.activities.entry(scheduled).and_modify(|activity| activity.end = Some((at, end)));
        };
        match event.attributes {
            Some(Attributes::WorkflowExecutionStartedEventAttributes(it)) => {
                let (input, is_plain) = payloads::arguments(&it.input.unwrap_or_default().payloads);
                (history.input, history.input_is_plain) = (Some(input), is_plain);
                history.previous_run = some(it.continued_execution_run_id);
            }
            Some(Attributes::ActivityTaskScheduledEventAttributes(it)) => {
                let kind = it.activity_type.unwrap_or_default().name;
                self.activities.insert(event.event_id, Activity { id: it.activity_id, kind, at, tries: 0, end: None });
            }
            Some(Attributes::ActivityTaskStartedEventAttributes(it)) => {
                self.activities
                    .entry(it.scheduled_event_id)
                    .and_modify(|activity| activity.tries = it.attempt.unsigned_abs());
            }
            Some(Attributes::ActivityTaskCompletedEventAttributes(it)) => {
                end(it.scheduled_event_id, if it.identity.ends_with(THROUGH_US) { End::ByHand } else { End::Done });
            }
            Some(Attributes::ActivityTaskFailedEventAttributes(it)) => end(it.scheduled_event_id, failed(it.failure)),
            Some(Attributes::ActivityTaskTimedOutEventAttributes(it)) => end(it.scheduled_event_id, failed(it.failure)),
            Some(Attributes::ActivityTaskCanceledEventAttributes(it)) => end(it.scheduled_event_id, End::Cancelled),
            Some(Attributes::WorkflowExecutionSignaledEventAttributes(it)) => {
                let body = it.input.unwrap_or_default().payloads.first().and_then(payloads::plain);
                history.signals.push(Signalled { name: it.signal_name, body, was_taken: false });
            }
            Some(Attributes::WorkflowExecutionCancelRequestedEventAttributes(_)) => history.cancel_taken = Some(false),
            Some(Attributes::WorkflowTaskFailedEventAttributes(it)) => {
                history.error = it.failure.as_ref().map(failure_text)
            }
            Some(Attributes::WorkflowTaskCompletedEventAttributes(_)) => history.error = None,
            Some(Attributes::WorkflowExecutionTerminatedEventAttributes(it)) => history.error = some(it.reason),
            Some(Attributes::WorkflowExecutionFailedEventAttributes(it)) => {
                (history.error, history.next_run) =
                    (it.failure.as_ref().map(failure_text), some(it.new_execution_run_id));
            }
            Some(Attributes::WorkflowExecutionTimedOutEventAttributes(it)) => {
                history.next_run = some(it.new_execution_run_id)
            }
            Some(Attributes::WorkflowExecutionCompletedEventAttributes(it)) => {
                history.next_run = some(it.new_execution_run_id)
            }
            Some(Attributes::WorkflowExecutionContinuedAsNewEventAttributes(it)) => {
                history.next_run = some(it.new_execution_run_id)
            }
            _ => {}
        }
    }

    /// What the workflow's code does follows the event that ends its task. Anything else there came from outside.
    fn note_reaction(&mut self, kind: EventType) {
        use EventType::*;
        let is_its_doing = matches!(
            kind,
            ActivityTaskScheduled
                | ActivityTaskCancelRequested
                | TimerStarted
                | TimerCanceled
                | MarkerRecorded
                | StartChildWorkflowExecutionInitiated
                | SignalExternalWorkflowExecutionInitiated
                | RequestCancelExternalWorkflowExecutionInitiated
                | UpsertWorkflowSearchAttributes
                | WorkflowPropertiesModified
                | NexusOperationScheduled
                | WorkflowExecutionCompleted
                | WorkflowExecutionFailed
                | WorkflowExecutionCanceled
                | WorkflowExecutionContinuedAsNew
        );
        let (history, (signals, was_cancelled)) = (&mut self.history, self.given);
        if self.has_just_run {
            history.signals[self.answered..signals].iter_mut().for_each(|signal| signal.was_taken = is_its_doing);
            history.cancel_taken = history.cancel_taken.map(|taken| taken || (was_cancelled && is_its_doing));
            self.answered = signals;
        }
        if kind == WorkflowTaskStarted {
            self.given = (history.signals.len(), history.cancel_taken.is_some());
        }
        self.has_just_run = kind == WorkflowTaskCompleted;
    }

    pub fn finish(self) -> History {
        History { activities: self.activities.into_values().collect(), ..self.history }
    }
}
