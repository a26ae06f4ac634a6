//! Why a workflow is held up, in a form that others held up for the same reason share.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    flow::{Kind, Op},
    json::Json,
    machine::{Call, Failure, Fault, Payload, Stop, Verdict, Workflow},
};

// Why a workflow is held up, in a form that others held up for the same reason share.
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
    /// The error with its ids, numbers and names taken out, and every value of the payload.
    pub error: String,
}

fn is_saga(kind: &Kind) -> bool {
    *kind == Kind::Saga
}

impl Cause {
    /// Why this workflow is held up. `None` while nothing is failing or stuck.
    pub fn of(workflow: &Workflow) -> Option<Self> {
        let Some(call) = workflow.current() else {
            let stop = workflow.state.stop.clone().filter(|stop| matches!(stop, Stop::Abandoned(_)))?;
            return Some(Self { flow: workflow.flow.name.clone(), stop: Some(stop), ..Self::default() });
        };
        if let Some(trouble) = workflow.trouble().filter(|_| matches!(workflow.state.stop, None | Some(Stop::Paused))) {
            return Some(trouble.cause.clone());
        }
        let place = Self::at(workflow, call);
        if let Some(service) = workflow.missing_service() {
            return Some(Self {
                stop: Some(Stop::NoService(service.to_owned())),
                service: service.to_owned(),
                ..place
            });
        }
        if let (Some(Stop::Unclear), Some(failure)) = (&workflow.state.stop, &call.failure) {
            let error = failure.general_gist(&workflow.payload);
            return Some(Self { stop: Some(Stop::Unclear), status: failure.status, error, ..place });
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
            ) => Some(Self::of_failure(workflow, call, failure)),
            (stop, _) => stop.clone().map(|stop| Self { stop: Some(stop), ..place }),
        }
    }

    /// The place of a call, with nothing yet of what went wrong there.
    pub(crate) fn at(workflow: &Workflow, call: &Call) -> Self {
        Self {
            flow: workflow.flow.name.clone(),
            step: workflow.step(call).name.clone(),
            op: call.op,
            kind: workflow.step(call).kind,
            service: workflow.service_of(call).unwrap_or_default().to_owned(),
            ..Self::default()
        }
    }

    /// The cause that a call has through this failure.
    pub(crate) fn of_failure(workflow: &Workflow, call: &Call, failure: &Failure) -> Self {
        Self {
            refused: failure.verdict == Verdict::Refused,
            status: failure.status,
            fault: failure.fault,
            error: failure.general_gist(&workflow.payload),
            ..Self::at(workflow, call)
        }
    }

    /// Takes the payload's values out of a cause that was stored with them.
    pub fn forget_values(&mut self, payload: &Payload) {
        if self.error.contains(' ') {
            let values: Vec<String> = payload.history().flat_map(Json::texts).collect();
            self.error = super::error_text::without_values(&self.error, &values);
        }
    }

    /// The cause of a case that is late only because this service is paused.
    pub fn of_pause(service: &str) -> Self {
        Self { stop: Some(Stop::ServicePaused(service.to_owned())), ..Self::default() }
    }
}
