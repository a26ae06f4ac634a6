//! Giving one message to its workflow. Doing so twice changes nothing more than doing it once.

use std::time::Duration;

use config::inbound::{Inbound, Purpose};
use coordinator::Start;
use model::{
    access::{Caller, Role},
    ids::WorkflowId,
    json::Json,
    problem::{Problem, ProblemKind},
};
use store::{Error, Result};

use crate::{Message, Receiver, verify};

/// What came of offering a message.
pub(crate) enum Offered {
    Taken,
    /// There is no such workflow or branch yet, or it has no secret yet to compare with.
    Early,
    /// Its secret is not its workflow's.
    Forged,
    /// It will never be taken, for this reason.
    Refused(String),
}

impl Receiver {
    /// An error is a passing one: the message must come again, or be offered again.
    pub(crate) async fn offer(&self, message: &mut Message<'_>, key: &str) -> Result<Offered> {
        let caller = Caller::new(Inbound::actor(message.name), Role::Service);
        let outcome = match &message.inbound.purpose {
            Purpose::Start => self.start(&caller, message, key).await,
            _ => match self.desk.search.find(&caller, &message.inbound.flow, key).await {
                Ok(id) => self.give(&caller, id, message).await,
                Err(Error::Problem(problem)) if problem.kind == ProblemKind::NotFound => Ok(Offered::Early),
                Err(error) => Err(error),
            },
        };
        match outcome {
            Err(Error::Problem(problem)) if problem.subject == desk::NO_BRANCH_YET => Ok(Offered::Early),
            Err(Error::Problem(problem)) if problem.kind.http_status() < 500 => Ok(Offered::Refused(problem.detail)),
            outcome => outcome,
        }
    }

    async fn start(&self, caller: &Caller, message: &Message<'_>, key: &str) -> Result<Offered> {
        let start = Start {
            flow: message.inbound.flow.clone(),
            key: key.to_owned(),
            payload: message.part()?,
            traceparent: None,
            tracestate: None,
            wait: Duration::ZERO,
        };
        self.starter.store_start(caller, start).await.map(|_| Offered::Taken)
    }

    async fn give(&self, caller: &Caller, id: WorkflowId, message: &mut Message<'_>) -> Result<Offered> {
        if !message.is_verified {
            let (workflow, pairs) = (self.workflows.load(id).await?.workflow, verify::pairs_of(message.inbound));
            match verify::is_same(pairs, &message.body, &workflow.payload.now()).filter(|_| !pairs.is_empty()) {
                Some(true) => message.mark_verified(),
                // The reply that had the secret may have been lost, so it stays for a person to see.
                None => return Ok(Offered::Early),
                Some(false) => return Ok(Offered::Forged),
            }
        }
        match &message.inbound.purpose {
            Purpose::Signal(signals) => {
                let name = signals.name_for(&message.body).unwrap_or_default();
                self.desk.actions.deliver_signal(caller, id, name, message.part()?, None).await?;
            }
            _ => drop(self.desk.actions.cancel(caller, id, Inbound::REASON).await?),
        }
        Ok(Offered::Taken)
    }
}

impl Message<'_> {
    /// Its secrets have served, and go no further. A null replaces no value that the call has saved.
    fn mark_verified(&mut self) {
        for (in_body, _) in verify::pairs_of(self.inbound).iter().filter(|(path, _)| *path != self.inbound.key) {
            self.body = self.body.with(in_body.segments(), Json::null());
        }
        self.is_verified = true;
    }

    /// What the workflow is given.
    fn part(&self) -> Result<Json, Problem> {
        let path = &self.inbound.body;
        self.body.at(path).ok_or_else(|| Problem::invalid(format!("It has nothing at {path}.")))
    }
}
