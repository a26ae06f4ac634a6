//! Cases: what needs a person.

mod actions;
mod escalation;
mod handling;
mod lifecycle;
mod load;
mod notes;
mod notices;
mod queue;

pub(crate) use lifecycle::follow_writes;
