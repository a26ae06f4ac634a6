//! The queue, and cases as other pages show them.

mod controls;
mod escalation;
mod group;
mod queue;
mod row;

#[cfg(feature = "ssr")]
pub use controls::act;
pub use controls::{CaseDialog, case_controls};
pub use escalation::Escalation;
pub use group::cause_words;
pub use queue::{QueuePage, in_effect};
