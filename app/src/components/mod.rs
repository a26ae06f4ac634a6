//! The pieces that pages are made of.

mod copy;
mod dialog;
mod figures;
mod icon;
mod outcome;
mod problem;
mod reason_dialog;
mod status;

pub use copy::CopyButton;
pub use dialog::Dialog;
pub use figures::{Beat, Stat, number, size};
pub use icon::{Glyph, Icon};
pub use outcome::Outcome;
pub use problem::{ProblemNote, ProblemPage};
pub use reason_dialog::ReasonDialog;
pub use status::{StatusPill, look_of};
