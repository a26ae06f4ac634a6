//! Causes that last: their list, and the page of one.

mod list;
mod notes;
mod page;
mod rules;

pub use list::CausesPage;
#[cfg(feature = "ssr")]
pub use notes::change_note;
pub use page::CausePage;
