//! What calls, stops and causes are called.

use model::{
    flow::{Kind, Op},
    machine::{Cause, Failure, Pause, Stop},
    text::Text,
};

use crate::{Language, key};

impl Language {
    /// What a call is called. A run has its step's title. Any other call has its own title, or else what it does to its
    /// step, such as "Cancel: payment".
    pub fn op_title(self, kind: Kind, op: Op, step: &Text, title: Option<&Text>) -> String {
        match (op, title) {
            (Op::Run, _) => self.own(step),
            (_, Some(title)) => self.own(title),
            (_, None) => self.fill(&format!("{}-of", kind.key(op)), &[("step", &self.own(step))]),
        }
    }

    /// A short name for a failure, such as "StockShortage", "502" or "timed out".
    pub fn failure_name(self, failure: &Failure) -> String {
        match (failure.fault, failure.status, failure.gist()) {
            (Some(fault), ..) => self.say(&key("fault", fault), None),
            (_, Some(status), gist) if gist.is_empty() => status.to_string(),
            (.., gist) => gist,
        }
    }

    /// Why a workflow is stuck, in words.
    /// `step` is the step's title and `call` that of the call at which it stopped, which may be the step's undo.
    pub fn stop_title(self, stop: &Stop, step: &str, call: &str) -> String {
        let values = match stop {
            Stop::ServicePaused(service) if service == Pause::EVERYTHING => return self.say("stop-all-paused", None),
            Stop::ReplyLacks(paths) | Stop::Needs(paths) | Stop::UndoNeeds(paths) | Stop::PayloadFull(paths) => {
                paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
            }
            Stop::Missing(name)
            | Stop::NoSignal(name)
            | Stop::Abandoned(name)
            | Stop::NoService(name)
            | Stop::ServicePaused(name)
            | Stop::ContrarySignal(name)
            | Stop::UnusedSignal(name) => name.clone(),
            Stop::Condition(path) | Stop::NoList(path) => path.to_string(),
            _ => String::new(),
        };
        self.fill(&key("stop", stop), &[("step", step), ("call", call), ("values", &values)])
    }

    /// What is wrong, such as "“Reserve stock” refused".
    pub fn cause_title(self, cause: &Cause, step: Option<&Text>) -> String {
        let step = step.cloned().unwrap_or_else(|| cause.step.as_str().into());
        let (call, step) = (self.op_title(cause.kind, cause.op, &step, None), self.own(&step));
        match (&cause.stop, cause.op, cause.refused) {
            (Some(stop), ..) => self.stop_title(stop, &step, &call),
            (None, Op::Undo, true) => self.fill("cause-undo-refused", &[("step", &step)]),
            (None, Op::Undo, false) => self.fill("cause-undo-failing", &[("step", &step)]),
            (None, _, true) => self.fill("cause-refused", &[("step", &call)]),
            (None, _, false) => self.fill("cause-failing", &[("step", &call)]),
        }
    }

    /// The error behind a cause, such as "502 from payments".
    pub fn cause_detail(self, cause: &Cause) -> String {
        let answer = match (cause.fault, cause.status) {
            (Some(fault), _) => format!("{} · {}", cause.service, self.say(&key("fault", fault), None)),
            (_, Some(status)) => {
                self.fill("status-from", &[("status", &status.to_string()), ("service", &cause.service)])
            }
            _ => String::new(),
        };
        joined(&[&answer, &cause.error])
    }

    /// What a group of the queue is called, and what tells it from others of that name. Some groups have only an id.
    pub fn group_words(self, id: &str, cause: Option<&Cause>, step: Option<&Text>) -> (String, String) {
        let of_source =
            |title: &str, detail: &str, source: &str| (self.say(title, None), self.fill(detail, &[("source", source)]));
        match (cause, id.split_once('-')) {
            (Some(cause), _) => (self.cause_title(cause, step), joined(&[&cause.flow, &self.cause_detail(cause)])),
            (_, Some(("parked", source))) => of_source("outbox-parked", "outbox-of", source),
            (_, Some(("prepared", source))) => of_source("cause-prepared", "cause-prepared-in", source),
            _ if matches!(id, "escalated" | "cancelled" | "lapsed" | "unexplained") => {
                (self.say(&format!("cause-{id}"), None), String::new())
            }
            _ => (self.say("cause-slow", None), String::new()),
        }
    }

    /// A group's name and what tells it from others, on one line for a file or a notice.
    pub fn group_line(self, id: &str, cause: Option<&Cause>, step: Option<&Text>) -> String {
        let (title, detail) = self.group_words(id, cause, step);
        joined(&[&title, &detail])
    }
}

fn joined(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}
