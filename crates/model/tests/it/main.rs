//! Flows, JSON and the state machine, with no database and no clock.

#![allow(clippy::unwrap_used)]

mod actions;
mod answers;
mod approvals;
mod branch_errors;
mod branch_simulation;
mod cancelling;
mod causes;
mod conditions;
mod deadlines;
mod flow_errors;
mod flow_files;
mod json;
mod judging;
mod keys;
mod optional;
mod parsers;
mod pending;
mod privacy;
mod replies;
mod requests;
mod run;
mod saving;
mod seeds;
mod simulation;
mod strategies;
mod undoing;
