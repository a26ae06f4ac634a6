//! The same things called the same on every page.

mod causes;
mod workflows;

pub use causes::{cause_href, commonest, last_time, novelty_pill, runbook_link};
pub use workflows::{call_title, handling, link_to, name_of, stop_title};
