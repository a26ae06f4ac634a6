//! One action on many workflows: its preview, its progress and its results.

mod list;
mod preview;
mod progress;

pub use list::BulkListPage;
pub use preview::BulkDialog;
#[cfg(feature = "ssr")]
pub use preview::begin;
pub use progress::BulkPage;
#[cfg(feature = "ssr")]
pub use progress::cancel;
