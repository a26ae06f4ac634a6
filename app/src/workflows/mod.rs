//! Finding a workflow, reading it and acting on it.

mod actions;
mod list;
mod page;

#[cfg(feature = "ssr")]
pub use actions::{act, decide};
pub use list::ListPage;
pub use page::{WorkflowPage, change};
#[cfg(feature = "ssr")]
pub use page::{add_note, cancel, erase, reveal, send_signal};
