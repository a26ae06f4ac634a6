//! Sends what people ask of a workflow to whatever runs it. The crates that can reach each [`Runner`] implement [`Run`],
//! so the desk depends on none of them.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::future::{join, join_all};
use model::{
    access::Caller,
    action::{Action, ActionRequest, WhyNot},
    json::Change,
    limits,
    machine::Cancellation,
    text::storable,
};

use crate::{Result, Runner, Stored};

/// How long an action waits for the call in flight.
pub const ACTION_TIMEOUT: Duration = Duration::from_secs(60);
const REFRESH_TIMEOUT: Duration = Duration::from_secs(2);
/// A search waits no longer than this for a source.
pub const LOOK_UP_TIMEOUT: Duration = Duration::from_secs(1);

/// An action, who takes it, and the second person who has approved it.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub caller: &'a Caller,
    pub request: &'a ActionRequest,
    pub approver: Option<&'a Caller>,
}

/// What came of an [`Instruction`].
pub enum Acted {
    /// Our state machine took it, and left the workflow so.
    Decided(Box<Stored>),
    /// A team's system took it, and what that did has been recorded.
    Observed,
    /// Nothing was changed, since this request, with these changes to the payload, needs a second person.
    NeedsApproval(ActionRequest, Vec<Change>),
    /// Nothing was changed, since the workflow had moved or a call was in flight.
    TryAgain,
}

/// The way to one kind of runner.
#[async_trait]
pub trait Run: Send + Sync {
    /// Carries an action out.
    async fn act(self: Arc<Self>, stored: &Stored, instruction: Instruction<'_>) -> Result<Acted>;

    /// Stores a cancellation. Returns false if the workflow had moved since it was read.
    async fn cancel(self: Arc<Self>, _: Stored, _: Cancellation) -> Result<bool> {
        Err(WhyNot::NotOffered.refusal_of(Action::Compensate).into())
    }

    /// Passes on the signal of this name, for a runner that does not read the inbox.
    async fn signal(&self, _: &Stored, _name: &str) -> Result<()> {
        Ok(())
    }

    /// Brings what is stored of an open workflow up to date.
    async fn refresh(&self, _: &Stored) -> Result<()> {
        Ok(())
    }

    /// Records any workflow that has this key. A source that does not answer is left out; its own health says so.
    async fn look_up(&self, _key: &str) {}
}

/// The way to each [`Runner`].
pub struct Runners {
    pub coordinator: Arc<dyn Run>,
    pub hosted: Arc<dyn Run>,
    pub tables: Arc<dyn Run>,
    pub executions: Arc<dyn Run>,
    pub choreographies: Arc<dyn Run>,
}

impl Runners {
    /// The way to the runner of this workflow.
    pub fn of(&self, stored: &Stored) -> Arc<dyn Run> {
        Arc::clone(match stored.runner {
            Runner::Coordinator => &self.coordinator,
            Runner::Hosted => &self.hosted,
            Runner::Table { .. } => &self.tables,
            Runner::Execution { .. } => &self.executions,
            Runner::Choreography => &self.choreographies,
        })
    }

    /// Brings what is stored of a workflow up to date. Returns whether it now is.
    pub async fn refresh(&self, stored: &Stored) -> bool {
        stored.workflow.status().has_ended()
            || matches!(tokio::time::timeout(REFRESH_TIMEOUT, self.of(stored).refresh(stored)).await, Ok(Ok(())))
    }

    /// Asks the sources for a workflow with the typed id, since ended rows and executions are not all copied.
    pub async fn look_up(&self, typed: &str) {
        let typed = storable(typed.trim());
        let bare = typed.trim_start_matches('#').trim();
        let mut keys = BTreeSet::from([typed.clone(), bare.to_owned(), bare.to_lowercase(), bare.to_uppercase()]);
        keys.retain(|key| (1..=limits::KEY_BYTES).contains(&key.len()));
        // One spelling at a time, since one that cannot be an id would fail the others with it.
        let looks: Vec<_> =
            keys.iter().map(|key| join(self.tables.look_up(key), self.executions.look_up(key))).collect();
        let _ = tokio::time::timeout(LOOK_UP_TIMEOUT, join_all(looks)).await;
    }
}
