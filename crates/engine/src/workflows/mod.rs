//! Workflows: storing, starting, finding and acting on them.

mod act;
mod approval_history;
mod approve;
mod cancel;
mod dry_run;
mod erase;
mod list;
mod load;
mod recent;
mod reindex;
mod related;
mod retention;
mod search;
mod show;
mod signals;
mod start;
mod store;
mod unused_signals;
mod write;

pub(crate) use load::Stored;
pub use start::{Start, Started, Starting};
pub(crate) use store::{insert_history, store_plain_writes};
pub(crate) use write::Write;
