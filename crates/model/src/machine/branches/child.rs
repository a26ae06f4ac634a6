//! A branch's side: doing what its parent says, and telling it how things stand.

use serde::{Deserialize, Serialize};

use super::{Command, Mail, News, Post, Stage, Trouble};
use crate::{
    action::{Action, ActionRequest, WhyNot},
    flow::{Op, Route},
    ids::WorkflowId,
    json::Object,
    machine::{Call, Cause, Detail, EntryKind, Phase, Progress, Stop, Turn, Workflow, state::is_default},
    status::Status,
};

/// What makes a workflow a branch of another. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Branch {
    /// The whole workflow first, and the parent last.
    pub ancestors: Vec<WorkflowId>,
    /// The way from the flow of the whole workflow to this branch's steps.
    pub route: Route,
    pub number: usize,
    pub name: String,
    /// The paths in its payload that its parent keeps, each with the name to keep it under.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) leaves: crate::flow::Save,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_optional: bool,
    /// A step with no undo came before its fork.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_past_return: bool,
    /// It is in a fork that is marked `approval`.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_marked: bool,
    /// What it leaves reaches a step that is marked.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_guarded: bool,
    /// Undoing the whole workflow would undo a step that is marked.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_undo_marked: bool,
    /// It is done, and waits to be confirmed or undone.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_resting: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_compensated: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) is_told_to_wait: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) may_proceed: bool,
    /// What its parent has last been sent, without the words of an error.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) told: News,
}

impl Branch {
    /// The workflow that it is a branch of.
    pub fn parent(&self) -> Option<WorkflowId> {
        self.ancestors.last().copied()
    }

    /// The index of its step in its parent's flow.
    pub fn step(&self) -> usize {
        self.route.last().map_or(0, |(step, _)| *step)
    }
}

impl Workflow {
    fn is(&self, holds: impl Fn(&Branch) -> bool) -> bool {
        self.state.branch.as_deref().is_some_and(holds)
    }

    /// The whole workflow that this is a branch of, or else this one.
    pub fn root(&self) -> WorkflowId {
        self.state.branch.iter().flat_map(|branch| &branch.ancestors).next().copied().unwrap_or(self.id)
    }

    /// The way from the flow of the whole workflow to this one's steps.
    pub fn route(&self) -> &[(usize, usize)] {
        self.state.branch.as_ref().map_or(&[], |branch| &branch.route)
    }

    /// The workflows whose [mark](Post::Halt) must be looked for before this one's next call.
    pub fn halted_by(&self) -> &[WorkflowId] {
        let is_going = self.state.phase == Phase::Forward && !self.state.is_cancelled && !self.is_resting();
        self.state.branch.as_ref().filter(|_| is_going).map_or(&[], |branch| &branch.ancestors)
    }

    /// Whether it is a branch that is done, and waits to be confirmed or undone.
    pub fn is_resting(&self) -> bool {
        self.is(|branch| branch.is_resting) && self.state.phase == Phase::Forward
    }

    /// Whether it is a branch that makes no call for now, because the whole workflow is paused, stuck or turning back.
    pub fn is_told_to_wait(&self) -> bool {
        self.is(|branch| branch.is_told_to_wait)
    }

    /// Whether it is an optional branch that could now be undone and left out.
    pub fn may_be_left_out(&self) -> bool {
        let is_going = self.state.phase == Phase::Forward && !self.is_resting() && !self.state.is_cancelled;
        self.is(|branch| branch.is_optional) && is_going && self.point_of_no_return().is_none()
    }

    /// Whether it can still be undone. A branch that the workflow needs cannot, once the workflow cannot.
    pub fn has_way_back(&self) -> bool {
        self.point_of_no_return().is_none() && !self.is(|branch| branch.is_past_return && !branch.is_optional)
    }

    pub(super) fn may_pass_no_return(&self) -> bool {
        !self.is(|branch| !branch.may_proceed)
    }

    /// Whether it is a branch whose next call has no undo, and which must first have leave from the whole workflow.
    /// A cancellation is then either too late or in time, and never both.
    pub(in crate::machine) fn is_asking(&self) -> bool {
        let is_final = |call: &Call| match self.current_fan() {
            Some(fan) => fan.stages.contains(&Stage::Asking),
            None => call.is_open() && self.step(call).is_irreversible(),
        };
        let call = || self.current().filter(|call| call.op == Op::Run && self.state.stop.is_none());
        !self.may_pass_no_return() && call().is_some_and(is_final)
    }

    fn stage(&self) -> Stage {
        let is_waiting =
            self.waits_until().is_some() || self.current_fan().is_some_and(|it| it.waiting_since.is_some());
        match self.state.phase {
            Phase::Ended(Status::Completed) => Stage::Completed,
            Phase::Ended(_) => Stage::Undone,
            Phase::Undoing => Stage::Undoing,
            Phase::Confirming => Stage::Confirming,
            Phase::Forward if self.is_resting() => Stage::Done,
            Phase::Forward if self.is_asking() => Stage::Asking,
            Phase::Forward if is_waiting => Stage::Waiting,
            Phase::Forward => Stage::Going,
        }
    }

    fn news(&self, branch: &Branch) -> News {
        let stage = self.stage();
        let is_paused = self.is_paused() || self.why_no_retry_of_branches() == Some(WhyNot::BranchIsPaused);
        let trouble =
            Cause::of(self).map(|cause| Trouble { is_stuck: self.status() == Status::Stuck, is_paused, cause });
        let has_failed = matches!(stage, Stage::Undoing | Stage::Undone) && !self.state.is_cancelled;
        let news = News {
            stage,
            trouble,
            fails_parent: has_failed && (!branch.is_optional || branch.is_compensated),
            is_compensated: branch.is_compensated,
            is_final: !stage.is_going() && self.point_of_no_return().is_some(),
            ..News::default()
        };
        if stage != Stage::Done {
            return news;
        }
        let is_partial = |call: &Call| match &call.fan {
            Some(fan) => fan.partial > 0 || fan.stages.contains(&Stage::Undone),
            None => call.progress == Progress::Skipped && call.started_at.is_some(),
        };
        let cutoffs = || self.holds().map(|hold| self.cutoffs(hold));
        News {
            is_partial: self.state.calls.iter().any(is_partial),
            has_holds: self.holds().next().is_some(),
            lapses_at: cutoffs().filter_map(|(lapses_at, _)| lapses_at).min(),
            roll_back_at: cutoffs().filter_map(|(_, roll_back_at)| roll_back_at).min(),
            ..news
        }
    }
}

impl Turn<'_> {
    fn change_branch(&mut self, change: impl FnOnce(&mut Branch)) {
        self.workflow.state.branch.as_deref_mut().map(change);
    }

    pub(super) fn obey(&mut self, command: Command) {
        match command {
            Command::Wait => self.change_branch(|branch| branch.is_told_to_wait = true),
            Command::Resume => self.resume(),
            Command::Proceed => self.change_branch(|branch| branch.may_proceed = true),
            Command::Undo => {
                self.change_branch(|branch| branch.is_told_to_wait = false);
                self.workflow.state.is_cancelled |= self.workflow.state.phase == Phase::Forward;
            }
            Command::Confirm if self.workflow.is_resting() => {
                self.change_branch(|branch| branch.is_told_to_wait = false);
                self.workflow.state.phase = Phase::Confirming;
                self.workflow.state.stop = None;
                self.go_on();
            }
            Command::Confirm => {}
            Command::Retry { actor, reason } => self.retry_if_it_can(actor, reason),
            Command::Close { actor, reason } => {
                let detail = Detail { reason: Some(reason.clone()), ..Detail::default() };
                self.record(EntryKind::Resolve, detail).entry.actor = Some(actor.clone());
                self.close(actor, reason);
            }
        }
    }

    /// A call that was failing gets its whole time anew, as after a pause of its own.
    fn resume(&mut self) {
        self.change_branch(|branch| branch.is_told_to_wait = false);
        let call = self.call().clone();
        if call.deadline.is_some() && matches!(call.progress, Progress::Due(_)) {
            self.call().deadline = Some(self.workflow.allowance(&call).after(self.world.now));
        }
    }

    /// A branch that a person has paused, or that needs more than a plain retry, stays as it is.
    fn retry_if_it_can(&mut self, actor: String, reason: String) {
        if self.workflow.is_paused() || self.workflow.state.stop == Some(Stop::KeysForgotten) {
            return;
        }
        let request = ActionRequest::new(Action::Retry, &reason, self.workflow.state.revision);
        let before = (self.workflow.clone(), self.records.len(), self.emits.len(), self.posts.len());
        if self.act(actor, request, None).is_err() {
            self.workflow = before.0;
            self.records.truncate(before.1);
            self.emits.truncate(before.2);
            self.posts.truncate(before.3);
        }
    }

    /// Stops a branch that has been through its steps, and leaves what its parent keeps of it.
    pub(in crate::machine) fn rest(&mut self) {
        self.change_branch(|branch| branch.is_resting = true);
        let Workflow { state, payload, flow, .. } = &self.workflow;
        // A step that was skipped has saved nothing, and the field of that name is then the parent's own.
        let is_saved = |name: &str| {
            flow.steps.iter().any(|it| it.saved_names(Op::Check).chain(it.saved_names(Op::Run)).any(|it| it == name))
        };
        let is_set = |name: &str| (0..payload.edits().len()).any(|edit| payload.names_in(edit).any(|it| it == name));
        let leaves = state.branch.iter().flat_map(|branch| &branch.leaves);
        let own = leaves.filter(|(_, path)| path.root().is_none_or(|name| !is_saved(name) || is_set(name)));
        let result: Object = own
            .filter_map(|(name, path)| Some((name.as_str(), crate::json::Values::at(&payload.now(), path)?)))
            .collect();
        self.posts.extend((!result.is_empty()).then(|| Post::Leave(result.into())));
    }

    pub(super) fn tell_parent(&mut self) {
        let Some(branch) = self.workflow.state.branch.as_deref() else { return };
        let (Some(parent), news) = (branch.parent(), self.workflow.news(branch)) else { return };
        // Temporal takes past decisions again, so whether news is sent must not depend on how errors are worded.
        let mut outline = news.clone();
        outline.trouble.iter_mut().for_each(|trouble| trouble.cause.error.clear());
        if outline == branch.told || self.workflow.status() == Status::Resolved {
            return;
        }
        if news.fails_parent && !branch.told.fails_parent {
            self.posts.push(Post::Halt { id: parent, is_halted: true });
        }
        self.posts
            .push(Post::Send { to: parent, mail: Mail::News { step: branch.step(), number: branch.number, news } });
        self.change_branch(|branch| branch.told = outline);
    }
}
