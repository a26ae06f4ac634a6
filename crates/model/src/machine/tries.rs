//! When a call is tried, under which key, and when trying stops.

use std::time::Duration;

use super::{Call, Progress, Rules, Stop, Turn, Workflow};
use crate::{
    flow::{OnDeadline, Op},
    machine::{Detail, EntryKind},
    time::{Span, Time},
};

impl Workflow {
    /// How long the call may keep failing.
    pub(super) fn allowance(&self, call: &Call) -> Span {
        match call.op {
            Op::Check | Op::Run => self.step(call).fix_within,
            Op::Confirm | Op::Undo => self.step(call).undo_within,
        }
    }

    /// What would happen now if the call ran out of time, unless its step is optional.
    pub fn on_deadline(&self, call: &Call) -> OnDeadline {
        let can_undo = matches!(call.op, Op::Check | Op::Run) && !self.step(call).optional && self.has_way_back();
        if can_undo { self.step(call).on_deadline } else { OnDeadline::Stuck }
    }

    /// Doubles with each failure, then loses up to half so that workflows that failed together spread out.
    fn back_off(&self, call: &Call) -> Duration {
        let noise = uuid::Uuid::new_v5(&self.id.0, &call.tries.to_be_bytes()).as_bytes()[0];
        self.step(call).retry.wait_after(call.streak).mul_f64(0.5 + f64::from(noise) / 510.0)
    }
}

impl Turn<'_> {
    pub(super) fn try_call(&mut self) {
        let now = self.world.now;
        if self.workflow.due().is_none_or(|due| due.at > now) {
            return;
        }
        if self.cancel_if_lapsing() {
            return;
        }
        let mut call = self.call().clone();
        if matches!(call.progress, Progress::Expiring(_) | Progress::Waiting(_)) {
            return self.run_out_of_time();
        }
        if call.is_polling {
            return self.send_poll();
        }
        if self.may_be_forgotten(&call) {
            return self.stop(Stop::KeysForgotten);
        }
        if call.key_spent {
            (call.key, call.key_spent, call.key_since) = (call.key + 1, false, Some(now));
            call.own_edits.clear();
        }
        let flow = self.workflow.flow.clone();
        let message = flow.steps[call.step].call(call.op).filter(|spec| spec.endpoint().is_none());
        let request = match self.workflow.request(&call) {
            Ok(request) => Some(request),
            Err(_) if message.is_some() => None,
            Err(missing) => return self.stop(Stop::Needs(missing)),
        };
        let lacking = self.workflow.lacking_for_undo(&call, self.world.rules);
        if !lacking.is_empty() {
            return self.stop(Stop::UndoNeeds(lacking));
        }
        if let Some((since, deadline)) = call.unserved_since.take().zip(call.deadline) {
            call.deadline = Some(deadline + (now - since));
        }
        if let Some(spec) = message {
            return self.emit_call(call, spec);
        }
        self.request = request;
        call.started_at.get_or_insert(now);
        *self.call() = Call { progress: Progress::InFlight, tries: call.tries + 1, ..call };
    }

    /// Whether the call is only safe under a key that its service may no longer know. A call in doubt rests on its
    /// own key. An undo rests on the forward key if only that can tell whether there is anything to undo, or what.
    pub(super) fn may_be_forgotten(&self, call: &Call) -> bool {
        let forward = self.workflow.forward_of(call);
        let relied_on = match self.world.rules {
            Rules::V1 => forward.or((call.in_doubt && call.op == Op::Run).then_some(call)),
            Rules::V2 => {
                let carries_nothing = || self.workflow.spec(call).is_some_and(|spec| spec.sends().is_empty());
                let is_unheard = |forward: &Call| forward.in_doubt && forward.pending.is_none();
                let forward = forward.filter(|it| call.op == Op::Undo && (is_unheard(it) || carries_nothing()));
                forward.or((call.in_doubt && call.op != Op::Check).then_some(call))
            }
        };
        let keys_last = (self.world.keys_last)(self.workflow.service_of(call).unwrap_or_default());
        let since = call.confirmed_at.max(relied_on.and_then(Call::key_first_sent));
        relied_on.is_some() && since.is_some_and(|since| keys_last.after(since) < self.world.now)
    }

    pub(super) fn miss_service(&mut self) {
        let now = self.world.now;
        if self.workflow.due().is_some_and(|due| !due.service.is_empty()) {
            self.call().unserved_since.get_or_insert(now);
        }
    }

    pub(super) fn adopt_orphan(&mut self) {
        if self.workflow.is_calling() {
            let now = self.world.now;
            self.call().progress = Progress::Due(now);
            if !self.call().is_polling {
                self.call().in_doubt = true;
                self.plan_look_up();
            }
        }
    }

    /// After a failure. The last try falls on the deadline, so that a fix made just in time counts.
    pub(super) fn schedule_retry(&mut self, retry_after: Option<Duration>) {
        let now = self.world.now;
        let mut call = self.call().clone();
        call.streak += 1;
        let deadline: Time = *call.deadline.get_or_insert(self.workflow.allowance(&call).after(now));
        let earliest = Span::from(retry_after.unwrap_or_default()).after(now);
        let backed_off = Span::from(self.workflow.back_off(&call)).after(now);
        call.progress = match earliest > deadline {
            true => Progress::Expiring(deadline),
            false => Progress::Due(backed_off.clamp(earliest, deadline)),
        };
        call.not_before = Some(earliest).filter(|_| earliest > deadline && self.world.rules >= Rules::V2);
        *self.call() = call;
        if now >= deadline {
            self.run_out_of_time();
        }
    }

    fn run_out_of_time(&mut self) {
        if self.workflow.may_go_without_step() {
            return self.go_without_step();
        } else if self.workflow.may_be_left_out() && self.call().op != Op::Undo {
            return self.turn_back();
        }
        let call = self.call().clone();
        let step = self.workflow.step(&call);
        let wants_undo = matches!(call.op, Op::Check | Op::Run) && step.on_deadline == OnDeadline::Undo;
        let (stop, entry) = match &step.wait {
            Some(wait) => (Stop::NoSignal(wait.signal.clone()), EntryKind::NoSignal),
            None if call.is_pending() => (Stop::NoAnswer, EntryKind::NoAnswer),
            None if wants_undo => return self.turn_back(),
            None => return self.stop(Stop::OutOfTime),
        };
        if self.workflow.on_deadline(&call) == OnDeadline::Stuck {
            return self.stop(stop);
        }
        self.record(entry, Detail::default());
        self.turn_back();
    }
}
