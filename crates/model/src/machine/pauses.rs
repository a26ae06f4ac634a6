//! While a service is paused, the time to fix a call to it does not run.

use super::{Progress, Workflow};
use crate::time::Time;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Pause {
    pub service: String,
    pub from: Time,
    pub until: Option<Time>,
}

impl Workflow {
    /// Puts the current call's deadline off by the paused time that it has not yet been given. `pauses` are in order.
    pub fn allow_for(&mut self, pauses: &[Pause], now: Time) {
        let Some((call, deadline)) = self.current().and_then(|call| Some((call, call.deadline?))) else { return };
        let mut counted_to = call.paused_to.unwrap_or_else(|| self.allowance(call).before(deadline));
        let mut later = deadline;
        for pause in pauses.iter().filter(|pause| Some(pause.service.as_str()) == self.service_of(call)) {
            let (from, until) = (pause.from.max(counted_to), pause.until.unwrap_or(now));
            if from < until && from < later {
                (later, counted_to) = (later + (until - from), until);
            }
        }
        if let Some(call) = self.state.calls.last_mut().filter(|_| later > deadline) {
            (call.deadline, call.paused_to) = (Some(later), Some(counted_to));
            if let Progress::Expiring(at) = &mut call.progress {
                *at = later;
            }
        }
    }
}
