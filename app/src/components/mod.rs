//! The pieces that pages are made of.

mod copy;
mod dialog;
mod icon;
mod problem;
mod status;

pub use copy::CopyButton;
pub use dialog::Dialog;
pub use icon::{Glyph, Icon};
pub use problem::{ProblemNote, ProblemPage};
pub use status::{StatusPill, look_of};
