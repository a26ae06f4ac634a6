//! The plain answer: what is known to have happened to the customer, and no more than that.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::{Fact, Situation, StepState, Tally};
use crate::{
    flow::{Kind, OnRefusal, Op, Says, Undo},
    json::{Embedded, Json, Path, Pattern, Values},
    machine::{Call, Phase, Progress, Untold, Verdict, Workflow},
    privacy::Mask,
    status::Status,
    text::{HIDDEN, Text, clip, with_thousands},
    time::Time,
};

/// What the answer depends on beyond the workflow's own state.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    pub now: Time,
    pub private: &'a [Pattern],
    /// Signals that have come, and that their steps have not yet taken.
    pub signals: &'a [String],
}

/// Where a workflow stands, as far as a customer is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum Standing {
    InProgress,
    Delayed,
    /// It will not go ahead, and is not yet wholly undone.
    Undoing,
    Undone,
    Completed,
    /// People closed it, and may have done anything outside sagadesk.
    ClosedByHand,
    Unknown,
}

impl Workflow {
    pub(super) fn untold(&self) -> Option<Untold> {
        self.state.seen.as_ref()?.untold
    }

    /// Whether this step only stands for where a team's row is.
    pub(super) fn is_marker(&self, index: usize) -> bool {
        self.state.seen.as_ref().is_some_and(|seen| seen.marker.as_ref() == Some(&self.flow.steps[index].name))
    }

    /// Whether a team's table says nothing of this step.
    pub(super) fn is_untold(&self, index: usize) -> bool {
        self.untold().is_some() && self.state.calls.iter().all(|call| call.step != index)
    }

    pub(super) fn standing(&self) -> Standing {
        if self.state.seen.as_ref().is_some_and(|seen| seen.as_is.is_some() || seen.is_deleted)
            || matches!(self.untold(), Some(Untold::Undoing | Untold::Outcome))
        {
            return Standing::Unknown;
        }
        match (self.state.phase, self.status()) {
            (_, Status::Completed) => Standing::Completed,
            (_, Status::Compensated) => Standing::Undone,
            (_, Status::Resolved) => Standing::ClosedByHand,
            (Phase::Undoing, _) => Standing::Undoing,
            _ if self.is_cancelling() => Standing::Undoing,
            (_, Status::Running) => Standing::InProgress,
            _ => Standing::Delayed,
        }
    }

    pub(super) fn fact(&self, index: usize, around: &Surroundings, mask: &Mask) -> Fact {
        let step = &self.flow.steps[index];
        let mut state = self.effect_of(index, around);
        let hold = self.state.call(index, Op::Run).filter(|_| state == StepState::Held);
        let held_until = hold.and_then(|hold| self.held_until(hold));
        // A prepared transaction stays until it is ended.
        if step.kind == Kind::Hold && held_until.is_some_and(|until| until <= around.now) {
            state = StepState::Lapsed;
        }
        let is_partly = |tally: &Tally| state == StepState::Running || tally.done < tally.count;
        let is_standing = matches!(state, StepState::Running | StepState::Done | StepState::Held);
        let tally = self.fan(index).filter(|_| is_standing).map(Tally::of).filter(is_partly);
        let says = match state {
            _ if tally.is_some() => &step.says.partly,
            StepState::Waiting if step.says.waiting.is_some() => &step.says.waiting,
            // A call that is pending may have had its effect by now.
            StepState::Waiting if step.wait.is_none() => &step.says.unsure,
            StepState::Pending | StepState::Waiting => &step.says.pending,
            StepState::Held => &step.says.held,
            StepState::Done => &step.says.done,
            StepState::Undoing => &step.says.undoing,
            StepState::Undone => &step.says.undone,
            StepState::Cleared => &step.says.cleared,
            // `unsure` speaks of the try, not of its confirm.
            StepState::InDoubt if self.state.call(index, Op::Confirm).is_none() => &step.says.unsure,
            _ => &None,
        };
        let may_stand = matches!(
            state,
            StepState::Done
                | StepState::InDoubt
                | StepState::Held
                | StepState::Lapsed
                | StepState::Undoing
                | StepState::Running
        ) || (state == StepState::Waiting && step.wait.is_none());
        Fact {
            kind: step.kind,
            held_until,
            title: step.title(),
            state,
            says: says.as_ref().and_then(|text| self.filled(text, tally.as_ref().map(Json::of), mask)),
            outstanding: may_stand && step.has(&|step| step.confirm.is_some() || !matches!(step.undo, Undo::Needless)),
            tally,
        }
    }

    /// What is known of one step's effect at its service.
    fn effect_of(&self, index: usize, around: &Surroundings) -> StepState {
        let step = &self.flow.steps[index];
        let [run, confirm, undo] = [Op::Run, Op::Confirm, Op::Undo].map(|op| self.state.call(index, op));
        let is_unsure = |call: &Call| match step.fork {
            Some(_) => call.started_at.is_some() && !call.is_done(),
            None => call.in_doubt || (call.progress == Progress::InFlight && !call.is_polling),
        };
        let was_done = run.is_some_and(Call::is_done);
        let is_skipped = run.is_some_and(|run| run.progress == Progress::Skipped && run.started_at.is_none());
        let has_gaps = self.state.seen.as_ref().is_some_and(|seen| seen.has_gaps);

        let tally = self.fan(index).map(Tally::of);
        if tally.is_some_and(|tally| tally.count == 0) {
            return StepState::Skipped;
        }
        if undo.is_some_and(Call::is_done) {
            return if was_done { StepState::Undone } else { StepState::Cleared };
        }
        if !was_done && self.untold().is_some() {
            return StepState::InDoubt;
        }
        if was_done {
            return match (undo.is_some_and(is_unsure), confirm.is_some_and(is_unsure)) {
                (true, _) => StepState::Undoing,
                (_, true) => StepState::InDoubt,
                _ if self.is_held(index) => StepState::Held,
                _ => StepState::Done,
            };
        }
        match (run, &step.wait) {
            _ if is_skipped => StepState::Skipped,
            (Some(Call { progress: Progress::Forked, .. }), _) => StepState::Running,
            // Its signal may come yet, or have come in vain.
            (_, Some(_)) if self.has_no_use_for_signal(index) => StepState::Failed,
            (Some(Call { progress: Progress::Skipped, .. }), Some(_)) => StepState::Failed,
            (_, Some(wait)) if step.is_plain_wait() && around.signals.contains(&wait.signal) => StepState::Done,
            (Some(run), _) if run.waits_until().is_some() => StepState::Waiting,
            (None, _) if self.standing() == Standing::Unknown => StepState::InDoubt,
            (None, _) if has_gaps && self.state.phase != Phase::Forward => StepState::Cleared,
            (Some(run), _) if is_unsure(run) => StepState::InDoubt,
            (Some(run), _) if run.progress == Progress::GivenUp && run.tries > 0 => {
                if matches!(step.undo, Undo::Needless) { StepState::Failed } else { StepState::Pending }
            }
            _ => StepState::Pending,
        }
    }

    /// The flow's words for the refusal that holds the workflow up, or that itself turned it back. Those for a refusal
    /// that was waited out, such as "Waiting for stock", are past. So are any while an earlier try may have applied.
    pub(super) fn refusal(&self, words: impl Fn(&Says) -> &Option<Text>, mask: &Mask) -> Option<Text> {
        let call = self.state.calls.iter().rfind(|call| matches!(call.op, Op::Check | Op::Run))?;
        let failure = call.failure.as_ref().filter(|failure| failure.verdict == Verdict::Refused)?;
        let step = self.step(call);
        let turned_it_back = call.op == Op::Check || step.on_refusal == OnRefusal::Undo;
        let is_present = !call.is_done()
            && call.progress != Progress::Skipped
            && !call.in_doubt
            && (call.is_open() || turned_it_back);
        let text = words(&step.says).as_ref().filter(|_| is_present && self.status() != Status::Resolved)?;
        let reply = mask.text(&failure.text);
        self.filled(text, Embedded::find(&reply).map(|found| found.json), mask)
    }

    /// These sentences are copied to customers, so they hide private values from every role.
    fn filled(&self, text: &Text, reply: Option<Json>, mask: &Mask) -> Option<Text> {
        text.filled(|name| {
            let (name, is_amount) = name.strip_suffix(":,").map_or((name, false), |name| (name, true));
            let path: Path = name.parse().ok()?;
            let in_reply = reply.as_ref().and_then(|reply| reply.at(&path)?.scalar_text());
            let value = in_reply.or_else(|| self.payload.now().at(&path)?.scalar_text())?;
            let value = if mask.touches(&path) { HIDDEN.to_owned() } else { clip(&mask.text(&value), 200) };
            Some(if is_amount { with_thousands(&value) } else { value })
        })
    }
}

impl Situation {
    /// Where it stands, and the flow's sentences that a customer may be sent.
    pub fn for_customer(&self) -> (Standing, Vec<&Text>) {
        let standing = if self.is_out_of_date { Standing::Unknown } else { self.standing };
        if matches!(standing, Standing::ClosedByHand | Standing::Unknown) {
            return (standing, Vec::new());
        }
        let facts = self.facts.iter().filter_map(|fact| fact.says.as_ref());
        (standing, self.refusal_for_customer.iter().chain(facts).filter(|text| !text.contains(HIDDEN)).collect())
    }
}
