//! What a flow does, whichever engine runs it. The Temporal crate's tests include this folder, with their own `host`.

mod actions;
mod approvals;
mod branches;
mod cancelling;
mod deploys;
mod doubt;
mod killing;
mod outages;
mod pending;
mod saving;
mod signals;
mod strategies;
mod undoing;
