//! A sink, as Settings shows it.

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// A configured sink, and how its last test went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SinkState {
    pub name: String,
    /// Such as `Slack`.
    pub kind: String,
    pub tested_at: Option<Time>,
    /// Why it did not take that test.
    pub error: Option<String>,
}
