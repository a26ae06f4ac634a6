//! Runs our flows: decide, commit, act.
//!
//! A workflow has a task only while it has a call in flight. The rest of the time it is a row with a time to wake,
//! which any node may pick up.

mod drive;
mod hosted;
pub mod rehearse;
mod report;
mod services;
mod start;
mod waker;

pub use self::{
    drive::Coordinator,
    hosted::{Hosted, Worker, wake_runs},
    services::Services,
    start::{Start, Started, Starter, Starting},
    waker::Waker,
};
