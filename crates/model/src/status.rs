//! Where a workflow stands.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// Going forward.
    Running,
    /// A step keeps failing, and is retried until its time to fix runs out.
    Blocked,
    /// Undoing finished steps, last first.
    Compensating,
    /// Nothing more will happen until a person acts.
    Stuck,
    Completed,
    Compensated,
    /// Closed by a person as it stood.
    Resolved,
    /// Its table says something that the mapping does not know.
    Unknown,
}

impl Status {
    /// Whether the workflow is over: completed, compensated or resolved.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Compensated | Self::Resolved)
    }

    /// Whether a caller who waits for the outcome should be answered now.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Running | Self::Compensating)
    }
}
