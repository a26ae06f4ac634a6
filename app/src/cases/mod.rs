//! The queue, and cases as other pages show them.

mod controls;
mod escalation;
mod group;
mod keyboard;
mod menu;
mod queue;
mod row;

#[cfg(feature = "ssr")]
pub use controls::act;
pub use controls::{CaseDialog, case_controls, owner_of};
pub use escalation::Escalation;
pub use queue::QueuePage;
