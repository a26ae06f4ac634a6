//! Identifiers.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

/// A UUID of version 7, so ids sort by the time their workflows started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct WorkflowId(pub Uuid);

impl WorkflowId {
    /// The id of one of this workflow's branches. It begins with 16 zero bits, so every branch sorts before every other
    /// workflow, and lists leave them out at no cost. The next 32 keep one order's branches together.
    pub fn of_branch(self, step: usize, number: usize) -> Self {
        let own = self.0.as_bytes();
        let mut bytes = Uuid::new_v5(&self.0, format!("{step}/{number}").as_bytes()).into_bytes();
        bytes[..2].fill(0);
        bytes[2..6].copy_from_slice(if own[..2] == [0, 0] { &own[2..6] } else { &own[..4] });
        Self(Uuid::from_bytes(bytes))
    }

    /// The least and the greatest id that a branch of this workflow can have.
    pub fn range_of_branches(self) -> (Uuid, Uuid) {
        let least = self.of_branch(0, 0).0.as_u128() >> 80 << 80;
        (Uuid::from_u128(least), Uuid::from_u128(least + (1 << 80) - 1))
    }
}

impl fmt::Display for WorkflowId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for WorkflowId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// Greater than the id of any branch, and less than that of any other workflow.
pub const AFTER_BRANCHES: Uuid = Uuid::from_u128(1 << 112);

/// The source of the workflows that run on sagadesk's own coordinator.
pub const OWN_SOURCE: &str = "sagadesk";

/// The source of the workflows that are assembled from events.
pub const EVENTS_SOURCE: &str = "events";
