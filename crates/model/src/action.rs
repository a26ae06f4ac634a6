//! What a person does to a workflow.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::{
    json::Json,
    limits,
    problem::{Problem, ProblemKind},
    text::storable,
};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Retry,
    Pause,
    Compensate,
    MarkDone,
    Resolve,
    /// To another version of the flow that has the same steps.
    Move,
    /// Goes on without an optional step.
    Skip,
}

impl Action {
    /// Those that people expect of any workflow, and are told why when they do not apply. `skip` is only for a few steps.
    pub const ALWAYS_OFFERED: [Self; 6] =
        [Self::Retry, Self::Pause, Self::Compensate, Self::MarkDone, Self::Resolve, Self::Move];
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionRequest {
    pub action: Action,
    pub reason: String,
    /// The revision of the workflow that the person was looking at.
    pub revision: u32,
    /// A JSON merge patch: the fix for `retry`, or the values that the step would have saved for `mark_done`.
    #[serde(default)]
    pub patch: Option<Json>,
    /// The person has checked that the call in doubt had no effect. The workflow must be stuck.
    #[serde(default)]
    pub not_applied: bool,
    /// For `retry`: the person has checked, and the call may go out though its service may have forgotten the key.
    #[serde(default)]
    pub past_keys: bool,
    /// For `move`: the version to move to. The current one by default.
    #[serde(default)]
    pub version: Option<i32>,
}

impl ActionRequest {
    /// A request for the action, with no patch and no statement such as `not_applied`.
    pub fn new(action: Action, reason: impl Into<String>, revision: u32) -> Self {
        Self {
            action,
            reason: reason.into(),
            revision,
            patch: None,
            not_applied: false,
            past_keys: false,
            version: None,
        }
    }

    /// Whether it only stops the workflow, which is safe whatever has happened since its author looked.
    pub fn is_plain_pause(&self) -> bool {
        self.action == Action::Pause && !self.not_applied
    }

    /// The patch, once checked against the payload's limits and the action. An empty patch counts as none.
    pub fn checked_patch(&self) -> Result<Option<&Json>, Problem> {
        let patch = self.patch.as_ref().filter(|patch| patch.object().is_none_or(|members| !members.is_empty()));
        patch.map(|patch| patch.check_as_payload("The patch")).transpose()?;
        if patch.is_some() && !matches!(self.action, Action::Retry | Action::MarkDone) {
            return Err(Problem::invalid(format!("The action {} takes no patch. Leave it out.", self.action)));
        }
        Ok(patch)
    }
}

/// Why an action does not apply to a workflow now.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray, thiserror::Error,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum WhyNot {
    #[error("the workflow has ended")]
    Ended,
    #[error("no call is failing")]
    NothingFailing,
    #[error("the workflow is not stuck; pause it first")]
    NotStuck,
    #[error("it is already being undone")]
    AlreadyUndoing,
    #[error("a step with no undo is done")]
    NoWayBack,
    #[error(
        "a step with no undo may have been applied; pause, check with its service, and state `not_applied` if it was not"
    )]
    MaybeNoWayBack,
    #[error("its current call is not the check or the run of an optional step, and it is no optional branch")]
    NotOptional,
    #[error("the fix would change whether a step runs that is past")]
    StepIsPast,
    #[error("its branches are at work, so act on the branch")]
    InBranch,
    #[error("this is a branch, so do that to the whole workflow")]
    WholeWorkflow,
    #[error("the branch is done, and waits for the rest of the workflow")]
    BranchIsDone,
    #[error("a person has paused the branch that holds it up, so retry that branch")]
    BranchIsPaused,
    #[error("confirming has begun")]
    Confirming,
    #[error("the flow has no other version to move to with the same steps")]
    NoOtherVersion,
    #[error("the step was done by hand, so it must be undone or confirmed by hand and marked done")]
    ByHand,
    #[error("a person has paused it, so only an action on it alone lets it go on")]
    Paused,
    #[error("an action on it is waiting for approval")]
    AwaitsApproval,
    #[error("its source is only watched")]
    OnlyWatched,
    #[error("its table does not say whether the row was going forward or being undone")]
    DirectionUnknown,
    #[error("its source has no such action")]
    NotOffered,
    #[error("the team's runner may be working on the row, so only a stuck one is acted on")]
    RunnerHasIt,
    #[error("the mapping does not know the row's phase or step")]
    Unmapped,
    #[error("it is still running on Temporal, and closing it there would skip its compensations")]
    StillRunning,
    #[error("its run on Temporal has closed")]
    RunClosed,
    #[error("the configuration does not say which activities are compensations, and cancelling could abandon one")]
    UndosUnknown,
    #[error("Temporal is not retrying any activity of it")]
    NoActivity,
    #[error("this Temporal server cannot pause or reset an activity")]
    ServerCannot,
    #[error("the activity's time limit on Temporal has passed, so it would time out at once")]
    PastTimeLimit,
    #[error("the configuration names no `fix_signal` for it")]
    NoFixSignal,
    #[error("its input is not one readable JSON object")]
    Unreadable,
}

impl WhyNot {
    /// The problem that refuses `action` for this reason.
    pub fn refusal_of(self, action: Action) -> Problem {
        Problem::new(ProblemKind::NotApplicable, format!("Cannot {action}: {self}.")).about(<&str>::from(self))
    }
}

/// A reason or reference as it is stored: trimmed, not empty and not over the limit.
pub fn checked_reason(reason: &str) -> Result<String, Problem> {
    checked("The reason", "Say why, for those who read it later.", reason)
}

/// A note as it is stored: trimmed, not empty and not over the limit.
pub fn checked_note(note: &str) -> Result<String, Problem> {
    checked("The note", "Write what others should know.", note)
}

fn checked(what: &str, advice: &str, text: &str) -> Result<String, Problem> {
    let text = text.trim();
    if text.is_empty() {
        return Err(Problem::new(ProblemKind::ReasonNeeded, format!("{what} is empty. {advice}")));
    }
    if text.chars().count() > limits::REASON_CHARS {
        return Err(Problem::too_large(what, &format!("{} characters", limits::REASON_CHARS)));
    }
    Ok(storable(&text.replace("\r\n", "\n")))
}
