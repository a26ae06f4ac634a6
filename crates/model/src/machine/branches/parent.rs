//! A parent's side: hearing from its branches, and telling them what to do.

use super::{Branch, Command, Fan, Mail, News, Post, Stage, Trouble};
use crate::{
    action::WhyNot,
    flow::Op,
    machine::{Call, Detail, EntryKind, Phase, Progress, Stop, Turn, Workflow},
    time::Time,
};

impl Workflow {
    /// The branches of this step, if it is a fork that has begun.
    pub fn fan(&self, step: usize) -> Option<&Fan> {
        self.state.call(step, Op::Run)?.fan.as_deref()
    }

    /// The branches that it is waiting for, if it is at a fork.
    pub fn current_fan(&self) -> Option<&Fan> {
        self.fan(self.current().filter(|call| call.progress == Progress::Forked)?.step)
    }

    /// What is most wrong in the branches that it is waiting for.
    pub fn trouble(&self) -> Option<&Trouble> {
        Some(self.current_fan()?.worst()?.0)
    }

    /// Whether it could be undone if this branch of it turned back, and any others that are still trying did too.
    pub fn has_way_back_without(&self, branch: &Branch) -> bool {
        let is_final = |call: &Call| match &call.fan {
            Some(fan) if call.step == branch.step() => {
                fan.finals.iter().any(|&number| number != branch.number && !fan.stages[number].is_going())
            }
            _ => call.op == Op::Confirm || self.rules_out_undoing(call),
        };
        !self.state.calls.iter().any(is_final)
    }

    /// Why a retry would do nothing for the branches that it is waiting for, if it would not.
    pub(in crate::machine) fn why_no_retry_of_branches(&self) -> Option<WhyNot> {
        let troubles = &self.current_fan()?.troubles;
        match self.state.stop {
            Some(Stop::NoWayBack) if !self.has_way_back() => Some(WhyNot::NoWayBack),
            None if !troubles.is_empty() && troubles.iter().all(|(it, _)| it.is_paused) => Some(WhyNot::BranchIsPaused),
            _ => None,
        }
    }

    /// Whether it may be sent mail.
    pub fn has_family(&self) -> bool {
        self.state.branch.is_some() || self.state.calls.iter().any(|call| call.fan.is_some())
    }
}

fn earliest(one: Option<Time>, other: Option<Time>) -> Option<Time> {
    one.into_iter().chain(other).min()
}

impl Turn<'_> {
    pub(super) fn run_of(&mut self, step: usize) -> Option<&mut Call> {
        self.workflow.state.calls.iter_mut().find(|call| (call.step, call.op) == (step, Op::Run))
    }

    pub(super) fn fan_mut(&mut self, step: usize) -> Option<&mut Fan> {
        self.run_of(step)?.fan.as_deref_mut()
    }

    fn tell(&mut self, step: usize, numbers: Vec<usize>, command: Command) {
        let parent = self.workflow.id;
        let post = |number| Post::Send { to: parent.of_branch(step, number), mail: Mail::Command(command.clone()) };
        self.posts.extend(numbers.into_iter().map(post));
    }

    fn those(&self, step: usize, passes: impl Fn(Stage) -> bool) -> Vec<usize> {
        self.workflow.fan(step).map(|fan| fan.numbers(passes).collect()).unwrap_or_default()
    }

    pub(super) fn hear(&mut self, step: usize, number: usize, mut news: News) {
        // The error may quote another item, which its branch does not have.
        news.trouble.iter_mut().for_each(|trouble| trouble.cause.forget_values(&self.workflow.payload));
        let (now, before) = (self.world.now, self.workflow.trouble().cloned());
        let goes_forward = self.workflow.state.phase == Phase::Forward;
        let Some(run) = self.run_of(step) else { return };
        let Some(fan) = run.fan.as_deref_mut().filter(|fan| number < fan.stages.len()) else { return };
        fan.note_trouble(number, news.trouble);
        let was_going = fan.stages[number].is_going();
        // News of its way forward may have crossed a command to undo or confirm.
        if was_going || !(news.stage.is_going() || news.stage == Stage::Done) {
            fan.stages[number] = news.stage;
        }
        if !news.stage.is_going() && !news.is_final {
            fan.finals.remove(&number);
        }
        if was_going && news.stage == Stage::Done {
            fan.partial += usize::from(news.is_partial);
            fan.has_holds |= news.has_holds;
            fan.lapses_at = earliest(fan.lapses_at, news.lapses_at);
            run.roll_back_at = earliest(run.roll_back_at, news.roll_back_at);
            run.paused_to = run.paused_to.or(run.roll_back_at.and(Some(now)));
        }
        let has_turned_back = was_going && matches!(news.stage, Stage::Undoing | Stage::Undone);
        // A person may compensate from inside a branch that was only being left out.
        let is_overtaken = !was_going && goes_forward && news.is_compensated && fan.failed.is_none();
        let has_failed = news.fails_parent && (has_turned_back || is_overtaken);
        if has_failed {
            fan.failed.get_or_insert(number);
        }
        // It may have stopped at a mark before it turned back, and it will not be told to undo.
        if has_turned_back && !fan.is_waiting {
            self.tell(step, vec![number], Command::Resume);
        }
        if has_turned_back || has_failed {
            let branch = self.workflow.flow.steps[step].fork.as_ref().map(|fork| fork.name_of(number));
            let kind = if news.fails_parent { EntryKind::BranchFailed } else { EntryKind::BranchLeftOut };
            self.record(kind, Detail { branch, ..Detail::default() });
        } else if self.records.is_empty() && self.workflow.trouble().is_some_and(|now| Some(now) != before.as_ref()) {
            // A person who has not seen the new trouble should look again before acting.
            self.workflow.state.revision += 1;
        }
        if let Some(branch) = self.workflow.state.branch.as_mut().filter(|_| news.is_compensated) {
            branch.is_compensated = true;
        }
    }

    /// Does what the branches of the current call allow. Returns whether that call has ended.
    pub(super) fn steer(&mut self) -> bool {
        let Some(call) = self.workflow.current().filter(|call| call.progress == Progress::Forked) else { return false };
        let (step, op, calls) = (call.step, call.op, self.workflow.state.calls.len());
        if op == Op::Undo {
            let going = self.those(step, Stage::is_going);
            self.fan_mut(step)
                .into_iter()
                .for_each(|fan| going.iter().for_each(|&it| fan.stages[it] = Stage::Stopping));
            self.tell(step, going, Command::Undo);
        }
        if !self.must_wait() {
            match op {
                Op::Undo => self.settle_branches(step, Stage::Undoing, Command::Undo, EntryKind::Undone),
                Op::Confirm => self.settle_branches(step, Stage::Confirming, Command::Confirm, EntryKind::Done),
                _ => self.run_branches(step),
            }
        }
        let has_moved_on = self.workflow.state.calls.len() > calls || self.call().progress != Progress::Forked;
        if !has_moved_on {
            self.hold_branches(step, op);
        }
        has_moved_on
    }

    fn must_wait(&self) -> bool {
        self.workflow.state.stop.is_some() || self.workflow.is_told_to_wait()
    }

    fn run_branches(&mut self, step: usize) {
        if self.workflow.fan(step).is_some_and(|fan| fan.failed.is_some()) {
            return self.turn_back();
        }
        let asking = self.those(step, |stage| stage == Stage::Asking);
        if !asking.is_empty() && self.workflow.may_pass_no_return() {
            if self.cancel_if_lapsing() {
                return;
            }
            if let Some(fan) = self.fan_mut(step) {
                fan.finals.extend(&asking);
                asking.iter().for_each(|&number| fan.stages[number] = Stage::Going);
            }
            self.tell(step, asking, Command::Proceed);
        }
        let at_once = self.workflow.flow.steps[step].fork.as_ref().map_or(1, |fork| fork.at_once());
        let numbers =
            self.fan_mut(step).map(|fan| fan.promote(Stage::Ahead, Stage::Going, at_once)).unwrap_or_default();
        if !numbers.is_empty() {
            self.posts.push(Post::Begin { step, numbers });
        }
        let busy = self.those(step, Stage::is_busy);
        self.count_waiting(step, !busy.is_empty() && busy == self.those(step, |stage| stage == Stage::Waiting));
        if busy.is_empty() {
            self.gather(step);
        }
    }

    /// Time in which every busy branch waits for a signal or an answer does not make the workflow late.
    fn count_waiting(&mut self, step: usize, is_waiting: bool) {
        let now = self.world.now;
        let Some(Call { fan: Some(fan), waited_ms, .. }) = self.run_of(step) else { return };
        if is_waiting {
            fan.waiting_since.get_or_insert(now);
        } else if let Some(since) = fan.waiting_since.take() {
            *waited_ms += (now - since).num_milliseconds();
        }
    }

    /// Has the branches that are done undone or confirmed, once every forward call in flight has settled.
    fn settle_branches(&mut self, step: usize, stage: Stage, command: Command, entry: EntryKind) {
        let at_once = self.workflow.flow.steps[step].fork.as_ref().map_or(1, |fork| fork.at_once());
        let Some(fan) = self.fan_mut(step) else { return };
        if fan.numbers(|stage| stage == Stage::Stopping).all(|number| fan.is_stuck(number)) {
            let told = fan.promote(Stage::Done, stage, at_once);
            self.tell(step, told, command);
        }
        if self.those(step, |stage| stage.is_busy() || stage == Stage::Done).is_empty() {
            self.record(entry, Detail::default());
            self.lift_halt(step);
            self.end_call(Progress::Done);
            self.go_on();
        }
    }

    /// Tells the busy branches to wait while this workflow does, and to resume afterwards.
    fn hold_branches(&mut self, step: usize, op: Op) {
        let (id, must_wait) = (self.workflow.id, self.must_wait());
        let is_halted = must_wait || op == Op::Undo;
        let Some(fan) = self.fan_mut(step).filter(|fan| (fan.is_waiting, fan.is_halted) != (must_wait, is_halted))
        else {
            return;
        };
        let was_waiting = std::mem::replace(&mut fan.is_waiting, must_wait);
        fan.is_halted = is_halted;
        self.posts.push(Post::Halt { id, is_halted });
        if was_waiting != must_wait {
            self.tell(step, self.those(step, Stage::is_busy), if must_wait { Command::Wait } else { Command::Resume });
        }
    }

    /// For a call whose branches are no longer busy. One of them may have set the mark.
    pub(super) fn lift_halt(&mut self, step: usize) {
        let id = self.workflow.id;
        if let Some(fan) = self.fan_mut(step).filter(|fan| fan.is_halted || fan.failed.is_some()) {
            (fan.is_halted, fan.is_waiting) = (false, false);
            self.posts.push(Post::Halt { id, is_halted: false });
        }
    }

    /// Passes a person's retry on to each branch that is failing or stuck.
    pub(in crate::machine) fn retry_branches(&mut self, actor: String, reason: String) {
        self.workflow.state.stop = None;
        let step = self.call().step;
        let troubles = self.workflow.fan(step).into_iter().flat_map(|fan| &fan.troubles);
        let numbers = troubles.flat_map(|(_, numbers)| numbers).copied().collect();
        self.tell(step, numbers, Command::Retry { actor, reason });
    }

    /// Goes on without the branches that have turned back, when it is too late to undo the others.
    pub(in crate::machine) fn overrule_branches(&mut self) {
        self.workflow.state.stop = None;
        let step = self.call().step;
        self.fan_mut(step).into_iter().for_each(|fan| fan.failed = None);
    }

    /// Gives every branch that is still open this last command, as the workflow ends.
    pub(in crate::machine) fn dismiss_branches(&mut self, command: Command) {
        for step in 0..self.workflow.flow.steps.len() {
            let Some(fan) = self.fan_mut(step) else { continue };
            (fan.troubles, fan.waiting_since) = Default::default();
            self.tell(step, self.those(step, |stage| stage.is_busy() || stage == Stage::Done), command.clone());
            self.lift_halt(step);
        }
    }
}
