//! Causes that last: their list, the page of one, and how other pages speak of them.

mod list;
mod notes;
mod page;
mod rules;
mod wording;

pub use list::CausesPage;
#[cfg(feature = "ssr")]
pub use notes::change_note;
pub use page::CausePage;
pub use wording::{cause_href, last_time, novelty_pill, runbook_link};
