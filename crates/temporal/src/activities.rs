//! The activities of our workflows: making a call, storing a report, and looking up pauses.

use std::sync::Arc;

use coordinator::Worker;
use sources::temporal::{Call, Look, Made, Outlook, Report};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use crate::payloads::Exact;

pub struct Activities(pub Worker);

#[activities]
impl Activities {
    #[activity(name = "call")]
    pub async fn call(
        self: Arc<Self>,
        context: ActivityContext,
        call: Exact<Call>,
    ) -> Result<Exact<Made>, ActivityError> {
        let gap = context.info().heartbeat_timeout.unwrap_or(self.0.config().lease.duration()) / 5;
        let beat = async {
            loop {
                tokio::time::sleep(gap).await;
                context.record_heartbeat(()).await?;
            }
        };
        tokio::select! {
            made = self.0.call(call.0) => Ok(Exact(made)),
            failed = beat => failed,
        }
    }

    #[activity(name = "look")]
    pub async fn look(
        self: Arc<Self>,
        _context: ActivityContext,
        look: Exact<Look>,
    ) -> Result<Exact<Outlook>, ActivityError> {
        Ok(Exact(self.0.look(look.0).await?))
    }

    #[activity(name = "record")]
    pub async fn record(
        self: Arc<Self>,
        _context: ActivityContext,
        report: Exact<Report>,
    ) -> Result<(), ActivityError> {
        Ok(self.0.record(&report.0).await?)
    }
}
