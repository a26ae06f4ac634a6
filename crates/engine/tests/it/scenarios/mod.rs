//! What a flow does, whichever engine runs it. The Temporal crate's tests include this folder, with their own `host`.

mod actions;
mod approvals;
mod killing;
mod strategies;
mod undoing;
