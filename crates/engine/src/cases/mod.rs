//! Cases: what needs a person.

mod lifecycle;
mod queue;

pub(crate) use lifecycle::follow_writes;
pub use queue::CaseFilter;
