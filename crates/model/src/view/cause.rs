//! Why a workflow is held up, in a form that others held up for the same reason share.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    flow::Kind,
    machine::{Fault, Op, Stop, Verdict, Workflow},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Cause {
    pub flow: String,
    pub step: String,
    pub op: Op,
    #[serde(skip_serializing_if = "is_saga")]
    pub kind: Kind,
    pub service: String,
    /// Set when it is stuck for a reason other than a failing call.
    pub stop: Option<Stop>,
    pub refused: bool,
    pub status: Option<u16>,
    pub fault: Option<Fault>,
    /// The error with its ids and numbers taken out.
    pub error: String,
}

fn is_saga(kind: &Kind) -> bool {
    *kind == Kind::Saga
}

impl Cause {
    /// `None` while nothing is failing or stuck.
    pub fn of(workflow: &Workflow) -> Option<Self> {
        let Some(call) = workflow.current() else {
            let stop = workflow.state.stop.clone().filter(|stop| matches!(stop, Stop::Abandoned(_)))?;
            return Some(Self { flow: workflow.flow.name.clone(), stop: Some(stop), ..Self::default() });
        };
        let place = Self {
            flow: workflow.flow.name.clone(),
            step: workflow.step(call).name.clone(),
            op: call.op,
            kind: workflow.step(call).kind,
            service: workflow.service_of(call).unwrap_or_default().to_owned(),
            ..Self::default()
        };
        if let Some(service) = workflow.missing_service() {
            return Some(Self { stop: Some(Stop::NoService(service.to_owned())), ..place });
        }
        match (&workflow.state.stop, workflow.failure()) {
            (
                None
                | Some(
                    Stop::OutOfTime
                    | Stop::UndoRefused
                    | Stop::ConfirmRefused
                    | Stop::NoWayBack
                    | Stop::Paused
                    | Stop::RunnerStopped,
                ),
                Some(failure),
            ) => Some(Self {
                refused: failure.verdict == Verdict::Refused,
                status: failure.status,
                fault: failure.fault,
                error: Self::generalise(&crate::privacy::Mask::of(workflow).text(&failure.summary)),
                ..place
            }),
            (stop, _) => stop.clone().map(|stop| Self { stop: Some(stop), ..place }),
        }
    }

    /// Replaces each word that is an id, a number or an address with `#`.
    pub fn generalise(error: &str) -> String {
        let general = |word: &'_ str| -> String {
            let core = word.trim_matches(|c: char| !c.is_alphanumeric());
            if core.contains(|c: char| c.is_ascii_digit() || c == '@') {
                word.replace(core, "#")
            } else {
                word.to_owned()
            }
        };
        error.split_whitespace().map(general).collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::Cause;

    #[test]
    fn errors_that_differ_only_in_ids_are_one_cause() {
        assert_eq!(Cause::generalise("refund pay_5 for a@example.com failed: (502)"), "refund # for # failed: (#)");
    }
}
