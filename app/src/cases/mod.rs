//! The queue, and cases as other pages show them.

mod escalation;
mod queue;

pub use escalation::Escalation;
pub use queue::QueuePage;
