//! The declared services, and pausing one.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ServiceHealth {
    pub name: String,
    /// Workflows whose next call is to it.
    pub waiting: i64,
    /// Those of them whose last try failed.
    pub failing: i64,
    /// Workflows that are stuck because a call to it failed.
    pub stuck: i64,
    /// How its calls of the last five minutes ended.
    pub recent: CallCounts,
    pub pause: Option<ServicePause>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CallCounts {
    pub succeeded: i64,
    /// Answered with a status from 400 to 499.
    pub refused: i64,
    /// Answered with any other status, or not at all.
    pub failed: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ServicePause {
    pub service: String,
    pub since: DateTime<Utc>,
    pub actor: String,
    pub reason: String,
}

impl ServicePause {
    /// The actor of the pause that a node begins when it finds its database restored.
    pub const AFTER_RESTORE: &str = "(restore)";
}

/// Whether sagadesk as a whole is making calls and counting deadlines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CoordinatorState {
    /// Its `service` is `*`.
    pub pause: Option<ServicePause>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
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
pub enum ServiceAction {
    Pause,
    Resume,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceRequest {
    pub action: ServiceAction,
    pub reason: String,
}
