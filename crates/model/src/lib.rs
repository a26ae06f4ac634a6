//! What sagadesk knows without touching the world: flows, the state machine, escalation and the types that pages and
//! the API show. Nothing here does I/O or reads a clock.

pub mod access;
pub mod action;
pub mod document;
pub mod erasure;
pub mod escalation;
pub mod flow;
pub mod ids;
pub mod json;
pub mod limits;
pub mod machine;
pub mod money;
pub mod privacy;
pub mod problem;
mod quotations;
pub mod search;
pub mod status;
pub mod text;
pub mod time;
pub mod view;
pub mod watch;
